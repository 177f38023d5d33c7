//! What lies around a cell, as classes that are the same under every rotation and mirroring.
//!
//! A cell's contents take two bits: 0 is empty, 1 the mover's piece, 2 the opponent's, and 3 is
//! beyond the edge. A few cells packed into a number are a pattern, whose class is read from a
//! table. The cell's *ring* is the eight cells around it. Its *cross* is its two *arms*, each of
//! which is the two cells on either side of it, in its row or in its column.
//!
//! ```text
//!  5 6 7
//!  3 . 4        0 1 . 2 3
//!  0 1 2
//!  a ring        an arm
//! ```

use std::sync::LazyLock;

use crate::nutcrackers::bitboard::Bitboard;
use crate::nutcrackers::cell::Cell;
use crate::nutcrackers::{Nutcrackers, Position};

/// The number of classes of rings.
pub const RINGS: usize = 1107;
const ARMS: usize = 90;
/// The number of classes of crosses, which are unordered pairs of arms.
pub const CROSSES: usize = ARMS * (ARMS + 1) / 2;

const BEYOND_EDGE: usize = 3;
/// A row or column is stored with two cells beyond the edge before it, and more of them after it.
const BORDER_BITS: usize = 4;
const BORDER: u32 = 0xFFF0_000F;

struct Tables {
    /// Each byte with its bits moved to twice their places, which gives each cell two bits.
    spread: [u16; 256],
    /// The class of each pattern.
    ring: Box<[u16; 1 << 16]>,
    arm: [u16; 256],
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| Tables {
    spread: std::array::from_fn(spread_bits),
    ring: ring_classes().try_into().expect("eight cells have 16 bits"),
    arm: arm_classes().try_into().expect("four cells have 8 bits"),
});

fn spread_bits(byte: usize) -> u16 {
    let mut spread = 0;
    for bit in 0..8 {
        spread |= ((byte as u16 >> bit) & 1) << (2 * bit);
    }
    spread
}

fn ring_classes() -> Vec<u16> {
    const UNCHANGED: [usize; 8] = [0, 1, 2, 3, 4, 5, 6, 7];
    const MIRRORED: [usize; 8] = [2, 1, 0, 4, 3, 7, 6, 5];
    const QUARTER_TURN: [usize; 8] = [2, 4, 7, 1, 6, 0, 3, 5];
    // Each of the first two is turned three times.
    let mut symmetries = vec![UNCHANGED, MIRRORED];
    for index in 0..6 {
        symmetries.push(symmetries[index].map(|cell| QUARTER_TURN[cell]));
    }
    // The cell is inside the board, on an edge, or in a corner.
    classify(&symmetries, &[0, 0b111, 0b10_1111])
}

fn arm_classes() -> Vec<u16> {
    let symmetries = [[0, 1, 2, 3], [3, 2, 1, 0]];
    // On a small board, an arm can pass the edge at both ends.
    classify(&symmetries, &[0, 0b1, 0b11, 0b1001, 0b1011])
}

/// Numbers the patterns, so that those which `symmetries` turn into each other share a number.
/// `edges` lists the sets of cells that can lie beyond the edge together, up to symmetry. Other
/// patterns cannot occur and get no number, which keeps the network's table small.
fn classify<const CELLS: usize>(symmetries: &[[usize; CELLS]], edges: &[usize]) -> Vec<u16> {
    let mut classes = vec![u16::MAX; 1 << (2 * CELLS)];
    let mut next_class = 0;
    for pattern in 0..classes.len() {
        let contents = |cell: usize| (pattern >> (2 * cell)) & 0b11;
        let mut cells_beyond_edge = 0;
        for cell in 0..CELLS {
            cells_beyond_edge |= usize::from(contents(cell) == BEYOND_EDGE) << cell;
        }
        if classes[pattern] != u16::MAX || !edges.contains(&cells_beyond_edge) {
            continue;
        }
        for symmetry in symmetries {
            let mut image = 0;
            for (cell, &source) in symmetry.iter().enumerate() {
                image |= contents(source) << (2 * cell);
            }
            classes[image] = next_class;
        }
        next_class += 1;
    }
    classes
}

