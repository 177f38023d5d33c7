//! Mixing layers, through which each cell's vector reads its neighbours and the whole board. One
//! layer is a depthwise separable convolution with a residual connection:
//!
//! ```text
//! spread = relu(depthwise 3 by 3 of v + bias)
//! v'     = relu(v + spread × pointwise + (mean of v over the board) × global + bias)
//! ```
//!
//! These kernels work in floats, and the learner also builds its backward pass from them. A search
//! computes the pointwise product in integers, with `integer_product.rs`.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::integer_product::AddIntegerProduct;
use crate::network::kernels::{Block, Dense, LANES, NO_FLOOR, RELU, mul_add};
use crate::network::layers::{KERNEL_SIDE, Mixing, TAPS};
use crate::network::packed::PackedRows;
use crate::simd::{Level, max};

/// What one layer computes of a position, besides the new vectors.
#[derive(Clone)]
pub struct MixingSteps {
    /// A vector for each cell.
    pub spread: Vec<Block>,
    pub mean: Vec<Block>,
    /// What the mean and the bias add to every cell.
    shared: Vec<Block>,
    /// `spread` as 16-bit integers.
    pairs: Vec<Block>,
    columns: usize,
}

impl MixingSteps {
    /// For a board of this size, whose cells have vectors of so many `blocks`.
    pub fn new(columns: usize, rows: usize, blocks: usize) -> MixingSteps {
        MixingSteps {
            spread: vec![Block::ZERO; columns * rows * blocks],
            mean: vec![Block::ZERO; blocks],
            shared: vec![Block::ZERO; blocks],
            pairs: vec![Block::ZERO; (columns * rows * blocks).div_ceil(2)],
            columns,
        }
    }

    /// Replaces the cells' vectors by the layer's output.
    pub fn mix(&mut self, vectors: &mut [Block], weights: &Mixing<&[Block]>, level: Level) {
        self.read(vectors, weights, level);
        self.add_to(vectors, weights, level);
    }

    /// The same, with the `pointwise` weights in integers.
    pub(super) fn mix_in_integers(
        &mut self,
        vectors: &mut [Block],
        weights: &Mixing<&[Block]>,
        pointwise: &PackedRows,
        level: Level,
    ) {
        self.read(vectors, weights, level);
        level
            .for_halves_of(self.mean.len())
            .kernel(AddIntegerProduct {
                out: vectors,
                inputs: &self.spread,
                weights: pointwise,
                bias: &self.shared,
                pairs: &mut self.pairs,
            });
    }

    /// The first half of [`MixingSteps::mix`], which computes the steps.
    #[inline(never)]
    pub fn read(&mut self, vectors: &[Block], weights: &Mixing<&[Block]>, level: Level) {
        let cells = vectors.len() / self.mean.len();
        level.kernel(SumCells {
            out: &mut self.mean,
            vectors,
            factor: 1.0 / cells as f32,
        });
        level.kernel(Dense {
            out: &mut self.shared,
            bias: weights.pointwise_bias,
            weights: weights.global,
            inputs: cast_slice(&self.mean),
            floor: NO_FLOOR,
        });
        level.kernel(Depthwise {
            out: &mut self.spread,
            vectors,
            columns: self.columns,
            weights: weights.depthwise,
            bias: weights.depthwise_bias,
            floor: RELU,
        });
    }

    #[inline(never)]
    fn add_to(&self, vectors: &mut [Block], weights: &Mixing<&[Block]>, level: Level) {
        level.kernel(AddProduct::<false> {
            out: vectors,
            left: cast_slice(&self.spread),
            right: weights.pointwise,
            bias: &self.shared,
            floor: RELU,
        });
    }
}

/// `out = factor × the sum of the cells' vectors`.
pub struct SumCells<'a> {
    pub out: &'a mut [Block],
    pub vectors: &'a [Block],
    pub factor: f32,
}

impl WithSimd for SumCells<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let out: &mut [S::f32s] = cast_slice_mut(self.out);
        let vectors: &[S::f32s] = cast_slice(self.vectors);
        let length = out.len();
        for (index, out) in out.iter_mut().enumerate() {
            // With two sums, an addition need not wait for the last.
            let mut sums = [simd.splat_f32s(0.0); 2];
            for vector in vectors.chunks_exact(length) {
                sums = [sums[1], simd.add_f32s(sums[0], vector[index])];
            }
            let total = simd.add_f32s(sums[0], sums[1]);
            *out = simd.mul_f32s(total, simd.splat_f32s(self.factor));
        }
    }
}

/// A 3 by 3 convolution of each unit by itself: `out = max(floor, bias + Σ weight × neighbour)`.
/// `weights` has a vector for each tap, row by row. A neighbour off the board counts as zero.
pub struct Depthwise<'a> {
    pub out: &'a mut [Block],
    pub vectors: &'a [Block],
    pub columns: usize,
    pub weights: &'a [Block],
    pub bias: &'a [Block],
    pub floor: f32,
}

/// The rows of the board that the taps of `row` read, each with whether it is on the board. One
/// that is not is replaced by `row` itself, and the caller must ignore it.
#[inline(always)]
pub fn rows_around<V>(vectors: &[V], row: usize, length: usize) -> [(&[V], bool); KERNEL_SIDE] {
    let has_previous = row > 0;
    let has_next = (row + 1) * length < vectors.len();
    let previous = row - usize::from(has_previous);
    let next = row + usize::from(has_next);
    [
        (&vectors[previous * length..][..length], has_previous),
        (&vectors[row * length..][..length], true),
        (&vectors[next * length..][..length], has_next),
    ]
}

