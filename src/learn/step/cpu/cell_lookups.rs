//! The cells' part of the network and its gradients, for training on a CPU.

use bytemuck::{cast_slice, cast_slice_mut};
use nutcracker_engine::network::Weights;
use nutcracker_engine::network::cells::kernels::{Pool, SumWindows};
use nutcracker_engine::network::cells::{ROLES, Rows, WINDOW};
use nutcracker_engine::network::kernels::{Block, LANES, Products, mul_add};
use nutcracker_engine::network::layers::CellTensors;
use nutcracker_engine::simd::Level;
use pulp::{Simd, WithSimd};

use crate::libtorch::batch::CellInputs;

/// The cells' vectors of a batch, from its way forward to its way back. The room is kept for the
/// next batch.
#[derive(Default)]
pub struct CellVectors {
    /// The blocks of one cell, and of one position.
    blocks: usize,
    stride: usize,
    /// Each position's vectors, and at last the gradients at their sums. Zeros follow, for what
    /// fills short windows up.
    numbers: Vec<Block>,
    /// One position's gradients from the policy.
    gradients: Vec<Block>,
    pooled: Vec<Block>,
}

/// A window of a position.
#[derive(Clone)]
pub struct WindowUse {
    pub position: u32,
    /// Added to a row, this counts it from the start of its band.
    pub offset: i32,
    pub rows: Rows,
    pub cells: [u16; WINDOW],
}

/// What the layers that LibTorch has differentiated pass back, and what they gave.
pub struct Upstream<'a> {
    pub pooled_gradient: &'a Weights,
    pub queries: &'a Weights,
    /// The gradient at each turn's logit.
    pub slopes: &'a [f32],
}

impl CellVectors {
    /// Gives each position's pooled vectors.
    pub fn forward(&mut self, inputs: &CellInputs, tensors: &CellTensors<&Weights>) -> &[f32] {
        let level = Level::chosen();
        let classes = inputs.classes();
        self.blocks = inputs.width / LANES;
        self.stride = (classes.len() + 1) * self.blocks;
        self.numbers
            .resize(inputs.stages.len() * self.stride, Block::ZERO);
        self.pooled
            .resize(inputs.stages.len() * 2 * self.blocks, Block::ZERO);
        let outputs = self
            .numbers
            .chunks_mut(self.stride)
            .zip(self.pooled.chunks_mut(2 * self.blocks));
        let wanted = &inputs.windows().places.order();
        let [biases, table] = [tensors.biases.blocks(), tensors.windows.blocks()];
        for ((out, pooled), (stage, rows)) in outputs.zip(inputs.positions()) {
            let out = &mut out[..classes.len() * self.blocks];
            level.kernel(SumWindows {
                out,
                wanted,
                windows: inputs.windows(),
                stage,
                rows,
                biases,
                table,
                step: None,
            });
            level.kernel(Pool {
                out: pooled,
                vectors: out,
                weights: tensors.pool.blocks(),
                classes,
            });
        }
        cast_slice(&self.pooled)
    }

    /// Where a position's ask for a role lies among all.
    fn query_range(&self, role: usize, position: usize) -> std::ops::Range<usize> {
        let first = (role * self.numbers.len() / self.stride + position) * self.blocks;
        first..first + self.blocks
    }

    fn vectors(&self, position: usize) -> &[Block] {
        &self.numbers[position * self.stride..][..self.stride]
    }

    pub fn add_logits(&self, inputs: &CellInputs, queries: &Weights, logits: &mut [f32]) {
        for role in 0..ROLES {
            for (position, wanted) in inputs.touched_by_position(role).enumerate() {
                let vector = &queries.blocks()[self.query_range(role, position)];
                Level::chosen().kernel(Products {
                    out: logits,
                    vector,
                    table: self.vectors(position),
                    wanted,
                });
            }
        }
    }

