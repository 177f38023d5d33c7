//! The arithmetic of the cells' vectors.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::windows::Places;
use super::{Rows, TableOffsets, WINDOW, Windows};
use crate::network::kernels::{Block, LANES, mul_add};
use crate::network::packed::{OFFSETS, unpack};
use crate::simd::max;

/// Computes the vector of each cell: the ReLU of its class's bias plus one row for each window that
/// contains it.
pub struct SumWindows<'a, 'out> {
    pub out: &'out mut [Block],
    pub windows: &'a Windows,
    pub offsets: TableOffsets,
    pub rows: &'a [Rows],
    pub biases: &'a [Block],
    pub table: &'a [Block],
    /// If the table is packed, the weight that 1 stands for.
    pub step: Option<f32>,
}

/// The rows of the table that a position adds to its cells. Their bounds are checked once, when
/// this is made, which halves the instructions for each row. `V` is a SIMD vector.
struct CheckedRows<'a, V> {
    places: &'a Places,
    rows: &'a [u16],
    table: &'a [V],
    layers: usize,
    /// What one layer takes of `rows`.
    rows_stride: usize,
    /// What one layer takes of `table`.
    table_stride: usize,
    /// The SIMD vectors in one row.
    length: usize,
}

impl<'a, V: bytemuck::Pod> CheckedRows<'a, V> {
    #[inline(always)]
    fn new(kernel: &SumWindows<'a, '_>, length: usize) -> CheckedRows<'a, V> {
        let windows = kernel.windows;
        let layers = kernel
            .rows
            .len()
            .checked_div(windows.list.len())
            .unwrap_or(0);
        let rows = kernel.rows.as_flattened();
        let rows_stride = WINDOW * windows.list.len();
        let table_stride = windows.row_count() * length;
        let first = kernel.offsets.first_row * length;
        let table = &cast_slice(kernel.table)[first..][..layers * table_stride];
        let mut highest = 0;
        for &row in rows {
            highest = row.max(highest);
        }
        let are_places_in_rows = windows.places.end() <= rows_stride;
        let are_rows_in_table = usize::from(highest) < windows.row_count();
        assert!(layers == 0 || (are_places_in_rows && are_rows_in_table));
        CheckedRows {
            places: &windows.places,
            rows,
            table,
            layers,
            rows_stride,
            table_stride,
            length,
        }
    }

    /// Sums a cell's rows in registers, but only the `N` vectors of each row from `at` on.
    #[inline(always)]
    fn sum<const N: usize>(
        &self,
        cell: usize,
        at: usize,
        start: V,
        add: impl Fn(V, V) -> V,
    ) -> [V; N] {
        assert!(at + N <= self.length);
        let mut sums = [start; N];
        for layer in 0..self.layers {
            // SAFETY: `new` has checked that `rows` and `table` hold this many layers.
            let (rows, table) = unsafe {
                (
                    self.rows.get_unchecked(layer * self.rows_stride..),
                    self.table.get_unchecked(layer * self.table_stride + at..),
                )
            };
            for &place in self.places.of_cell(cell) {
                // SAFETY: `new` has checked that every place is within a layer's rows.
                let row = usize::from(unsafe { *rows.get_unchecked(place as usize) });
                for (index, sum) in sums.iter_mut().enumerate() {
                    // SAFETY: `new` has checked that every row is within a layer's table, and
                    // `at + index` is within a row.
                    let term = unsafe { *table.get_unchecked(row * self.length + index) };
                    *sum = add(*sum, term);
                }
            }
        }
        sums
    }
}

impl SumWindows<'_, '_> {
    /// For a table of floats. `length` is the SIMD vectors in a row, and a multiple of `N`.
    #[inline(always)]
    fn exact<S: Simd, const N: usize>(self, simd: S, length: usize) {
        let zero = simd.splat_f32s(0.0);
        let rows = CheckedRows::new(&self, length);
        for cell in self
            .windows
            .places
            .order()
            .iter()
            .map(|&cell| cell as usize)
        {
            let bias = (self.offsets.first_bias + usize::from(self.windows.classes[cell])) * length;
            let bias = &cast_slice::<_, S::f32s>(self.biases)[bias..][..length];
            for at in (0..length / N).map(|part| part * N) {
                let sums: [_; N] = rows.sum(cell, at, zero, |sum, term| simd.add_f32s(sum, term));
                let out = &mut cast_slice_mut::<_, S::f32s>(self.out)[cell * length + at..][..N];
                for index in 0..N {
                    out[index] = max(simd, simd.add_f32s(sums[index], bias[at + index]), zero);
                }
            }
        }
    }

    /// For a packed table. `length` is the SIMD vectors in a packed row, and a multiple of `N`.
    #[inline(always)]
    fn packed<S: Simd, const N: usize>(self, simd: S, length: usize, step: f32) {
        let step = simd.splat_f32s(step);
        let rows = CheckedRows::new(&self, length);
        for cell in self
            .windows
            .places
            .order()
            .iter()
            .map(|&cell| cell as usize)
        {
            let bias =
                (self.offsets.first_bias + usize::from(self.windows.classes[cell])) * 2 * length;
            let bias = &cast_slice::<_, S::f32s>(self.biases)[bias..][..2 * length];
            for at in (0..length / N).map(|part| part * N) {
                let start = simd.splat_u32s(OFFSETS);
                let sums: [_; N] = rows.sum(cell, at, start, |sum, term| simd.add_u32s(sum, term));
                let out =
                    &mut cast_slice_mut::<_, S::f32s>(self.out)[2 * cell * length..][..2 * length];
                for (index, pairs) in sums.into_iter().enumerate() {
                    for (half, sum) in unpack(simd, pairs).into_iter().enumerate() {
                        let place = half * length + at + index;
                        out[place] = max(
                            simd,
                            mul_add(simd, sum, step, bias[place]),
                            simd.splat_f32s(0.0),
                        );
                    }
                }
            }
        }
    }
}

