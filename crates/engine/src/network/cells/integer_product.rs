//! A mixing layer's pointwise product in 16-bit integers, which is most of the layer's arithmetic.
//!
//! Every SIMD level can multiply pairs of such integers and add each pair's two products, which is
//! twice the work of an instruction on floats. Unit `i` of a vector's first half is paired with unit
//! `i` of its second half. The inputs are rounded anew for each position, to fit its largest one.

use std::any::Any;

use bytemuck::{cast, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use crate::network::kernels::{Block, LANES, mul_add};
use crate::network::packed::{PackedRows, ROUNDER};
use crate::simd::max;

/// The integer that a position's largest input becomes.
const LARGEST_INPUT: usize = (1 << 13) - 1;
/// If the sizes of an output's weights add up to no more than this, its sum fits 32 bits.
const LARGEST_WEIGHT_SUM: usize = i32::MAX as usize / LARGEST_INPUT;
/// Keeps a divisor above zero.
const TINY: f32 = 1e-6;

/// Rounds a square matrix that has a row for each input. The result has a row for each pair of
/// inputs, with two signed 16-bit weights for each output.
pub fn pack_matrix(matrix: &[f32], width: usize) -> Option<PackedRows> {
    let mut largest = TINY;
    let mut sums = vec![0.0; width];
    for row in matrix.chunks(width) {
        for (sum, weight) in sums.iter_mut().zip(row) {
            largest = largest.max(weight.abs());
            *sum += weight.abs();
        }
    }
    let largest_sum = sums.into_iter().fold(0.0, f32::max);
    // Rounding may add up to 1 for each weight of a sum.
    let step = f32::max(
        largest / f32::from(i16::MAX),
        largest_sum / (LARGEST_WEIGHT_SUM - width) as f32,
    );

    let (first_half, second_half) = matrix.split_at(matrix.len() / 2);
    let mut pairs = vec![Block::ZERO; first_half.len() / LANES];
    let integers: &mut [[i16; 2]] = cast_slice_mut(&mut pairs);
    for ((pair, first), second) in integers.iter_mut().zip(first_half).zip(second_half) {
        *pair = [first, second].map(|weight| (weight / step).round() as i16);
    }
    step.is_finite().then_some(PackedRows { pairs, step })
}

/// `out = relu(out + bias + inputs × weights)`, with a vector for each cell in `out` and `inputs`.
/// No input may be negative, and half a vector must be a whole number of SIMD vectors.
pub struct AddIntegerProduct<'a> {
    pub out: &'a mut [Block],
    pub inputs: &'a [Block],
    /// From [`pack_matrix`].
    pub weights: &'a PackedRows,
    pub bias: &'a [Block],
    /// Working memory, of at least half the size of `inputs`.
    pub pairs: &'a mut [Block],
}

impl AddIntegerProduct<'_> {
    /// Rounds the inputs into `pairs`, and returns the input that 1 stands for.
    #[inline(always)]
    fn round_inputs<S: Simd>(&mut self, simd: S, width: usize) -> f32 {
        let inputs: &[S::f32s] = cast_slice(self.inputs);
        // With several maxima, a comparison need not wait for the last.
        let mut highest = [simd.splat_f32s(TINY); 2];
        for &[first, second] in inputs.as_chunks().0 {
            let of_two = max(simd, first, second);
            highest = [highest[1], max(simd, highest[0], of_two)];
        }
        let largest = simd.reduce_max_f32s(max(simd, highest[0], highest[1]));

        let factor = simd.splat_f32s(LARGEST_INPUT as f32 / largest);
        let rounder = simd.splat_f32s(ROUNDER);
        let half = width / 2 / S::F32_LANES;
        let pairs = cast_slice_mut::<_, S::u32s>(self.pairs).chunks_exact_mut(half);
        for (pairs, vector) in pairs.zip(inputs.chunks_exact(2 * half)) {
            for index in 0..half {
                let low = mul_add(simd, vector[index], factor, rounder);
                let high = mul_add(simd, vector[half + index], factor, rounder);
                pairs[index] = simd.or_u32s(
                    simd.and_u32s(cast(low), simd.splat_u32s(0xFFFF)),
                    simd.wrapping_dyn_shl_u32s(cast(high), simd.splat_u32s(16)),
                );
            }
        }
        largest / LARGEST_INPUT as f32
    }

    /// Computes the outputs of the `CELLS` cells from `first` on, two SIMD vectors of each at a
    /// time. `step` is the output that a sum of 1 stands for.
    #[inline(always)]
    fn add_tile<S: Simd, const CELLS: usize>(
        &mut self,
        simd: S,
        width: usize,
        first: usize,
        step: S::f32s,
    ) {
        let length = width / S::F32_LANES;
        let half = width / 2;
        let pairs = &cast_slice::<_, i32>(self.pairs)[first * half..][..CELLS * half];
        let weights = &cast_slice::<_, S::i32s>(&self.weights.pairs)[..half * length];
        let bias = &cast_slice::<_, S::f32s>(self.bias)[..length];
        let out = &mut cast_slice_mut::<_, S::f32s>(self.out)[first * length..][..CELLS * length];
        for at in (0..length / 2).map(|part| 2 * part) {
            let mut sums = [[simd.splat_i32s(0); 2]; CELLS];
            for pair in 0..half {
                for (cell, sums) in sums.iter_mut().enumerate() {
                    let inputs = simd.splat_i32s(pairs[cell * half + pair]);
                    for (index, sum) in sums.iter_mut().enumerate() {
                        let weights = weights[pair * length + at + index];
                        *sum = simd.add_i32s(*sum, multiply_pairs(simd, inputs, weights));
                    }
                }
            }
            for (cell, sums) in sums.into_iter().enumerate() {
                for (index, sum) in sums.into_iter().enumerate() {
                    let out = &mut out[cell * length + at + index];
                    let rest = simd.add_f32s(*out, bias[at + index]);
                    let total = mul_add(simd, to_floats(simd, sum), step, rest);
                    *out = max(simd, total, simd.splat_f32s(0.0));
                }
            }
        }
    }

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S, width: usize) {
        const TILE: usize = 4;
        let step = simd.splat_f32s(self.round_inputs(simd, width) * self.weights.step);
        let cells = self.out.len() * LANES / width;
        for tile in 0..cells / TILE {
            self.add_tile::<S, TILE>(simd, width, tile * TILE, step);
        }
        for cell in cells - cells % TILE..cells {
            self.add_tile::<S, 1>(simd, width, cell, step);
        }
    }
}

