//! Cells, and the contents of small windows of the board, as indices in which mirror images share a
//! row.

use std::sync::OnceLock;

use nutcracker_engine::game::{Board, Game, MIRRORS};

use crate::nutcrackers::Nutcrackers;
use crate::nutcrackers::bitboard::Bitboard;
use crate::nutcrackers::cell::Cell;

/// Longer lines are cut into two overlapping windows, or their tables would grow too large.
const LONGEST_LINE: usize = 6;
const MOST_PATTERNS: usize = 3usize.pow(LONGEST_LINE as u32);
/// Each bit of a byte moved to a byte of its own.
const SPREAD: [u64; 256] = {
    let mut table = [0; 256];
    let mut bits = 1;
    while bits < table.len() {
        table[bits] = table[bits >> 1] << 8 | (bits & 1) as u64;
        bits += 1;
    }
    table
};

/// For each cell, the contents of three cells as a number in base three: from it rightwards, and
/// then, for each cell again, from it upwards. Every window is two such triples.
pub struct Triples([[u8; 8]; 16]);

impl Triples {
    #[inline(always)]
    pub fn of([first, second]: [Bitboard; 2]) -> Triples {
        // A row is a word, and a cell one of its bytes.
        let mut digits = [0; 10];
        for (row, digits) in digits[..8].iter_mut().enumerate() {
            let spread = |cells: Bitboard| SPREAD[usize::from(cells.0.to_le_bytes()[row])];
            *digits = spread(first) + 2 * spread(second);
        }
        let mut triples = [[0; 8]; 16];
        for row in 0..8 {
            triples[row] =
                (digits[row] + 3 * (digits[row] >> 8) + 9 * (digits[row] >> 16)).to_le_bytes();
            triples[8 + row] =
                (digits[row] + 3 * digits[row + 1] + 9 * digits[row + 2]).to_le_bytes();
        }
        Triples(triples)
    }
}

struct Window {
    /// Its column and its row.
    corner: [usize; 2],
    /// Where its two triples are.
    halves: [u8; 2],
    /// The index of each of its patterns.
    indices: [u16; MOST_PATTERNS],
}

/// Windows of one shape.
pub struct Windows {
    windows: Vec<Window>,
    /// One more than the highest index.
    pub size: usize,
    /// The places that a window's corner can have.
    corners: Board,
    cells: usize,
}

impl Windows {
    /// A window is part of a row, or three cells of two rows.
    fn new(width: usize, height: usize, columns: usize, rows: usize) -> Windows {
        let last_column = columns - width;
        let last_row = rows - height;
        let is_used = |column: usize| height > 1 || column == 0 || column == last_column;
        let corners: Vec<(usize, usize)> = (0..=last_row)
            .flat_map(|row| {
                (0..=last_column)
                    .filter(move |&column| is_used(column))
                    .map(move |column| (column, row))
            })
            .collect();
        let power = |digit: usize| 3usize.pow(digit as u32);
        let patterns = power(width * height);
        let flip =
            |place: usize, last: usize, flips: bool| if flips { last - place } else { place };
        let image = |pattern: usize, mirror: usize| {
            let moved = |digit: usize| {
                flip(digit % width, width - 1, mirror & 1 != 0)
                    + width * flip(digit / width, height - 1, mirror & 2 != 0)
            };
            (0..width * height)
                .map(|digit| pattern / power(digit) % 3 * power(moved(digit)))
                .sum::<usize>()
        };
        let images: Vec<[usize; MIRRORS]> = (0..patterns)
            .map(|pattern| std::array::from_fn(|mirror| image(pattern, mirror)))
            .collect();
        let mut indices = vec![[u16::MAX; MOST_PATTERNS]; corners.len()];
        let mut size = 0;
        for (number, &(column, row)) in corners.iter().enumerate() {
            let twins: [usize; MIRRORS] = std::array::from_fn(|mirror| {
                let corner = (
                    flip(column, last_column, mirror & 1 != 0),
                    flip(row, last_row, mirror & 2 != 0),
                );
                corners
                    .iter()
                    .position(|&other| other == corner)
                    .expect("the windows lie symmetrically")
            });
            for (pattern, images) in images.iter().enumerate() {
                if indices[number][pattern] == u16::MAX {
                    for mirror in (0..MIRRORS).rev() {
                        indices[twins[mirror]][images[mirror]] = (size + mirror) as u16;
                    }
                    size += MIRRORS;
                }
            }
        }
        let window = |((column, row), indices)| {
            let first = (8 * row + column) as u8;
            Window {
                corner: [column, row],
                halves: [first, first + if height == 1 { 3 } else { 8 }],
                indices,
            }
        };
        Windows {
            windows: corners.into_iter().zip(indices).map(window).collect(),
            size,
            corners: Board::new(last_column + 1, last_row + 1, 1),
            cells: width * height,
        }
    }

