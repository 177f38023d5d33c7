//! Sets of cells, and the runs that they form.
//!
//! A set has one byte for each row, and one bit of that for each column. Shifting it moves all its
//! cells by one step, so each rule is worked out for the whole board at once.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not};

use nutcracker_engine::game::Bits;

use super::cell::Cell;

const COLUMN_A: u64 = 0x0101_0101_0101_0101;
const COLUMN_H: u64 = COLUMN_A << 7;

// The directions. Opposite ones differ in their lowest bit, and `direction / 2` is the axis.
pub const RIGHT: usize = 0;
pub const LEFT: usize = 1;
pub const UP: usize = 2;
pub const DOWN: usize = 3;
pub const DIRECTIONS: usize = 4;

// The axes.
const HORIZONTAL: usize = 0;
const VERTICAL: usize = 1;

/// What a step in each direction adds to a cell's number.
pub const OFFSETS: [isize; DIRECTIONS] = [1, -1, 8, -8];

#[inline(always)]
pub fn opposite(direction: usize) -> usize {
    direction ^ 1
}

/// A set of cells, with one bit for each, whatever the size of the board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bitboard(pub u64);

macro_rules! set_operators {
    ($($Operator:ident $apply:ident, $Assignment:ident $assign:ident;)*) => {$(
        impl $Operator for Bitboard {
            type Output = Bitboard;

            #[inline(always)]
            fn $apply(self, other: Bitboard) -> Bitboard {
                Bitboard(self.0.$apply(other.0))
            }
        }

        impl $Assignment for Bitboard {
            #[inline(always)]
            fn $assign(&mut self, other: Bitboard) {
                self.0.$assign(other.0);
            }
        }
    )*};
}

set_operators! {
    BitAnd bitand, BitAndAssign bitand_assign;
    BitOr bitor, BitOrAssign bitor_assign;
    BitXor bitxor, BitXorAssign bitxor_assign;
}

impl Not for Bitboard {
    type Output = Bitboard;

    #[inline(always)]
    fn not(self) -> Bitboard {
        Bitboard(!self.0)
    }
}

impl Bitboard {
    pub const EMPTY: Bitboard = Bitboard(0);

    #[inline(always)]
    pub fn of(cell: Cell) -> Bitboard {
        Bitboard(1 << cell as u8)
    }

    /// The cells of a board of this size.
    pub fn rectangle(columns: u32, rows: u32) -> Bitboard {
        let first_row: u64 = (1 << columns) - 1;
        Bitboard((0..rows).map(|row| first_row << (8 * row)).sum())
    }

    /// The row and the column through a cell.
    #[inline(always)]
    pub fn cross(cell: Cell) -> Bitboard {
        Bitboard(0xFF << (8 * cell.row()) | COLUMN_A << cell.column())
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub fn has(self, cell: Cell) -> bool {
        self.0 >> cell as u8 & 1 != 0
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The lowest cell of a set that is not empty.
    #[inline(always)]
    pub fn first(self) -> Cell {
        Cell::at(self.0.trailing_zeros() as usize)
    }

    #[inline(always)]
    pub fn cells(self) -> impl Iterator<Item = Cell> {
        Bits(self.0).map(Cell::at)
    }

    /// This set if the condition holds, and otherwise the empty one. It compiles without a branch.
    #[inline(always)]
    pub fn only_if(self, condition: bool) -> Bitboard {
        if condition { self } else { Bitboard::EMPTY }
    }

    /// Moves each cell by one step. Those that would leave the 8 by 8 cells are dropped.
    #[inline(always)]
    pub fn shift(self, direction: usize) -> Bitboard {
        Bitboard(match direction {
            RIGHT => (self.0 << 1) & !COLUMN_A,
            LEFT => (self.0 >> 1) & !COLUMN_H,
            UP => self.0 << 8,
            _ => self.0 >> 8,
        })
    }

    #[inline(always)]
    pub fn neighbours(self) -> Bitboard {
        self.shift(RIGHT) | self.shift(LEFT) | self.shift(UP) | self.shift(DOWN)
    }

    /// Swaps rows and columns. It swaps the two off-diagonal corners within each block of 2 by 2
    /// cells, then within each of 4 by 4, and then of the whole board.
    #[inline(always)]
    pub fn transpose(mut self) -> Bitboard {
        for (distance, mask) in [
            (7, 0x00AA_00AA_00AA_00AA),
            (14, 0x0000_CCCC_0000_CCCC),
            (28, 0x0000_0000_F0F0_F0F0),
        ] {
            let differing = (self.0 ^ self.0 >> distance) & mask;
            self.0 ^= differing | differing << distance;
        }
        self
    }
}

/// The cells where a piece would stand in a run of exactly three, and in one of four or more.
#[derive(Clone, Copy)]
pub struct Runs {
    pub three: Bitboard,
    pub long: Bitboard,
}

/// The cells from which at least one, two and three pieces follow in a row in some direction.
#[derive(Clone, Copy)]
struct Following {
    one: Bitboard,
    two: Bitboard,
    three: Bitboard,
}

impl Following {
    #[inline(always)]
    fn of(pieces: Bitboard, direction: usize) -> Following {
        let back = opposite(direction);
        let one = pieces.shift(back);
        let two = (pieces & one).shift(back);
        let three = (pieces & two).shift(back);
        Following { one, two, three }
    }
}

/// How many of one side's pieces follow each cell in each direction. From that come the runs that a
/// piece would make on each cell.
pub struct RunLengths([Following; DIRECTIONS]);

impl RunLengths {
    #[inline(always)]
    pub fn of(pieces: Bitboard) -> RunLengths {
        RunLengths([
            Following::of(pieces, RIGHT),
            Following::of(pieces, LEFT),
            Following::of(pieces, UP),
            Following::of(pieces, DOWN),
        ])
    }

    /// A piece joins the pieces ahead of it and those behind it into one run.
    #[inline(always)]
    fn along(&self, axis: usize) -> Runs {
        let ahead = self.0[2 * axis];
        let behind = self.0[2 * axis + 1];
        let long = ahead.three | behind.three | (ahead.two & behind.one) | (ahead.one & behind.two);
        let at_least_three = ahead.two | behind.two | (ahead.one & behind.one);
        Runs {
            three: at_least_three & !long,
            long,
        }
    }

    /// The runs of a piece that comes from the hand, or that stands on the cell already.
    #[inline(always)]
    pub fn placed(&self) -> Runs {
        let rows = self.along(HORIZONTAL);
        let columns = self.along(VERTICAL);
        Runs {
            three: rows.three | columns.three,
            long: rows.long | columns.long,
        }
    }

    /// The runs of a piece that steps in `direction`, and so leaves the cell behind it empty.
    #[inline(always)]
    pub fn stepped(&self, direction: usize) -> Runs {
        let ahead = self.0[direction];
        let other_axis = 1 - direction / 2;
        let across = self.along(other_axis);
        Runs {
            three: (ahead.two & !ahead.three) | across.three,
            long: ahead.three | across.long,
        }
    }
}