impl WithSimd for AddIntegerProduct<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // A constant width removes the bounds checks for the usual one.
        match self.bias.len() * LANES {
            32 => self.run(simd, 32),
            width => self.run(simd, width),
        }
    }
}

/// Reads each lane as two 16-bit integers, and gives the sum of their two products. pulp has this
/// only for each level by itself. The tests of the level's type cost nothing at run time.
#[inline(always)]
fn multiply_pairs<S: Simd>(simd: S, left: S::i32s, right: S::i32s) -> S::i32s {
    let level: &dyn Any = &simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = level.downcast_ref::<pulp::x86::V4>() {
        return cast(avx512.multiply_wrapping_add_adjacent_i16x32(cast(left), cast(right)));
    } else if let Some(avx2) = level.downcast_ref::<pulp::x86::V3>() {
        return cast(avx2.multiply_wrapping_add_adjacent_i16x16(cast(left), cast(right)));
    }
    #[cfg(target_arch = "aarch64")]
    if let Some(pulp::aarch64::Neon { neon }) = level.downcast_ref() {
        let low = neon.vmull_s16(
            neon.vget_low_s16(cast(left)),
            neon.vget_low_s16(cast(right)),
        );
        let high = neon.vmull_high_s16(cast(left), cast(right));
        return cast(neon.vpaddq_s32(low, high));
    }
    #[cfg(target_arch = "wasm32")]
    if let Some(pulp::wasm::Simd128 { simd128 }) = level.downcast_ref() {
        return cast(simd128.i32x4_dot_i16x8(cast(left), cast(right)));
    }
    debug_assert!(level.is::<pulp::Scalar>());
    let [left, right]: [[i16; 2]; 2] = [cast(left), cast(right)];
    cast(i32::from(left[0]) * i32::from(right[0]) + i32::from(left[1]) * i32::from(right[1]))
}

#[inline(always)]
fn to_floats<S: Simd>(simd: S, integers: S::i32s) -> S::f32s {
    let mut floats = [simd.splat_f32s(0.0)];
    let lanes: &mut [f32] = cast_slice_mut(&mut floats);
    for (lane, &integer) in lanes.iter_mut().zip(cast_slice::<_, i32>(&[integers])) {
        *lane = integer as f32;
    }
    floats[0]
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::network::Weights;
    use crate::network::cells::mixing::AddProduct;
    use crate::network::kernels::RELU;
    use crate::simd::Level;

    /// The largest error at any SIMD level, as a share of the largest output.
    fn relative_error(width: usize, inputs: &[f32], matrix: &[f32]) -> f32 {
        let [inputs, matrix] = [inputs, matrix].map(Weights::from);
        let bias = Weights::from(&matrix[..width]);
        let mut largest_error: f32 = 0.0;
        let mut expected = inputs.clone();
        Level::chosen().kernel(AddProduct::<false> {
            out: expected.blocks_mut(),
            left: &inputs,
            right: matrix.blocks(),
            bias: bias.blocks(),
            floor: RELU,
        });
        for level in Level::available() {
            let mut found = inputs.clone();
            level
                .for_halves_of(width / LANES)
                .kernel(AddIntegerProduct {
                    out: found.blocks_mut(),
                    inputs: inputs.blocks(),
                    weights: &pack_matrix(&matrix, width).unwrap(),
                    bias: bias.blocks(),
                    pairs: inputs.clone().blocks_mut(),
                });
            for (found, expected) in found.iter().zip(expected.iter()) {
                assert!(found.is_finite());
                largest_error = largest_error.max((found - expected).abs());
            }
        }
        largest_error / expected.iter().copied().fold(TINY, f32::max)
    }

    #[test]
    fn integers_stay_close_to_floats_and_do_not_overflow() {
        let mut random = crate::random::stream("product", &[]);
        for width in [16, 32, 48, 256] {
            let cells = 7;
            let mut numbers = |count: usize, least: f32| {
                Vec::from_iter((0..count).map(|_| random.random_range(least..1.0)))
            };
            let (inputs, matrix) = (numbers(cells * width, 0.0), numbers(width * width, -1.0));
            let error = relative_error(width, &inputs, &matrix);
            assert!((1e-6..1e-3).contains(&error), "{error} at {width}");
            // Equal numbers give the largest sums.
            for (input, weight) in [(900.0, 3.0), (900.0, -3.0), (0.0, 3.0), (900.0, 0.0)] {
                let (inputs, matrix) = (vec![input; cells * width], vec![weight; width * width]);
                let error = relative_error(width, &inputs, &matrix);
                assert!(error < 1e-3, "{error} at {width}, {input}, {weight}");
            }
        }
    }
}
