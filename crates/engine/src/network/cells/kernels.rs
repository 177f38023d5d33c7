//! The arithmetic of the cells' vectors.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::{Rows, Stage, WINDOW, Windows};
use crate::network::kernels::{Block, LANES, mul_add};
use crate::network::packed::{OFFSETS, unpack};

/// For each wanted cell, `out = max(0, its class's bias + its rows of the windows that hold it)`.
pub struct SumWindows<'a, 'out> {
    pub out: &'out mut [Block],
    pub wanted: &'a [u32],
    pub windows: &'a Windows,
    pub stage: Stage,
    pub rows: &'a [Rows],
    pub biases: &'a [Block],
    pub table: &'a [Block],
    /// Where the table is packed, the weight that 1 stands for.
    pub step: Option<f32>,
}

/// For each cell, its places in the windows that hold it, as `WINDOW * window + place`.
#[derive(Debug, Default)]
pub struct Places {
    lists: Vec<Vec<u32>>,
    /// Above every place.
    end: usize,
}

impl Places {
    pub fn new(lists: Vec<Vec<u32>>) -> Places {
        Places {
            end: lists
                .iter()
                .flatten()
                .max()
                .map_or(0, |&last| last as usize + 1),
            lists,
        }
    }

    /// All cells, those with as many places together. A loop over their places then has an end that
    /// can be foreseen.
    pub fn order(&self) -> Vec<u32> {
        let mut cells = Vec::from_iter(0..self.lists.len() as u32);
        cells.sort_by_key(|&cell| self.lists[cell as usize].len());
        cells
    }

    pub fn most(&self) -> usize {
        self.lists.iter().map(Vec::len).max().unwrap_or(0)
    }
}

/// A position's rows in a table. They are checked once, which halves the instructions for each.
struct Terms<'a, V> {
    places: &'a Places,
    rows: &'a [u16],
    table: &'a [V],
    layers: usize,
    /// What one layer takes of `rows`, and of `table`.
    strides: [usize; 2],
    /// The vectors in a row.
    length: usize,
}

impl<'a, V: bytemuck::Pod> Terms<'a, V> {
    #[inline(always)]
    fn new(
        &SumWindows {
            windows,
            stage,
            rows,
            table,
            ..
        }: &SumWindows<'a, '_>,
        length: usize,
    ) -> Terms<'a, V> {
        let layers = rows.len().checked_div(windows.list.len()).unwrap_or(0);
        let rows = rows.as_flattened();
        let strides = [WINDOW * windows.list.len(), windows.row_count() * length];
        let table = &cast_slice(table)[stage.first_row * length..][..layers * strides[1]];
        let mut highest = 0;
        for &row in rows {
            highest = row.max(highest);
        }
        assert!(
            layers == 0
                || windows.places.end <= strides[0] && usize::from(highest) < windows.row_count()
        );
        Terms {
            places: &windows.places,
            rows,
            table,
            layers,
            strides,
            length,
        }
    }

    /// Sums `N` vectors of each of a cell's rows in registers, from `at` on.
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
            // SAFETY: `new` has found that `rows` and `table` hold so many layers.
            let (rows, table) = unsafe {
                (
                    self.rows.get_unchecked(layer * self.strides[0]..),
                    self.table.get_unchecked(layer * self.strides[1] + at..),
                )
            };
            for &place in &self.places.lists[cell] {
                for (index, sum) in sums.iter_mut().enumerate() {
                    // SAFETY: `new` has found every place within a layer's rows, and every row
                    // within its table. `at + index` is within a row.
                    let term = unsafe {
                        *table.get_unchecked(
                            usize::from(*rows.get_unchecked(place as usize)) * self.length + index,
                        )
                    };
                    *sum = add(*sum, term);
                }
            }
        }
        sums
    }
}

impl SumWindows<'_, '_> {
    /// `length` is the vectors in a cell's, and a multiple of `N`.
    #[inline(always)]
    fn exact<S: Simd, const N: usize>(self, simd: S, length: usize) {
        let zero = simd.splat_f32s(0.0);
        let terms = Terms::new(&self, length);
        for cell in self.wanted.iter().map(|&cell| cell as usize) {
            let bias = (self.stage.first_bias + usize::from(self.windows.classes[cell])) * length;
            let bias = &cast_slice::<_, S::f32s>(self.biases)[bias..][..length];
            for at in (0..length / N).map(|part| part * N) {
                let sums: [_; N] = terms.sum(cell, at, zero, |sum, term| simd.add_f32s(sum, term));
                let out = &mut cast_slice_mut::<_, S::f32s>(self.out)[cell * length + at..][..N];
                for index in 0..N {
                    out[index] = simd.max_f32s(simd.add_f32s(sums[index], bias[at + index]), zero);
                }
            }
        }
    }

    /// `length` is the vectors in a packed row, and a multiple of `N`.
    #[inline(always)]
    fn packed<S: Simd, const N: usize>(self, simd: S, length: usize, step: f32) {
        let step = simd.splat_f32s(step);
        let terms = Terms::new(&self, length);
        for cell in self.wanted.iter().map(|&cell| cell as usize) {
            let bias =
                (self.stage.first_bias + usize::from(self.windows.classes[cell])) * 2 * length;
            let bias = &cast_slice::<_, S::f32s>(self.biases)[bias..][..2 * length];
            for at in (0..length / N).map(|part| part * N) {
                let start = simd.splat_u32s(OFFSETS);
                let sums: [_; N] = terms.sum(cell, at, start, |sum, term| simd.add_u32s(sum, term));
                let out =
                    &mut cast_slice_mut::<_, S::f32s>(self.out)[2 * cell * length..][..2 * length];
                for (index, pairs) in sums.into_iter().enumerate() {
                    for (half, sum) in unpack(simd, pairs).into_iter().enumerate() {
                        let place = half * length + at + index;
                        out[place] = simd
                            .max_f32s(mul_add(simd, sum, step, bias[place]), simd.splat_f32s(0.0));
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

/// `out` is the sum of the cells' vectors, each times the weights of its class, and then their
/// maximum.
pub struct Pool<'a> {
    pub out: &'a mut [Block],
    pub vectors: &'a [Block],
    pub weights: &'a [Block],
    pub classes: &'a [u16],
}

impl WithSimd for Pool<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let blocks = self.out.len() / 2;
        for block in 0..blocks {
            let mut sum = Block::ZERO;
            let mut highest = Block::ZERO;
            let sums: &mut [S::f32s] = cast_slice_mut(&mut sum.0);
            let highests: &mut [S::f32s] = cast_slice_mut(&mut highest.0);
            for (vector, &class) in self.vectors.chunks_exact(blocks).zip(self.classes) {
                let vector: &[S::f32s] = cast_slice(&vector[block].0);
                let weights: &[S::f32s] =
                    cast_slice(&self.weights[usize::from(class) * blocks + block].0);
                for index in 0..LANES / S::F32_LANES {
                    sums[index] = mul_add(simd, vector[index], weights[index], sums[index]);
                    highests[index] = simd.max_f32s(highests[index], vector[index]);
                }
            }
            self.out[block] = sum;
            self.out[blocks + block] = highest;
        }
    }
}
