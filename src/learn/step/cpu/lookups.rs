//! The network's look-ups in tables and their gradients, for training on a CPU. LibTorch spends
//! more on building their index tensors than these kernels do on the arithmetic.

use nutcracker_engine::game::MIRRORS;
use nutcracker_engine::network::Weights;
use nutcracker_engine::network::kernels::{Block, LANES, Products, SumRows, mul_add};
use nutcracker_engine::simd::Level;
use pulp::{Simd, WithSimd};

use crate::libtorch::batch::InputBatch;

/// Each position's accumulator.
pub fn accumulate(batch: &InputBatch, table: &Weights) -> Weights {
    let bias = &vec![Block::ZERO; batch.width() / LANES];
    let mut sums = Weights::zeros(batch.positions() * batch.width());
    for (out, entries) in sums.blocks_mut().chunks_mut(bias.len()).zip(batch.states()) {
        Level::chosen().kernel(SumRows {
            out,
            bias,
            table: table.blocks(),
            entries,
            floor: f32::MIN,
        });
    }
    sums
}

/// For each `(position, entry)`, adds the gradient of the position's accumulator to that of the
/// entry's row.
pub fn add_row_gradients(
    rows: &mut [f32],
    is_used: &mut [bool],
    uses: &[(u32, u32)],
    accumulators: &[f32],
) {
    Level::chosen().kernel(RowGradients {
        rows,
        is_used,
        uses,
        accumulators,
    });
}

struct RowGradients<'a> {
    rows: &'a mut [f32],
    is_used: &'a mut [bool],
    uses: &'a [(u32, u32)],
    accumulators: &'a [f32],
}

impl RowGradients<'_> {
    /// `length` is the vectors in a quarter of a row.
    #[inline(always)]
    fn add<S: Simd>(self, simd: S, length: usize) {
        let rows = S::as_mut_simd_f32s(self.rows).0;
        let accumulators = S::as_simd_f32s(self.accumulators).0;
        for &(position, entry) in self.uses {
            self.is_used[entry as usize / MIRRORS] = true;
            let row = &mut rows[entry as usize / MIRRORS * MIRRORS * length..][..MIRRORS * length];
            let terms = &accumulators[position as usize * MIRRORS * length..][..MIRRORS * length];
            for quarter in 0..MIRRORS {
                let first = (quarter ^ (entry as usize % MIRRORS)) * length;
                for index in 0..length {
                    row[first + index] =
                        simd.add_f32s(row[first + index], terms[quarter * length + index]);
                }
            }
        }
    }
}

impl WithSimd for RowGradients<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let quarter = self.rows.len() / self.is_used.len() / MIRRORS;
        match quarter / S::F32_LANES {
            _ if !quarter.is_multiple_of(S::F32_LANES) => self.add(pulp::Scalar::new(), quarter),
            // A constant length unrolls the loops for the usual widths.
            1 => self.add(simd, 1),
            2 => self.add(simd, 2),
            length => self.add(simd, length),
        }
    }
}

/// The policy's cross-entropy, summed over a batch, and the gradients of a multiple of it.
pub struct Policy {
    pub loss: f64,
    pub hidden_gradient: Weights,
    pub row_gradients: Weights,
    pub scalar_gradients: Weights,
    /// The gradient at each turn's logit.
    pub slopes: Vec<f32>,
}

impl Policy {
    /// `policy_target` are the targets of all turns, one position after another. `turns` has what else is
    /// added to their logits.
    pub fn new(
        batch: &InputBatch,
        hidden: &Weights,
        [rows, scalars]: [&Weights; 2],
        policy_target: &[f32],
        mut turns: Vec<f32>,
        scale: f32,
    ) -> Policy {
        let level = Level::chosen();
        let blocks = batch.width() / LANES;
        let mut policy = Policy {
            loss: 0.0,
            hidden_gradient: Weights::zeros(hidden.len()),
            row_gradients: Weights::zeros(rows.len()),
            scalar_gradients: Weights::zeros(scalars.len()),
            slopes: Vec::new(),
        };
        let scalars = &scalars[..];
        batch
            .turn_scalars
            .iter()
            .for_each(|&(turn, entry)| turns[turn as usize] += scalars[entry as usize]);
        let vectors = hidden
            .blocks()
            .chunks(blocks)
            .zip(policy.hidden_gradient.blocks_mut().chunks_mut(blocks));
        let row_gradients = policy.row_gradients.blocks_mut();
        let table = rows.blocks();
        let mut first = 0;
        for (((vector, gradient), wanted), count) in vectors
            .zip(batch.turn_rows_by_position())
            .zip(&batch.turn_counts)
        {
            level.kernel(Products {
                out: &mut turns,
                vector,
                table,
                wanted,
            });
            policy.loss += f64::from(softmax_loss(
                &mut turns[first..first + count],
                &policy_target[first..],
                scale,
            ));
            level.kernel(ProductGradients {
                slopes: &turns,
                wanted,
                vector,
                gradient,
                table,
                row_gradients,
            });
            first += count;
        }
        let sums = &mut policy.scalar_gradients[..];
        batch
            .turn_scalars
            .iter()
            .for_each(|&(turn, entry)| sums[entry as usize] += turns[turn as usize]);
        Policy {
            slopes: turns,
            ..policy
        }
    }
}

/// Gives the cross-entropy, and replaces each logit by `scale` times the gradient at it.
fn softmax_loss(logits: &mut [f32], policy_target: &[f32], scale: f32) -> f32 {
    let highest = logits.iter().fold(
        f32::MIN,
        |highest, &logit| if logit > highest { logit } else { highest },
    );
    let mut total = 0.0;
    let mut loss = 0.0;
    for (logit, probability) in logits.iter_mut().zip(policy_target) {
        loss += probability * (highest - *logit);
        // The floor keeps products with this chance out of the denormal range, where arithmetic is
        // very slow.
        *logit = (*logit - highest).max(-30.0).exp();
        total += *logit;
    }
    logits
        .iter_mut()
        .zip(policy_target)
        .for_each(|(logit, probability)| *logit = (*logit / total - probability) * scale);
    loss + total.ln()
}

/// [`Products`] backwards, from the gradients at its outputs.
struct ProductGradients<'a> {
    slopes: &'a [f32],
    wanted: &'a [(u32, u32)],
    vector: &'a [Block],
    gradient: &'a mut [Block],
    table: &'a [Block],
    row_gradients: &'a mut [Block],
}

impl WithSimd for ProductGradients<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let vector: &[S::f32s] = bytemuck::cast_slice(self.vector);
        let table: &[S::f32s] = bytemuck::cast_slice(self.table);
        let gradient: &mut [S::f32s] = &mut bytemuck::cast_slice_mut(self.gradient)[..vector.len()];
        let row_gradients: &mut [S::f32s] = bytemuck::cast_slice_mut(self.row_gradients);
        for &(place, row) in self.wanted {
            let slope = simd.splat_f32s(self.slopes[place as usize]);
            let weights = &table[row as usize * vector.len()..][..vector.len()];
            let sums = &mut row_gradients[row as usize * vector.len()..][..vector.len()];
            for index in 0..vector.len() {
                gradient[index] = mul_add(simd, weights[index], slope, gradient[index]);
                sums[index] = mul_add(simd, vector[index], slope, sums[index]);
            }
        }
    }
}
