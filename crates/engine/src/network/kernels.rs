//! The native evaluator's arithmetic, written once for every SIMD level. The code uses vector types
//! explicitly, because the compiler does not reliably vectorise plain loops over so few numbers.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use crate::game::MIRRORS;
use crate::simd::max;

/// As a kernel's `floor`, this makes it apply a ReLU.
pub const RELU: f32 = 0.0;
/// As a kernel's `floor`, this leaves its sums as they are.
pub const NO_FLOOR: f32 = f32::MIN;

/// The numbers in a [`Block`].
pub const LANES: usize = 16;

/// One cache line of numbers, and a whole number of vectors at every level.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [f32; LANES]);

impl Block {
    pub const ZERO: Block = Block([0.0; LANES]);
}

/// `left * right + sum`. WebAssembly has no fused instruction, and imitating one is slow.
#[inline(always)]
pub fn mul_add<S: Simd>(simd: S, left: S::f32s, right: S::f32s, sum: S::f32s) -> S::f32s {
    if cfg!(target_arch = "wasm32") {
        return simd.add_f32s(simd.mul_f32s(left, right), sum);
    }
    simd.mul_add_e_f32s(left, right, sum)
}

/// The `N` vectors from `first` on.
#[inline(always)]
fn span<V, const N: usize>(vectors: &[V], first: usize) -> &[V; N] {
    vectors[first..first + N]
        .try_into()
        .expect("the slice has N vectors")
}

/// The accumulator: `out = max(floor, bias + the sum of the entries' rows)`. An entry picks a row
/// of the table and the order of its quarters, as `layout.rs` explains.
pub struct SumRows<'a> {
    pub out: &'a mut [Block],
    pub bias: &'a [Block],
    pub table: &'a [Block],
    pub entries: &'a [u32],
    pub floor: f32,
}

impl SumRows<'_> {
    /// Fills each quarter of the output from vector `at` on, `N` vectors at a time. Returns the
    /// first vector that is left to do.
    #[inline(always)]
    fn part<S: Simd, const N: usize>(&mut self, simd: S, mut at: usize) -> usize {
        let out: &mut [S::f32s] = cast_slice_mut(self.out);
        let table: &[S::f32s] = cast_slice(self.table);
        let length = out.len() / MIRRORS;
        while at + N <= length {
            let mut sums = [[simd.splat_f32s(0.0); N]; MIRRORS];
            for &entry in self.entries {
                for (quarter, sums) in sums.iter_mut().enumerate() {
                    let terms = span::<_, N>(table, (entry as usize ^ quarter) * length + at);
                    for index in 0..N {
                        sums[index] = simd.add_f32s(sums[index], terms[index]);
                    }
                }
            }
            for (quarter, sums) in sums.into_iter().enumerate() {
                let first = quarter * length + at;
                let floor = simd.splat_f32s(self.floor);
                let bias = span::<S::f32s, N>(cast_slice(self.bias), first);
                for index in 0..N {
                    out[first + index] = max(simd, simd.add_f32s(sums[index], bias[index]), floor);
                }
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
        if (self.out.len() * LANES).is_multiple_of(MIRRORS * S::F32_LANES) {
            let at = self.part::<S, 2>(simd, 0);
            self.part::<S, 1>(simd, at);
        } else {
            // A quarter of a row is not a whole number of vectors.
            let at = self.part::<_, 4>(pulp::Scalar::new(), 0);
            debug_assert_eq!(at * MIRRORS, self.out.len() * LANES);
        }
    }
}

/// `vector += weights × vector²`, number by number.
pub struct AddSquares<'a> {
    pub vector: &'a mut [Block],
    pub weights: &'a [Block],
}