    /// The same windows with rows and columns swapped, which makes the two mirrorings trade places.
    fn across(mut self) -> Windows {
        for window in &mut self.windows {
            window.halves = window.halves.map(|cell| 64 + cell % 8 * 8 + cell / 8);
            window.indices = window
                .indices
                .map(|index| index & !3 | (index & 1) << 1 | index >> 1 & 1);
        }
        self
    }

    /// For each index, that of the same contents in the window of another board that lies most like
    /// its own. A longer line leaves out its middle, and a shorter one has its middle cell twice.
    pub fn indices_like(&self, other: &Windows) -> Vec<Option<usize>> {
        let power = |digit: usize| 3usize.pow(digit as u32);
        let line = Board::new(self.cells, 1, 1);
        let other_line = Board::new(other.cells, 1, 1);
        let mut indices = vec![None; self.size];
        for window in &self.windows {
            let [column, row] = window.corner;
            let corner = other.corners.point(
                self.corners
                    .like_cell(row * self.corners.columns + column, other.corners),
            );
            let distance = |like: &&Window| {
                like.corner[0].abs_diff(corner[0]) + like.corner[1].abs_diff(corner[1])
            };
            let Some(like) = other.windows.iter().min_by_key(distance) else {
                continue;
            };
            for pattern in 0..power(self.cells) {
                let digit = |place: usize| {
                    pattern / power(other_line.like_cell(place, line)) % 3 * power(place)
                };
                indices[usize::from(window.indices[pattern])] =
                    Some(like.indices[(0..other.cells).map(digit).sum::<usize>()].into());
            }
        }
        indices
    }

    pub fn count(&self) -> usize {
        self.windows.len()
    }

    /// Gives the index of each window's contents.
    #[inline(always)]
    pub fn read(&self, triples: &Triples, mut add: impl FnMut(usize)) {
        let triple = |place: u8| usize::from(triples.0.as_flattened()[usize::from(place) % 128]);
        for Window {
            halves, indices, ..
        } in &self.windows
        {
            add(indices[triple(halves[0]) + 27 * triple(halves[1])].into());
        }
    }
}

/// The tables for one size of board.
pub struct Patterns {
    pub rows: Windows,
    pub wide_patches: Windows,
    pub columns: Windows,
    pub tall_patches: Windows,
    cells: [u8; 64],
    /// One more than the highest index of a cell.
    pub cell_indices: usize,
}

impl Patterns {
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
                    cells[game.map_cells(Bitboard::of(cell), mirror).first() as usize] =
                        (cell_indices + mirror) as u8;
                }
                cell_indices += MIRRORS;
            }
        }
        Patterns {
            rows: Windows::new(columns.min(LONGEST_LINE), 1, columns, rows),
            wide_patches: Windows::new(3, 2, columns, rows),
            columns: Windows::new(rows.min(LONGEST_LINE), 1, rows, columns).across(),
            tall_patches: Windows::new(3, 2, rows, columns).across(),
            cells,
            cell_indices,
        }
    }

    /// The index of a cell within one of several sets of all cells.
    #[inline(always)]
    pub fn cell(&self, set: usize, cell: Cell) -> usize {
        set * self.cell_indices + usize::from(self.cells[cell as usize])
    }
}