impl WithSimd for SumWindows<'_, '_> {
    type Output = ();

    /// A constant length unrolls the loops for the usual widths.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let length = self.out.len() / self.windows.classes.len() * LANES / S::F32_LANES;
        match (self.step, length) {
            (None, 1) => self.exact::<S, 1>(simd, 1),
            (None, 2) => self.exact::<S, 2>(simd, 2),
            (None, 4) => self.exact::<S, 4>(simd, 4),
            (None, _) if S::F32_LANES <= 4 => self.exact::<S, 4>(simd, length),
            (None, _) => self.exact::<S, 1>(simd, length),
            (Some(step), 2) => self.packed::<S, 1>(simd, 1, step),
            (Some(step), 4) => self.packed::<S, 2>(simd, 2, step),
            (Some(step), 8) => self.packed::<S, 4>(simd, 4, step),
            (Some(step), _) if S::F32_LANES == 1 => self.packed::<S, 8>(simd, length / 2, step),
            (Some(step), _) => self.packed::<S, 1>(simd, length / 2, step),
        }
    }
}

/// Writes the sum of the cells' vectors, each weighted by its class, to the first half of `out`,
/// and their maximum to the second half.
pub struct Pool<'a> {
    pub out: &'a mut [Block],
    pub vectors: &'a [Block],
    pub weights: &'a [Block],
    pub classes: &'a [u16],
}

impl Pool<'_> {
    /// `length` is the SIMD vectors of a cell, of which `N` at a time are pooled in registers.
    #[inline(always)]
    fn pool<S: Simd, const N: usize>(self, simd: S, length: usize) {
        let out: &mut [S::f32s] = cast_slice_mut(self.out);
        let vectors: &[S::f32s] = cast_slice(self.vectors);
        let weights: &[S::f32s] = cast_slice(self.weights);
        for at in (0..length / N).map(|part| part * N) {
            let mut sums = [simd.splat_f32s(0.0); N];
            let mut highest = sums;
            for (vector, &class) in vectors.chunks_exact(length).zip(self.classes) {
                let vector = &vector[at..][..N];
                let weights = &weights[usize::from(class) * length + at..][..N];
                for index in 0..N {
                    sums[index] = mul_add(simd, vector[index], weights[index], sums[index]);
                    highest[index] = max(simd, highest[index], vector[index]);
                }
            }
            out[at..][..N].copy_from_slice(&sums);
            out[length + at..][..N].copy_from_slice(&highest);
        }
    }
}

impl WithSimd for Pool<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.out.len() / 2 * LANES / S::F32_LANES {
            2 => self.pool::<S, 2>(simd, 2),
            length if length.is_multiple_of(4) => self.pool::<S, 4>(simd, length),
            length => self.pool::<S, 1>(simd, length),
        }
    }
}

/// [`CellProducts`] takes so many cells at a time.
pub const QUAD: usize = 4;

/// Writes the dot product of `query` and each cell's vector. The cells must be a multiple of
/// [`QUAD`], because adding up the lanes of four products costs little more than those of one.
pub struct CellProducts<'a> {
    pub out: &'a mut [f32],
    pub query: &'a [Block],
    pub vectors: &'a [Block],
}

impl CellProducts<'_> {
    /// `length` is the SIMD vectors of a cell.
    #[inline(always)]
    fn multiply<S: Simd>(self, simd: S, length: usize) {
        let query = &cast_slice::<_, S::f32s>(self.query)[..length];
        let quads = cast_slice::<_, S::f32s>(self.vectors).chunks_exact(QUAD * length);
        for (out, quad) in self.out.as_chunks_mut::<QUAD>().0.iter_mut().zip(quads) {
            let mut products = [simd.splat_f32s(0.0); QUAD];
            for (index, &query) in query.iter().enumerate() {
                for (cell, product) in products.iter_mut().enumerate() {
                    *product = mul_add(simd, query, quad[cell * length + index], *product);
                }
            }
            *out = sum_lanes(simd, products);
        }
    }
}

impl WithSimd for CellProducts<'_> {
    type Output = ();

    /// A constant length unrolls the loops for the usual width.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.query.len() * LANES {
            32 => self.multiply(simd, 32 / S::F32_LANES),
            width => self.multiply(simd, width / S::F32_LANES),
        }
    }
}

/// The sum of the lanes of each vector.
#[inline(always)]
fn sum_lanes<S: Simd>(simd: S, vectors: [S::f32s; QUAD]) -> [f32; QUAD] {
    // At every level this transposes each square of four lanes of the four vectors. Vectors of one
    // lane stay as they are.
    let [first, second, third, fourth] = simd.deinterleave_shfl_f32s(vectors);
    if S::F32_LANES < QUAD {
        return vectors.map(|vector| simd.reduce_sum_f32s(vector));
    }
    let partial = [simd.add_f32s(simd.add_f32s(first, second), simd.add_f32s(third, fourth))];
    let squares: &[[f32; QUAD]] = cast_slice(&partial);
    let mut sums = squares[0];
    for square in &squares[1..] {
        for cell in 0..QUAD {
            sums[cell] += square[cell];
        }
    }
    sums
}
