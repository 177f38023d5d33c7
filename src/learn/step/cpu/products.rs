//! The backward pass of the engine's kernel `Products`, which adds the dot product of a vector and
//! a table's row to the logit of each term.
//!
//! The policy's rows get both gradients in one pass. The cells need them at different times: the
//! gradient of the queries before autograd runs, and that of the cells' vectors after it.

use bytemuck::{cast_slice, cast_slice_mut};
use nutcracker_engine::network::kernels::{Block, Term, mul_add};
use pulp::{Simd, WithSimd};

/// For each term, adds its row times its logit's gradient to `vector_gradient`.
pub struct VectorGradient<'a> {
    pub logit_gradients: &'a [f32],
    pub terms: &'a [Term],
    pub table: &'a [Block],
    pub vector_gradient: &'a mut [Block],
}

impl WithSimd for VectorGradient<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let sums: &mut [S::f32s] = cast_slice_mut(self.vector_gradient);
        let table: &[S::f32s] = cast_slice(self.table);
        let length = sums.len();
        for (index, sum) in sums.iter_mut().enumerate() {
            for &Term { logit, row } in self.terms {
                let factor = simd.splat_f32s(self.logit_gradients[logit as usize]);
                *sum = mul_add(simd, table[row as usize * length + index], factor, *sum);
            }
        }
    }
}

/// For each term, adds the vector times its logit's gradient to its row of `table_gradient`.
pub struct TableGradient<'a> {
    pub logit_gradients: &'a [f32],
    pub terms: &'a [Term],
    pub vector: &'a [Block],
    pub table_gradient: &'a mut [Block],
}

impl WithSimd for TableGradient<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let sums: &mut [S::f32s] = cast_slice_mut(self.table_gradient);
        let vector: &[S::f32s] = cast_slice(self.vector);
        for (index, &part) in vector.iter().enumerate() {
            for &Term { logit, row } in self.terms {
                let factor = simd.splat_f32s(self.logit_gradients[logit as usize]);
                let sum = &mut sums[row as usize * vector.len() + index];
                *sum = mul_add(simd, part, factor, *sum);
            }
        }
    }
}

/// [`VectorGradient`] and [`TableGradient`] in one pass over the terms.
pub struct BothGradients<'a> {
    pub logit_gradients: &'a [f32],
    pub terms: &'a [Term],
    pub vector: &'a [Block],
    pub vector_gradient: &'a mut [Block],
    pub table: &'a [Block],
    pub table_gradient: &'a mut [Block],
}

impl WithSimd for BothGradients<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let vector: &[S::f32s] = cast_slice(self.vector);
        let length = vector.len();
        let table: &[S::f32s] = cast_slice(self.table);
        let vector_sums: &mut [S::f32s] = &mut cast_slice_mut(self.vector_gradient)[..length];
        let table_sums: &mut [S::f32s] = cast_slice_mut(self.table_gradient);
        for &Term { logit, row } in self.terms {
            let factor = simd.splat_f32s(self.logit_gradients[logit as usize]);
            let weights = &table[row as usize * length..][..length];
            let row_sums = &mut table_sums[row as usize * length..][..length];
            for index in 0..length {
                vector_sums[index] = mul_add(simd, weights[index], factor, vector_sums[index]);
                row_sums[index] = mul_add(simd, vector[index], factor, row_sums[index]);
            }
        }
    }
}
