//! The board of Connect Four as bitboards.
//!
//! A set of cells is a `u64` in which each column takes seven bits, from the bottom up:
//!
//! ```text
//!  .  .  .  .  .  .  .
//!  5 12 19 26 33 40 47
//!  4 11 18 25 32 39 46
//!  3 10 17 24 31 38 45
//!  2  9 16 23 30 37 44
//!  1  8 15 22 29 36 43
//!  0  7 14 21 28 35 42
//! ```
//!
//! The bit above each column never holds a disc. So a shift moves every cell one step in some
//! direction, and no run of discs can wrap from one column into the next.

pub const COLUMNS: usize = 7;
pub const ROWS: usize = 6;
pub const BITS_PER_COLUMN: usize = ROWS + 1;

const FIRST_COLUMN: u64 = (1 << ROWS) - 1;
pub const BOTTOM_ROW: u64 = 0x0000_0408_1020_4081;
pub const BOARD: u64 = BOTTOM_ROW * FIRST_COLUMN;

// A direction is the difference between the bits of two neighbouring cells.
const UP: usize = 1;
const RIGHT: usize = BITS_PER_COLUMN;
const DOWN_RIGHT: usize = RIGHT - UP;
const UP_RIGHT: usize = RIGHT + UP;
pub const DIRECTIONS: [usize; 4] = [RIGHT, DOWN_RIGHT, UP_RIGHT, UP];
/// The directions that lead from one column to the next.
pub const SIDEWAYS: [usize; 3] = [RIGHT, DOWN_RIGHT, UP_RIGHT];

/// A position of Connect Four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// The discs of the player to move.
    pub(super) own: u64,
    pub(super) other: u64,
}

/// A column to drop a disc into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Column(u8);

impl Column {
    pub(super) fn all() -> impl Iterator<Item = Column> {
        (0..COLUMNS as u8).map(Column)
    }

    #[inline(always)]
    pub(super) fn of_bit(bit: usize) -> Column {
        Column((bit / BITS_PER_COLUMN) as u8)
    }

    #[inline(always)]
    pub(super) fn index(self) -> usize {
        self.0.into()
    }

    pub(super) fn mirrored(self) -> Column {
        Column(COLUMNS as u8 - 1 - self.0)
    }

    #[inline(always)]
    fn cells(self) -> u64 {
        FIRST_COLUMN << (BITS_PER_COLUMN * self.index())
    }
}

impl Position {
    #[inline(always)]
    pub(super) fn occupied(&self) -> u64 {
        self.own | self.other
    }

    #[inline(always)]
    pub(super) fn empty(&self) -> u64 {
        BOARD & !self.occupied()
    }

    #[inline(always)]
    pub(super) fn disc_count(&self) -> usize {
        self.occupied().count_ones() as usize
    }

    /// 0 if White is to move, and 1 if Black is.
    #[inline(always)]
    pub(super) fn mover_colour(&self) -> usize {
        self.disc_count() % 2
    }

    /// White's discs and Black's.
    #[inline(always)]
    pub(super) fn by_colour(&self) -> [u64; 2] {
        if self.mover_colour() == 0 {
            [self.own, self.other]
        } else {
            [self.other, self.own]
        }
    }

    /// The bit above the top disc of each column. Adding 1 to a column carries up to there.
    #[inline(always)]
    pub(super) fn tops(&self) -> u64 {
        self.occupied() + BOTTOM_ROW
    }

    /// The cells on which a disc can land now.
    #[inline(always)]
    pub(super) fn playable(&self) -> u64 {
        self.tops() & BOARD
    }

    /// The cell on which a disc lands in this column, as a set.
    #[inline(always)]
    pub(super) fn landing(&self, column: Column) -> u64 {
        self.playable() & column.cells()
    }

    #[inline(always)]
    pub(super) fn after(&self, turn: Column) -> Position {
        Position {
            own: self.other,
            other: self.own | self.landing(turn),
        }
    }

    /// The playable cells after which the opponent cannot win at once.
    #[inline(always)]
    pub(super) fn safe_cells(&self) -> u64 {
        let threats = winning_cells(self.other, self.empty());
        let must_block = threats & self.playable();
        let candidates = if must_block == 0 {
            self.playable()
        } else if must_block.is_power_of_two() {
            must_block
        } else {
            // Two threats cannot both be blocked.
            0
        };
        // A disc right below a threat makes that threat playable.
        candidates & !(threats >> UP)
    }
}

/// The toolkit numbers cells row by row, from the bottom left.
#[inline(always)]
pub fn cell_of_bit(bit: usize) -> usize {
    let (column, row) = (bit / BITS_PER_COLUMN, bit % BITS_PER_COLUMN);
    row * COLUMNS + column
}

pub fn bit_of_cell(cell: usize) -> usize {
    let (row, column) = (cell / COLUMNS, cell % COLUMNS);
    column * BITS_PER_COLUMN + row
}

/// The seven bits of one column, with its bottom cell lowest.
#[inline(always)]
pub fn column_bits(cells: u64, column: usize) -> usize {
    (cells >> (BITS_PER_COLUMN * column)) as usize & ((1 << BITS_PER_COLUMN) - 1)
}

/// The same cells with left and right swapped.
#[inline(always)]
pub fn mirrored(cells: u64) -> u64 {
    let mut mirrored = 0;
    for column in 0..COLUMNS {
        let opposite = COLUMNS - 1 - column;
        mirrored |= (column_bits(cells, column) as u64) << (BITS_PER_COLUMN * opposite);
    }
    mirrored
}

/// The first cell of each line of four, in one direction, that lies wholly in `cells`.
#[inline(always)]
pub fn fours_along(cells: u64, direction: usize) -> u64 {
    let pairs = cells & (cells >> direction);
    pairs & (pairs >> (2 * direction))
}

#[inline(always)]
pub fn has_four(discs: u64) -> bool {
    let mut fours = 0;
    for direction in DIRECTIONS {
        fours |= fours_along(discs, direction);
    }
    fours != 0
}

/// Those of `candidates` on which one more disc would give `discs` a four. An empty one is called a
/// threat.
#[inline(always)]
pub fn winning_cells(discs: u64, candidates: u64) -> u64 {
    // In a column, the other three discs can only be below.
    let mut cells = (discs << UP) & (discs << (2 * UP)) & (discs << (3 * UP));
    for step in SIDEWAYS {
        // Two discs on one side of the cell, and a third either beyond them or on the other side.
        let two_on_left = (discs << step) & (discs << (2 * step));
        let two_on_right = (discs >> step) & (discs >> (2 * step));
        cells |= two_on_left & ((discs << (3 * step)) | (discs >> step));
        cells |= two_on_right & ((discs >> (3 * step)) | (discs << step));
    }
    cells & candidates
}
