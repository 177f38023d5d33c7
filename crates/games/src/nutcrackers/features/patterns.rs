//! Indices for cells, and for the contents of small windows of the board.
//!
//! A window's *pattern* is its contents as a number in base three, with a digit for each cell: 0 is
//! empty, 1 the first side's piece, and 2 the second side's.
//!
//! Mirror images of a feature get indices that differ only in their last two bits, which say how
//! the image is mirrored. That lets the network share one row of weights among them.

use std::sync::OnceLock;

use nutcracker_engine::game::{Board, Game, MIRRORS};

use crate::nutcrackers::Nutcrackers;
use crate::nutcrackers::bitboard::Bitboard;
use crate::nutcrackers::cell::Cell;
use crate::nutcrackers::symmetry::{MIRROR_COLUMNS, MIRROR_ROWS};

/// Longer lines are cut into two overlapping windows, or their tables would grow too large.
const LONGEST_LINE: usize = 6;
const MOST_PATTERNS: usize = 3usize.pow(LONGEST_LINE as u32);
/// The number of patterns of three cells.
const TRIPLE_PATTERNS: usize = 27;
/// Where the upward triples begin in [`Triples`].
const UPWARD_TRIPLES: u8 = 64;

/// For each byte, a word that has each of its bits in a byte of its own.
const SPREAD: [u64; 256] = {
    let mut table = [0; 256];
    let mut bits = 1;
    while bits < table.len() {
        table[bits] = table[bits >> 1] << 8 | (bits & 1) as u64;
        bits += 1;
    }
    table
};

/// For each of the 64 cells, the pattern of the three cells from it rightwards. Then, for each cell
/// again, that of the three from it upwards. Every window is two such triples, so its pattern takes
/// only two look-ups.
pub struct Triples([[u8; 8]; 16]);

impl Triples {
    #[inline(always)]
    pub fn of([first, second]: [Bitboard; 2]) -> Triples {
        // Each row becomes a word with a cell's digit in each byte. No pattern overflows its byte,
        // so arithmetic on the word works on eight cells at once. Two empty rows lie on top.
        let mut digits = [0; 10];
        for (row, digits) in digits[..8].iter_mut().enumerate() {
            let spread = |cells: Bitboard| SPREAD[usize::from(cells.0.to_le_bytes()[row])];
            *digits = spread(first) + 2 * spread(second);
        }
        let mut triples = [[0; 8]; 16];
        for row in 0..8 {
            let rightwards = digits[row] + 3 * (digits[row] >> 8) + 9 * (digits[row] >> 16);
            let upwards = digits[row] + 3 * digits[row + 1] + 9 * digits[row + 2];
            triples[row] = rightwards.to_le_bytes();
            triples[8 + row] = upwards.to_le_bytes();
        }
        Triples(triples)
    }
}

fn power_of_three(exponent: usize) -> usize {
    3usize.pow(exponent as u32)
}

/// A pattern of `cells` digits, each copied from the place in `pattern` that `source` gives.
fn rearrange(pattern: usize, cells: usize, source: impl Fn(usize) -> usize) -> usize {
    let mut rearranged = 0;
    for place in 0..cells {
        let digit = pattern / power_of_three(source(place)) % 3;
        rearranged += digit * power_of_three(place);
    }
    rearranged
}

/// The mirror image of a column and a row within a rectangle.
fn mirror_point([mut column, mut row]: [usize; 2], within: Board, mirror: usize) -> [usize; 2] {
    if mirror & MIRROR_COLUMNS != 0 {
        column = within.columns - 1 - column;
    }
    if mirror & MIRROR_ROWS != 0 {
        row = within.rows - 1 - row;
    }
    [column, row]
}

/// The mirror image of the pattern of a window of this shape.
fn mirror_pattern(pattern: usize, shape: Board, mirror: usize) -> usize {
    rearrange(pattern, shape.cells(), |place| {
        let [column, row] = mirror_point(shape.point(place), shape, mirror);
        row * shape.columns + column
    })
}

struct Window {
    /// The column and the row of its lower left cell.
    corner: [usize; 2],
    /// The places of its two halves in [`Triples`].
    halves: [u8; 2],
    /// The feature index of each of its patterns.
    indices: [u16; MOST_PATTERNS],
}

/// All the windows of one shape.
pub struct Windows {
    windows: Vec<Window>,
    /// One more than the highest index.
    pub size: usize,
    /// The rectangle of the places that a window's corner can have.
    corners: Board,
    /// The number of cells in a window.
    cells: usize,
}

impl Windows {
    /// A window is either a part of one row, or three cells of each of two rows.
    fn new(width: usize, height: usize, columns: usize, rows: usize) -> Windows {
        let corners = Board::new(columns - width + 1, rows - height + 1, 1);
        let is_line = height == 1;
        let mut windows = Vec::new();
        for corner @ [column, row] in (0..corners.cells()).map(|place| corners.point(place)) {
            // A long row has a window at each end, and none between them.
            if is_line && column != 0 && column != corners.columns - 1 {
                continue;
            }
            let first_half = (8 * row + column) as u8;
            let second_half = if is_line {
                first_half + 3
            } else {
                first_half + 8
            };
            windows.push(Window {
                corner,
                halves: [first_half, second_half],
                indices: [u16::MAX; MOST_PATTERNS],
            });
        }
        let shape = Board::new(width, height, 1);
        Windows {
            size: assign_indices(&mut windows, shape, corners),
            windows,
            corners,
            cells: shape.cells(),
        }
    }