    pub fn query_gradients(&self, inputs: &CellInputs, slopes: &[f32]) -> Weights {
        let mut gradients = Weights::zeros(ROLES * inputs.stages.len() * inputs.width);
        let all = gradients.blocks_mut();
        for role in 0..ROLES {
            for (position, wanted) in inputs.touched_by_position(role).enumerate() {
                let out = &mut all[self.query_range(role, position)];
                Level::chosen().kernel(WeighRows {
                    out,
                    table: self.vectors(position),
                    wanted,
                    slopes,
                });
            }
        }
        gradients
    }

    /// Gives the gradients of the pool's weights and of the biases.
    /// [`CellVectors::add_block_gradients`] has the rest.
    pub fn backward(
        &mut self,
        inputs: &CellInputs,
        tensors: &CellTensors<&Weights>,
        from: Upstream,
    ) -> [Weights; 2] {
        let level = Level::chosen();
        let mut pool = Weights::zeros(tensors.pool.len());
        let mut biases = Weights::zeros(tensors.biases.len());
        let mut touched: [_; ROLES] = std::array::from_fn(|role| inputs.touched_by_position(role));
        self.gradients.resize(self.stride, Block::ZERO);
        for (position, stage) in inputs.stages.iter().enumerate() {
            for (role, wanted) in touched.iter_mut().filter_map(Iterator::next).enumerate() {
                let vector = &from.queries.blocks()[self.query_range(role, position)];
                level.kernel(SpreadVector {
                    rows: &mut self.gradients,
                    vector,
                    wanted,
                    slopes: from.slopes,
                });
            }
            let pooled = 2 * position * self.blocks..2 * (position + 1) * self.blocks;
            level.kernel(PoolBackwards {
                vectors: &mut self.numbers[position * self.stride..][..self.stride],
                gradients: &mut self.gradients,
                classes: inputs.classes(),
                pooled: &self.pooled[pooled.clone()],
                pooled_gradient: &from.pooled_gradient.blocks()[pooled],
                weights: tensors.pool.blocks(),
                weight_gradients: pool.blocks_mut(),
                bias_gradients: &mut biases.blocks_mut()[stage.first_bias * self.blocks..],
            });
        }
        [pool, biases]
    }

    /// Adds the gradients at each window's cells to those of its rows, and flags their block.
    pub fn add_block_gradients(
        &self,
        blocks: &mut [Block],
        is_used: &mut [bool],
        uses: &[WindowUse],
    ) {
        Level::chosen().kernel(BlockGradients {
            blocks,
            is_used,
            uses,
            cells: self,
        });
    }
}

/// For each `(place, row)`, adds the table's row times `slopes[place]` to `out`.
struct WeighRows<'a> {
    out: &'a mut [Block],
    table: &'a [Block],
    wanted: &'a [(u32, u32)],
    slopes: &'a [f32],
}

impl WithSimd for WeighRows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let out: &mut [S::f32s] = cast_slice_mut(self.out);
        let table: &[S::f32s] = cast_slice(self.table);
        let length = out.len();
        for (index, out) in out.iter_mut().enumerate() {
            for &(place, row) in self.wanted {
                let slope = simd.splat_f32s(self.slopes[place as usize]);
                *out = mul_add(simd, table[row as usize * length + index], slope, *out);
            }
        }
    }
}

/// For each `(place, row)`, adds the vector times `slopes[place]` to that row.
struct SpreadVector<'a> {
    rows: &'a mut [Block],
    vector: &'a [Block],
    wanted: &'a [(u32, u32)],
    slopes: &'a [f32],
}

impl WithSimd for SpreadVector<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let rows: &mut [S::f32s] = cast_slice_mut(self.rows);
        let vector: &[S::f32s] = cast_slice(self.vector);
        for (index, &part) in vector.iter().enumerate() {
            for &(place, row) in self.wanted {
                let sum = &mut rows[row as usize * vector.len() + index];
                *sum = mul_add(
                    simd,
                    part,
                    simd.splat_f32s(self.slopes[place as usize]),
                    *sum,
                );
            }
        }
    }
}