impl WithSimd for Depthwise<'_> {
    type Output = ();

    /// It walks along each row, and adds each column of three inputs to three outputs. So an input
    /// is loaded three times, and not nine.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let vectors: &[S::f32s] = cast_slice(self.vectors);
        let biases: &[S::f32s] = cast_slice(self.bias);
        let length = biases.len();
        let weights = &cast_slice::<_, S::f32s>(self.weights)[..TAPS * length];
        let row_length = self.columns * length;
        let floor = simd.splat_f32s(self.floor);
        let out_rows = cast_slice_mut::<_, S::f32s>(self.out).chunks_exact_mut(row_length);
        for (row, out) in out_rows.enumerate() {
            let rows = rows_around(vectors, row, row_length);
            for (index, &bias) in biases.iter().enumerate() {
                let mut taps = [[simd.splat_f32s(0.0); KERNEL_SIDE]; KERNEL_SIDE];
                for (tap_row, (_, is_on_board)) in rows.into_iter().enumerate() {
                    for tap_column in (0..KERNEL_SIDE).filter(|_| is_on_board) {
                        let tap = tap_row * KERNEL_SIDE + tap_column;
                        taps[tap_row][tap_column] = weights[tap * length + index];
                    }
                }
                // The outputs of the previous column and of this one, as far as they are known.
                let mut previous = bias;
                let mut current = bias;
                let mut at = index;
                while at < row_length {
                    let mut next = bias;
                    for (taps, (inputs, _)) in taps.iter().zip(rows) {
                        next = mul_add(simd, inputs[at], taps[0], next);
                        current = mul_add(simd, inputs[at], taps[1], current);
                        previous = mul_add(simd, inputs[at], taps[2], previous);
                    }
                    if at >= length {
                        out[at - length] = max(simd, previous, floor);
                    }
                    previous = current;
                    current = next;
                    at += length;
                }
                out[at - length] = max(simd, previous, floor);
            }
        }
    }
}

/// `out = max(floor, out + bias + left × right)`, for matrices whose rows are all as long as
/// `bias`. With `TRANSPOSED`, the product is that of the transpose of `left`.
pub struct AddProduct<'a, const TRANSPOSED: bool> {
    pub out: &'a mut [Block],
    pub left: &'a [f32],
    pub right: &'a [Block],
    pub bias: &'a [Block],
    pub floor: f32,
}

impl<const TRANSPOSED: bool> AddProduct<'_, TRANSPOSED> {
    /// Computes the output from row `first` on, in tiles of `ROWS` rows and `N` vectors whose sums
    /// stay in registers. Returns the first row that is left to do.
    #[inline(always)]
    fn tiles<S: Simd, const ROWS: usize, const N: usize>(
        &mut self,
        simd: S,
        width: usize,
        mut first: usize,
    ) -> usize {
        let length = width / S::F32_LANES;
        let out: &mut [S::f32s] = cast_slice_mut(self.out);
        let right: &[S::f32s] = cast_slice(self.right);
        let bias = &cast_slice::<_, S::f32s>(self.bias)[..length];
        while (first + ROWS) * length <= out.len() {
            let out = &mut out[first * length..][..ROWS * length];
            for at in (0..length / N).map(|part| part * N) {
                let mut sums = [[simd.splat_f32s(0.0); N]; ROWS];
                for row in 0..ROWS {
                    for index in 0..N {
                        let old = out[row * length + at + index];
                        sums[row][index] = simd.add_f32s(old, bias[at + index]);
                    }
                }
                if TRANSPOSED {
                    let lefts = self.left.chunks_exact(width);
                    for (left, right) in lefts.zip(right.chunks_exact(length)) {
                        let left = &left[first..][..ROWS];
                        add_outer_product(simd, &mut sums, |row| left[row], &right[at..]);
                    }
                } else {
                    let left = &self.left[first * width..][..ROWS * width];
                    let right = &right[..width * length];
                    for inner in 0..width {
                        let left = |row: usize| left[row * width + inner];
                        add_outer_product(simd, &mut sums, left, &right[inner * length + at..]);
                    }
                }
                let floor = simd.splat_f32s(self.floor);
                for row in 0..ROWS {
                    for index in 0..N {
                        out[row * length + at + index] = max(simd, sums[row][index], floor);
                    }
                }
            }
            first += ROWS;
        }
        first
    }

    #[inline(always)]
    fn all_tiles<S: Simd, const N: usize>(&mut self, simd: S, width: usize) {
        let first = self.tiles::<S, 4, N>(simd, width, 0);
        self.tiles::<S, 1, N>(simd, width, first);
    }
}

#[inline(always)]
fn add_outer_product<S: Simd, const ROWS: usize, const N: usize>(
    simd: S,
    sums: &mut [[S::f32s; N]; ROWS],
    left: impl Fn(usize) -> f32,
    right: &[S::f32s],
) {
    let right = &right[..N];
    for (row, sums) in sums.iter_mut().enumerate() {
        let factor = simd.splat_f32s(left(row));
        for index in 0..N {
            sums[index] = mul_add(simd, right[index], factor, sums[index]);
        }
    }
}

impl<const TRANSPOSED: bool> WithSimd for AddProduct<'_, TRANSPOSED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        // A constant width removes the bounds checks for the usual one.
        match self.bias.len() * LANES {
            32 => self.all_tiles::<S, 2>(simd, 32),
            width if width.is_multiple_of(2 * S::F32_LANES) => self.all_tiles::<S, 2>(simd, width),
            width => self.all_tiles::<S, 1>(simd, width),
        }
    }
}