/// The classes of one cell's ring and cross.
#[derive(Clone, Copy)]
pub struct Classes {
    pub ring: usize,
    pub cross: usize,
}

/// The board at two bits a cell, once by rows and once by columns.
pub struct Surroundings {
    tables: &'static Tables,
    /// With a row beyond the edge below the board, and another above it.
    rows: [u32; 10],
    columns: [u32; 8],
}

impl Surroundings {
    #[inline(always)]
    pub fn of(game: &Nutcrackers, position: &Position) -> Surroundings {
        let tables = &*TABLES;
        // A cell beyond the edge has both sides' bits.
        let own = position.own | !game.cells;
        let other = position.other | !game.cells;
        let pack_row = |own: Bitboard, other: Bitboard, row: usize| {
            let spread =
                |cells: Bitboard| u32::from(tables.spread[(cells.0 >> (8 * row)) as u8 as usize]);
            ((spread(own) | spread(other) << 1) << BORDER_BITS) | BORDER
        };
        let mut rows = [u32::MAX; 10];
        let mut columns = [u32::MAX; 8];
        let own_transposed = own.transpose();
        let other_transposed = other.transpose();
        for index in 0..8 {
            rows[index + 1] = pack_row(own, other, index);
            columns[index] = pack_row(own_transposed, other_transposed, index);
        }
        Surroundings {
            tables,
            rows,
            columns,
        }
    }

    #[inline(always)]
    pub fn around(&self, cell: Cell) -> Classes {
        self.classes(cell, [0; 3], 0)
    }

    /// The same, once the mover's piece has left `from`.
    #[inline(always)]
    pub fn after_leaving(&self, from: Cell, cell: Cell) -> Classes {
        let row = from.row();
        let column = from.column();
        // The piece's bit in the row below the cell, in its own and in the one above, if it is
        // there.
        let in_row =
            |offset: usize| u32::from(row + 1 == cell.row() + offset) << (2 * column + BORDER_BITS);
        let in_column = u32::from(column == cell.column()) << (2 * row + BORDER_BITS);
        self.classes(cell, [in_row(0), in_row(1), in_row(2)], in_column)
    }

    /// The last two arguments are bits to clear in the three rows around the cell, and in its
    /// column.
    #[inline(always)]
    fn classes(&self, cell: Cell, cleared_in_rows: [u32; 3], cleared_in_column: u32) -> Classes {
        let row = cell.row();
        let column = cell.column();
        // The offset 0 is the row below the cell, 1 is its own, and 2 is the one above.
        let row_at = |offset: usize| self.rows[row + offset] ^ cleared_in_rows[offset];

        let three_cells =
            |offset: usize| ((row_at(offset) >> (2 * column + 2)) & 0b11_1111) as usize;
        let left = three_cells(1) & 0b11;
        let right = three_cells(1) >> 4;
        let ring = three_cells(0) | left << 6 | right << 8 | three_cells(2) << 10;

        // An arm is five cells without their middle one.
        let arm = |five: u32| {
            let pattern = (five & 0x0F) | ((five >> 2) & 0xF0);
            usize::from(self.tables.arm[pattern as usize])
        };
        let horizontal = arm(row_at(1) >> (2 * column));
        let vertical = arm((self.columns[column] ^ cleared_in_column) >> (2 * row));
        let high = horizontal.max(vertical);
        let low = horizontal.min(vertical);
        Classes {
            ring: self.tables.ring[ring].into(),
            // Unordered pairs are numbered like the cells of a triangle.
            cross: high * (high + 1) / 2 + low,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_classes_are_as_many_as_burnsides_lemma_counts() {
        let count = |classes: &[u16]| {
            let highest = classes.iter().filter(|&&class| class < u16::MAX).max();
            usize::from(*highest.unwrap()) + 1
        };
        assert_eq!((count(&TABLES.ring[..]), count(&TABLES.arm)), (RINGS, ARMS));
    }
}
