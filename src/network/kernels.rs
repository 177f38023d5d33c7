//! Vector arithmetic, written once for every SIMD level. The vectors are explicit, because under LTO the compiler
//! leaves plain loops over so few numbers scalar.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

pub const LANES: usize = 16;

/// One cache line of numbers, and a whole number of vectors at every level.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [f32; LANES]);

impl Block {
    pub const ZERO: Block = Block([0.0; LANES]);
}

#[inline(always)]
fn span<V, const N: usize>(vectors: &[V], first: usize) -> &[V; N] {
    vectors[first..first + N].try_into().expect("the slice has N vectors")
}

/// `out = relu(bias + the sum of the table's rows)`.
pub struct SumRows<'a> {
    pub out: &'a mut [Block],
    pub bias: &'a [Block],
    pub table: &'a [Block],
    pub rows: &'a [u32],
}

impl SumRows<'_> {
    /// Fills the output from `at` on, `N` registers at a time, and tells how far it got.
    #[inline(always)]
    fn part<S: Simd, const N: usize>(&mut self, simd: S, mut at: usize) -> usize {
        let (out, table): (&mut [S::f32s], &[S::f32s]) = (cast_slice_mut(self.out), cast_slice(self.table));
        while at + N <= out.len() {
            let mut sums = *span::<S::f32s, N>(cast_slice(self.bias), at);
            for &row in self.rows {
                let row = span::<_, N>(table, row as usize * out.len() + at);
                for index in 0..N {
                    sums[index] = simd.add_f32s(sums[index], row[index]);
                }
            }
            for index in 0..N {
                out[at + index] = simd.max_f32s(sums[index], simd.splat_f32s(0.0));
            }
            at += N;
        }
        at
    }
}

impl WithSimd for SumRows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let at = self.part::<S, 8>(simd, 0);
        let at = self.part::<S, 4>(simd, at);
        self.part::<S, 1>(simd, at);
    }
}

/// `out = max(floor, bias + inputs × weights)`, with one row of weights for each input.
pub struct Dense<'a> {
    pub out: &'a mut [Block],
    pub bias: &'a [Block],
    pub weights: &'a [Block],
    pub inputs: &'a [f32],
    pub floor: f32,
}

impl Dense<'_> {
    #[inline(always)]
    fn part<S: Simd, const N: usize>(&mut self, simd: S, mut at: usize) -> usize {
        let (out, weights): (&mut [S::f32s], &[S::f32s]) = (cast_slice_mut(self.out), cast_slice(self.weights));
        let ((pairs, last), width) = (self.inputs.as_chunks::<2>(), out.len());
        while at + N <= width {
            // Two sums, so that one addition need not wait for the last.
            let (mut even, mut odd) = (*span::<S::f32s, N>(cast_slice(self.bias), at), [simd.splat_f32s(0.0); N]);
            for (number, pair) in pairs.iter().enumerate() {
                let first = 2 * number * width + at;
                let rows = (span::<_, N>(weights, first), span::<_, N>(weights, first + width));
                for index in 0..N {
                    even[index] = simd.mul_add_e_f32s(rows.0[index], simd.splat_f32s(pair[0]), even[index]);
                    odd[index] = simd.mul_add_e_f32s(rows.1[index], simd.splat_f32s(pair[1]), odd[index]);
                }
            }
            for index in 0..N {
                if let [input] = *last {
                    let weight = weights[2 * pairs.len() * width + at + index];
                    even[index] = simd.mul_add_e_f32s(weight, simd.splat_f32s(input), even[index]);
                }
                out[at + index] = simd.max_f32s(simd.add_f32s(even[index], odd[index]), simd.splat_f32s(self.floor));
            }
            at += N;
        }
        at
    }
}

impl WithSimd for Dense<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let at = self.part::<S, 4>(simd, 0);
        let at = self.part::<S, 2>(simd, at);
        self.part::<S, 1>(simd, at);
    }
}

/// For each `(place, row)`, adds the product of the vector and the table's row to `out[place]`.
pub struct Products<'a> {
    pub out: &'a mut [f32],
    pub vector: &'a [Block],
    pub table: &'a [Block],
    pub wanted: &'a [(u32, u32)],
}

impl WithSimd for Products<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for &(place, row) in self.wanted {
            let mut sums = Block::ZERO;
            let lanes: &mut [S::f32s] = cast_slice_mut(&mut sums.0);
            for (left, right) in self.vector.iter().zip(&self.table[row as usize * self.vector.len()..]) {
                let (left, right): (&[S::f32s], &[S::f32s]) = (cast_slice(&left.0), cast_slice(&right.0));
                for index in 0..lanes.len() {
                    lanes[index] = simd.mul_add_e_f32s(left[index], right[index], lanes[index]);
                }
            }
            let mut total = lanes[0];
            for &lane in &lanes[1..] {
                total = simd.add_f32s(total, lane);
            }
            self.out[place as usize] += simd.reduce_sum_f32s(total);
        }
    }
}
