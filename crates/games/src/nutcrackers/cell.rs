//! The cells of the largest board. A smaller one takes its lower left corner.

use std::fmt::{self, Display};

macro_rules! cells {
    ($($name:ident)*) => {
        /// A cell, numbered `8 * row + column`. It is an enum so that an `Option<Cell>` still fits
        /// in one byte, and so that indexing a table of 64 by it needs no bounds check.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Cell { $($name,)* }

        const ALL: [Cell; 64] = [$(Cell::$name,)*];
    };
}

cells! {
    A1 B1 C1 D1 E1 F1 G1 H1
    A2 B2 C2 D2 E2 F2 G2 H2
    A3 B3 C3 D3 E3 F3 G3 H3
    A4 B4 C4 D4 E4 F4 G4 H4
    A5 B5 C5 D5 E5 F5 G5 H5
    A6 B6 C6 D6 E6 F6 G6 H6
    A7 B7 C7 D7 E7 F7 G7 H7
    A8 B8 C8 D8 E8 F8 G8 H8
}

impl Cell {
    pub const COUNT: u32 = 64;

    /// The cell of this number, modulo 64.
    #[inline(always)]
    pub fn at(number: usize) -> Cell {
        // SAFETY: a `Cell` is a `u8`, with a variant for each of 0 to 63.
        unsafe { std::mem::transmute(number as u8 & 63) }
    }

    /// The cell with a name such as `c3`.
    pub fn named(name: &str) -> Option<Cell> {
        ALL.into_iter().find(|cell| cell.to_string() == name)
    }

    #[inline(always)]
    pub fn row(self) -> usize {
        self as usize / 8
    }

    #[inline(always)]
    pub fn column(self) -> usize {
        self as usize % 8
    }

    /// How many cells away another one is, if both are in the same row or column. That is 1 for a
    /// step, and 2 for a jump.
    pub fn straight_distance(self, other: Cell) -> Option<usize> {
        let columns = self.column().abs_diff(other.column());
        let rows = self.row().abs_diff(other.row());
        (columns == 0 || rows == 0).then_some(columns + rows)
    }
}

impl Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let letter = char::from(b'a' + self.column() as u8);
        write!(f, "{letter}{}", self.row() + 1)
    }
}