/// [`Pool`] and the ReLU backwards. It replaces `vectors` by the gradients at their sums, and
/// `gradients` by zeros.
struct PoolBackwards<'a> {
    vectors: &'a mut [Block],
    gradients: &'a mut [Block],
    classes: &'a [u16],
    pooled: &'a [Block],
    pooled_gradient: &'a [Block],
    weights: &'a [Block],
    weight_gradients: &'a mut [Block],
    bias_gradients: &'a mut [Block],
}

impl WithSimd for PoolBackwards<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let vectors: &mut [S::f32s] = cast_slice_mut(self.vectors);
        let gradients: &mut [S::f32s] = cast_slice_mut(self.gradients);
        let pooled: &[S::f32s] = cast_slice(self.pooled);
        let pooled_gradient: &[S::f32s] = cast_slice(self.pooled_gradient);
        let weights: &[S::f32s] = cast_slice(self.weights);
        let weight_gradients: &mut [S::f32s] = cast_slice_mut(self.weight_gradients);
        let bias_gradients: &mut [S::f32s] = cast_slice_mut(self.bias_gradients);
        let zero = simd.splat_f32s(0.0);
        let length = pooled.len() / 2;
        for index in 0..length {
            let of_sum = pooled_gradient[index];
            // The first cell that has the maximum takes all of its gradient.
            let mut of_highest = pooled_gradient[length + index];
            for (cell, &class) in self.classes.iter().enumerate() {
                let own = cell * length + index;
                let shared = usize::from(class) * length + index;
                let vector = vectors[own];
                let taken = simd.select_f32s(
                    simd.equal_f32s(vector, pooled[length + index]),
                    of_highest,
                    zero,
                );
                of_highest = simd.sub_f32s(of_highest, taken);
                let gradient = mul_add(
                    simd,
                    of_sum,
                    weights[shared],
                    simd.add_f32s(gradients[own], taken),
                );
                let gradient =
                    simd.select_f32s(simd.greater_than_f32s(vector, zero), gradient, zero);
                weight_gradients[shared] = mul_add(simd, of_sum, vector, weight_gradients[shared]);
                bias_gradients[shared] = simd.add_f32s(bias_gradients[shared], gradient);
                gradients[own] = zero;
                vectors[own] = gradient;
            }
        }
    }
}

struct BlockGradients<'a> {
    blocks: &'a mut [Block],
    is_used: &'a mut [bool],
    uses: &'a [WindowUse],
    cells: &'a CellVectors,
}

impl BlockGradients<'_> {
    /// `length` is the vectors in a row.
    #[inline(always)]
    fn add<S: Simd>(self, simd: S, length: usize) {
        let blocks: &mut [S::f32s] = cast_slice_mut(self.blocks);
        for WindowUse {
            position,
            offset,
            rows,
            cells,
        } in self.uses
        {
            let in_band = |row: u16| (i32::from(row) + offset) as usize;
            self.is_used[in_band(rows[0]) / WINDOW] = true;
            let gradients: &[S::f32s] = cast_slice(self.cells.vectors(*position as usize));
            for (&row, &cell) in rows.iter().zip(cells) {
                let sums = &mut blocks[in_band(row) * length..][..length];
                let terms = &gradients[usize::from(cell) * length..][..length];
                for index in 0..length {
                    sums[index] = simd.add_f32s(sums[index], terms[index]);
                }
            }
        }
    }
}

impl WithSimd for BlockGradients<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.cells.blocks * LANES / S::F32_LANES {
            // A constant length unrolls the loops for the usual widths.
            1 => self.add(simd, 1),
            2 => self.add(simd, 2),
            4 => self.add(simd, 4),
            length => self.add(simd, length),
        }
    }
}
