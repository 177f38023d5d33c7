//! The mirror images and rotations of the board.
//!
//! A symmetry is a number whose bits say what is done to the board, in the order of the constants.

use super::Nutcrackers;
use super::bitboard::Bitboard;
use super::cell::Cell;

pub const MIRROR_COLUMNS: usize = 1;
pub const MIRROR_ROWS: usize = 2;
/// Only for a square board.
const TRANSPOSE: usize = 4;

impl Nutcrackers {
    /// Mirroring all 8 by 8 cells moves a smaller board to another corner, so it is shifted back.
    #[inline(always)]
    pub(super) fn map_cells(&self, Bitboard(mut cells): Bitboard, symmetry: usize) -> Bitboard {
        if symmetry & MIRROR_COLUMNS != 0 {
            // Reversing the bits mirrors both ways, and swapping the bytes restores the rows.
            cells = cells.reverse_bits().swap_bytes() >> (8 - self.settings.columns);
        }
        if symmetry & MIRROR_ROWS != 0 {
            cells = cells.swap_bytes() >> (8 * (8 - self.settings.rows));
        }
        if symmetry & TRANSPOSE != 0 {
            Bitboard(cells).transpose()
        } else {
            Bitboard(cells)
        }
    }

    #[inline(always)]
    pub(super) fn map_cell(&self, cell: Cell, symmetry: usize) -> Cell {
        self.map_cells(Bitboard::of(cell), symmetry).first()
    }
}