impl WithSimd for AddSquares<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let vector: &mut [S::f32s] = cast_slice_mut(self.vector);
        for (numbers, &weights) in vector.iter_mut().zip(cast_slice(self.weights)) {
            *numbers = mul_add(simd, simd.mul_f32s(*numbers, *numbers), weights, *numbers);
        }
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
    /// Fills the output from vector `at` on, `N` vectors at a time, and returns the first vector
    /// that is left to do. Each has `SUMS` partial sums, so that an addition need not wait for the
    /// last. `width` is the vectors of the output.
    #[inline(always)]
    fn part<S: Simd, const N: usize, const SUMS: usize>(
        &mut self,
        simd: S,
        width: usize,
        mut at: usize,
    ) -> usize {
        let out: &mut [S::f32s] = cast_slice_mut(self.out);
        let weights: &[S::f32s] = cast_slice(self.weights);
        let (groups, rest) = self.inputs.as_chunks::<SUMS>();
        while at + N <= width {
            let mut sums = [[simd.splat_f32s(0.0); N]; SUMS];
            for (inputs, rows) in groups.iter().zip(weights.chunks_exact(SUMS * width)) {
                for (number, sums) in sums.iter_mut().enumerate() {
                    let row = span::<_, N>(rows, number * width + at);
                    for index in 0..N {
                        let input = simd.splat_f32s(inputs[number]);
                        sums[index] = mul_add(simd, row[index], input, sums[index]);
                    }
                }
            }
            for index in 0..N {
                let mut total = cast_slice::<_, S::f32s>(self.bias)[at + index];
                for sums in &sums {
                    total = simd.add_f32s(total, sums[index]);
                }
                for (number, &input) in (SUMS * groups.len()..).zip(rest) {
                    let weight = weights[number * width + at + index];
                    total = mul_add(simd, weight, simd.splat_f32s(input), total);
                }
                out[at + index] = max(simd, total, simd.splat_f32s(self.floor));
            }
            at += N;
        }
        at
    }

    #[inline(always)]
    fn all_parts<S: Simd>(mut self, simd: S, width: usize) {
        // WebAssembly needs an instruction to spread an input over a vector, so do that only once.
        let at = if cfg!(target_arch = "wasm32") {
            self.part::<S, 8, 1>(simd, width, 0)
        } else {
            0
        };
        let at = self.part::<S, 4, 2>(simd, width, at);
        let at = self.part::<S, 2, 4>(simd, width, at);
        self.part::<S, 1, 8>(simd, width, at);
    }
}

impl WithSimd for Dense<'_> {
    type Output = ();

    /// A constant width removes the bounds checks for the usual one.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.out.len() * LANES {
            32 => self.all_parts(simd, 32 / S::F32_LANES),
            outputs => self.all_parts(simd, outputs / S::F32_LANES),
        }
    }
}

/// One term of a logit: the row of some table that adds to it.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub logit: u32,
    pub row: u32,
}

impl Term {
    #[inline(always)]
    pub fn new(logit: usize, row: usize) -> Term {
        Term {
            logit: logit as u32,
            row: row as u32,
        }
    }

    /// A term for each row of a table, which adds to the logit of the same number.
    pub fn for_each_row(rows: usize) -> Vec<Term> {
        Vec::from_iter((0..rows).map(|row| Term::new(row, row)))
    }
}

/// For each term, adds the dot product of `vector` and the term's row of `table` to its logit.
pub struct Products<'a> {
    pub logits: &'a mut [f32],
    pub vector: &'a [Block],
    pub table: &'a [Block],
    pub terms: &'a [Term],
}

impl WithSimd for Products<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for &Term { logit, row } in self.terms {
            let mut sums = Block::ZERO;
            let lanes: &mut [S::f32s] = cast_slice_mut(&mut sums.0);
            let row = &self.table[row as usize * self.vector.len()..];
            for (left, right) in self.vector.iter().zip(row) {
                let left: &[S::f32s] = cast_slice(&left.0);
                let right: &[S::f32s] = cast_slice(&right.0);
                for index in 0..lanes.len() {
                    lanes[index] = mul_add(simd, left[index], right[index], lanes[index]);
                }
            }
            let mut total = lanes[0];
            for &lane in &lanes[1..] {
                total = simd.add_f32s(total, lane);
            }
            self.logits[logit as usize] += simd.reduce_sum_f32s(total);
        }
    }
}
