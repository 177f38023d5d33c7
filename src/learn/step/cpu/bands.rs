//! The gradients of the two large tables: the state's and the windows'.
//!
//! A batch uses few of their rows, so no gradient of a whole table is ever made. A table is cut
//! into *bands* of rows, whose gradients fit the cache. Each slice records which of its positions
//! used which rows of each band, and a band's gradient is summed from those uses just before it
//! moves.

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::ArrayView3;
use nutcracker_engine::game::{FeatureKind, MIRRORS};
use nutcracker_engine::network::cells::{Rows, WINDOW};
use nutcracker_engine::network::kernels::{Block, LANES};
use nutcracker_engine::network::layers::Axis;
use nutcracker_engine::network::shape::Shape;
use pulp::{Simd, WithSimd};

use crate::libtorch::batch::InputBatch;
use crate::libtorch::cell_inputs::CellInputs;

/// A band has this many flags, each of which says whether some position used its rows. A flag
/// stands for one row of the state's table, or for one window's rows of the windows' table.
pub const BAND_FLAGS: usize = 256;
pub const STATE_BAND_ROWS: usize = BAND_FLAGS;
pub const WINDOW_BAND_ROWS: usize = BAND_FLAGS * WINDOW;

/// A feature of one position.
#[derive(Clone, Copy)]
pub struct StateUse {
    position: u32,
    /// Counted from the start of its band.
    entry: u32,
}

/// A window of one position.
#[derive(Clone)]
pub struct WindowUse {
    position: u32,
    /// Added to one of the `rows`, this counts it from the start of its band.
    offset: i32,
    rows: Rows,
    cells: [u16; WINDOW],
}

/// One slice's uses of each band of each table.
pub struct Uses {
    pub state: Vec<Vec<StateUse>>,
    pub windows: Vec<Vec<WindowUse>>,
}

impl Uses {
    pub fn new(shape: &Shape) -> Uses {
        let state_rows = Axis::Features(FeatureKind::State).size(shape);
        let window_rows = Axis::WindowRows.size(shape);
        Uses {
            state: vec![Vec::new(); state_rows.div_ceil(STATE_BAND_ROWS)],
            windows: vec![Vec::new(); window_rows.div_ceil(WINDOW_BAND_ROWS)],
        }
    }

    /// Replaces all uses by those of these positions.
    pub fn record(&mut self, inputs: &InputBatch) {
        const BAND_ENTRIES: u32 = (STATE_BAND_ROWS * MIRRORS) as u32;
        self.state.iter_mut().for_each(Vec::clear);
        for (position, entries) in (0..).zip(inputs.state.lists()) {
            for entry in entries {
                let band = (entry / BAND_ENTRIES) as usize;
                let entry = entry % BAND_ENTRIES;
                self.state[band].push(StateUse { position, entry });
            }
        }
        if let Some(cells) = &inputs.cells {
            self.record_windows(cells);
        }
    }

    fn record_windows(&mut self, inputs: &CellInputs) {
        self.windows.iter_mut().for_each(Vec::clear);
        let windows = inputs.windows();
        for (position, (offsets, rows)) in (0..).zip(inputs.positions()) {
            for (first_row, layer_rows) in windows.layers(offsets, rows) {
                for (&rows, window) in layer_rows.iter().zip(&windows.list) {
                    let band = (first_row + usize::from(rows[0])) / WINDOW_BAND_ROWS;
                    self.windows[band].push(WindowUse {
                        position,
                        offset: first_row as i32 - (band * WINDOW_BAND_ROWS) as i32,
                        rows,
                        cells: window.cells,
                    });
                }
            }
        }
    }
}

/// For each use, adds the gradient of the position's accumulator to that of the entry's row, and
/// flags the row.
pub struct AddStateGradients<'a> {
    pub band_gradient: &'a mut [f32],
    pub is_used: &'a mut [bool],
    pub uses: &'a [StateUse],
    pub accumulator_gradients: &'a [f32],
}

impl AddStateGradients<'_> {
    /// `length` is the number of SIMD vectors in a quarter of a row.
    #[inline(always)]
    fn add<S: Simd>(self, simd: S, length: usize) {
        let (rows, _) = S::as_mut_simd_f32s(self.band_gradient);
        let (accumulators, _) = S::as_simd_f32s(self.accumulator_gradients);
        let row_length = MIRRORS * length;
        for &StateUse { position, entry } in self.uses {
            let row = entry as usize / MIRRORS;
            let mirror = entry as usize % MIRRORS;
            self.is_used[row] = true;
            let sums = &mut rows[row * row_length..][..row_length];
            let terms = &accumulators[position as usize * row_length..][..row_length];
            for quarter in 0..MIRRORS {
                let first = (quarter ^ mirror) * length;
                for index in 0..length {
                    let term = terms[quarter * length + index];
                    sums[first + index] = simd.add_f32s(sums[first + index], term);
                }
            }
        }
    }
}

impl WithSimd for AddStateGradients<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let quarter = self.band_gradient.len() / self.is_used.len() / MIRRORS;
        if !quarter.is_multiple_of(S::F32_LANES) {
            return self.add(pulp::Scalar::new(), quarter);
        }
        // A constant length unrolls the loops for the usual widths.
        match quarter / S::F32_LANES {
            1 => self.add(simd, 1),
            2 => self.add(simd, 2),
            length => self.add(simd, length),
        }
    }
}

/// For each use, adds the gradients of the window's cells to those of its rows, and flags the rows.
pub struct AddWindowGradients<'a> {
    pub band_gradient: &'a mut [Block],
    pub is_used: &'a mut [bool],
    pub uses: &'a [WindowUse],
    /// Indexed by position, cell and block.
    pub cell_gradients: ArrayView3<'a, Block>,
}

impl AddWindowGradients<'_> {
    /// `length` is the number of SIMD vectors in a row.
    #[inline(always)]
    fn add<S: Simd>(self, simd: S, length: usize) {
        let rows: &mut [S::f32s] = cast_slice_mut(self.band_gradient);
        let (_, cells, _) = self.cell_gradients.dim();
        let gradients = self.cell_gradients.to_slice().expect("it is contiguous");
        let gradients: &[S::f32s] = cast_slice(gradients);
        for window in self.uses {
            let in_band = |row: u16| (i32::from(row) + window.offset) as usize;
            self.is_used[in_band(window.rows[0]) / WINDOW] = true;
            let gradients = &gradients[window.position as usize * cells * length..];
            for (&row, &cell) in window.rows.iter().zip(&window.cells) {
                let sums = &mut rows[in_band(row) * length..][..length];
                let terms = &gradients[usize::from(cell) * length..][..length];
                for index in 0..length {
                    sums[index] = simd.add_f32s(sums[index], terms[index]);
                }
            }
        }
    }
}

impl WithSimd for AddWindowGradients<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (_, _, blocks) = self.cell_gradients.dim();
        // A constant length unrolls the loops for the usual widths.
        match blocks * LANES / S::F32_LANES {
            1 => self.add(simd, 1),
            2 => self.add(simd, 2),
            4 => self.add(simd, 4),
            length => self.add(simd, length),
        }
    }
}
