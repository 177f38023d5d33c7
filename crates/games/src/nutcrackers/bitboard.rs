//! Sets of cells, and the runs that they form.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not};

use nutcracker_engine::game::Bits;

use super::cell::Cell;

const COLUMN_A: u64 = 0x0101_0101_0101_0101;
const COLUMN_H: u64 = COLUMN_A << 7;

/// Right, left, up, down. `direction ^ 1` is the opposite one, and `direction / 2` the axis.
pub const OFFSETS: [isize; 4] = [1, -1, 8, -8];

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

    /// This set, or else the empty one.
    #[inline(always)]
    pub fn only_if(self, condition: bool) -> Bitboard {
        if condition { self } else { Bitboard::EMPTY }
    }

    #[inline(always)]
    pub fn shift(self, direction: usize) -> Bitboard {
        Bitboard(match direction {
            0 => self.0 << 1 & !COLUMN_A,
            1 => self.0 >> 1 & !COLUMN_H,
            2 => self.0 << 8,
            _ => self.0 >> 8,
        })
    }

    #[inline(always)]
    pub fn neighbours(self) -> Bitboard {
        self.shift(0) | self.shift(1) | self.shift(2) | self.shift(3)
    }

    /// Swaps rows and columns.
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

/// For each direction, the cells that have at least one, two and three pieces next in that
/// direction.
pub struct RunLengths([[Bitboard; 3]; 4]);

impl RunLengths {
    #[inline(always)]
    pub fn of(pieces: Bitboard) -> RunLengths {
        #[inline(always)]
        fn towards(pieces: Bitboard, direction: usize) -> [Bitboard; 3] {
            let one = pieces.shift(direction ^ 1);
            let two = (pieces & one).shift(direction ^ 1);
            [one, two, (pieces & two).shift(direction ^ 1)]
        }
        RunLengths([
            towards(pieces, 0),
            towards(pieces, 1),
            towards(pieces, 2),
            towards(pieces, 3),
        ])
    }

    #[inline(always)]
    fn along(&self, axis: usize) -> Runs {
        let ahead = self.0[2 * axis];
        let behind = self.0[2 * axis + 1];
        let long = ahead[2] | behind[2] | ahead[1] & behind[0] | ahead[0] & behind[1];
        Runs {
            three: (ahead[1] | behind[1] | ahead[0] & behind[0]) & !long,
            long,
        }
    }

    /// For a piece that comes from outside the board, or that stands there already.
    #[inline(always)]
    pub fn placed(&self) -> Runs {
        let rows = self.along(0);
        let columns = self.along(1);
        Runs {
            three: rows.three | columns.three,
            long: rows.long | columns.long,
        }
    }

    /// For a piece that steps in `direction`, and so leaves the cell behind it empty.
    #[inline(always)]
    pub fn stepped(&self, direction: usize) -> Runs {
        let ahead = self.0[direction];
        let across = self.along(1 - direction / 2);
        Runs {
            three: ahead[1] & !ahead[2] | across.three,
            long: ahead[2] | across.long,
        }
    }
}