    /// The same windows with rows and columns swapped.
    fn transposed(mut self) -> Windows {
        for window in &mut self.windows {
            for half in &mut window.halves {
                let (row, column) = (*half / 8, *half % 8);
                *half = UPWARD_TRIPLES + 8 * column + row;
            }
            // The two mirrorings trade places, and so do the last two bits of an index.
            for index in &mut window.indices {
                *index = (*index & !0b11) | ((*index & 1) << 1) | ((*index >> 1) & 1);
            }
        }
        self
    }

    /// For each index, that of the same contents in the window that lies most alike on another
    /// board. A longer line leaves out its middle, and a shorter one has its middle cell twice.
    pub fn indices_like(&self, other: &Windows) -> Vec<Option<usize>> {
        let line = Board::new(self.cells, 1, 1);
        let other_line = Board::new(other.cells, 1, 1);
        let mut indices = vec![None; self.size];
        for window in &self.windows {
            let [column, row] = window.corner;
            let place = row * self.corners.columns + column;
            let other_place = self.corners.like_cell(place, other.corners);
            let Some(other_window) = other.nearest(other.corners.point(other_place)) else {
                continue;
            };
            for pattern in 0..power_of_three(self.cells) {
                let other_pattern = rearrange(pattern, other.cells, |cell| {
                    other_line.like_cell(cell, line)
                });
                let index = usize::from(window.indices[pattern]);
                indices[index] = Some(other_window.indices[other_pattern].into());
            }
        }
        indices
    }

    /// The window whose corner is nearest to a point.
    fn nearest(&self, [column, row]: [usize; 2]) -> Option<&Window> {
        self.windows.iter().min_by_key(|window| {
            let [own_column, own_row] = window.corner;
            own_column.abs_diff(column) + own_row.abs_diff(row)
        })
    }

    pub fn count(&self) -> usize {
        self.windows.len()
    }

    /// Calls `add` with the index of each window's contents.
    #[inline(always)]
    pub fn read(&self, triples: &Triples, mut add: impl FnMut(usize)) {
        // Every place is below 128. The remainder spares a bounds check.
        let triple = |place: u8| usize::from(triples.0.as_flattened()[usize::from(place) % 128]);
        for window in &self.windows {
            let pattern = triple(window.halves[0]) + TRIPLE_PATTERNS * triple(window.halves[1]);
            add(window.indices[pattern].into());
        }
    }
}

/// Gives each pattern of each window its index, and returns the number of indices. A pattern that
/// has none yet takes the next four, for itself and for its images in the mirrored windows.
fn assign_indices(windows: &mut [Window], shape: Board, corners: Board) -> usize {
    let images: Vec<[usize; MIRRORS]> = (0..power_of_three(shape.cells()))
        .map(|pattern| std::array::from_fn(|mirror| mirror_pattern(pattern, shape, mirror)))
        .collect();
    let mut size = 0;
    for number in 0..windows.len() {
        let mirrored_windows: [usize; MIRRORS] = std::array::from_fn(|mirror| {
            let corner = mirror_point(windows[number].corner, corners, mirror);
            let found = windows.iter().position(|window| window.corner == corner);
            found.expect("the windows lie symmetrically")
        });
        for (pattern, images) in images.iter().enumerate() {
            if windows[number].indices[pattern] != u16::MAX {
                continue;
            }
            // Going backwards leaves a pattern that is its own image with the lowest index.
            for mirror in (0..MIRRORS).rev() {
                windows[mirrored_windows[mirror]].indices[images[mirror]] = (size + mirror) as u16;
            }
            size += MIRRORS;
        }
    }
    size
}

/// The tables for one size of board.
pub struct Patterns {
    pub rows: Windows,
    pub wide_patches: Windows,
    pub columns: Windows,
    pub tall_patches: Windows,
    /// The index of each cell.
    cells: [u8; 64],
    /// One more than the highest index of a cell.
    pub cell_indices: usize,
}

impl Patterns {
    /// The tables are built once for each size of board, on their first use.
    #[inline(always)]
    pub fn of(game: &Nutcrackers) -> &'static Patterns {
        static BY_SIZE: [[OnceLock<Box<Patterns>>; 9]; 9] =
            [const { [const { OnceLock::new() }; 9] }; 9];
        BY_SIZE[game.board().columns][game.board().rows]
            .get_or_init(|| Box::new(Patterns::new(game)))
    }

    fn new(game: &Nutcrackers) -> Patterns {
        let columns = game.board().columns;
        let rows = game.board().rows;
        let mut cells = [u8::MAX; 64];
        let mut cell_indices = 0;
        for cell in game.cells.cells() {
            if cells[cell as usize] == u8::MAX {
                for mirror in (0..MIRRORS).rev() {
                    cells[game.map_cell(cell, mirror) as usize] = (cell_indices + mirror) as u8;
                }
                cell_indices += MIRRORS;
            }
        }
        Patterns {
            rows: Windows::new(columns.min(LONGEST_LINE), 1, columns, rows),
            wide_patches: Windows::new(3, 2, columns, rows),
            columns: Windows::new(rows.min(LONGEST_LINE), 1, rows, columns).transposed(),
            tall_patches: Windows::new(3, 2, rows, columns).transposed(),
            cells,
            cell_indices,
        }
    }

    /// The index of a cell in a group that has several tables of all cells.
    #[inline(always)]
    pub fn cell(&self, table: usize, cell: Cell) -> usize {
        table * self.cell_indices + usize::from(self.cells[cell as usize])
    }
}
