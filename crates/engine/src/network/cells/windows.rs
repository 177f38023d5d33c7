//! The windows of a board, and the block of a table that each of their contents selects.
//!
//! The order in which blocks are numbered here is part of the model format.

use std::collections::BTreeMap;

use super::kernels::Places;
use crate::game::{Board, Isometry};

/// The most cells in a window.
pub const WINDOW: usize = 6;
/// A cell is empty, or bears one of a layer's two marks.
pub const DIGITS: usize = 3;

/// Columns and rows, counted from the corner of the rectangle that holds them.
pub type Outline = Vec<[usize; 2]>;

/// The rows of a table that a window adds to its cells. They lie in one block of [`WINDOW`] rows.
pub type Rows = [u16; WINDOW];

#[derive(Debug)]
pub struct Window {
    /// A short one is filled up with the cell after the board's last.
    pub cells: [u16; WINDOW],
    /// Where the patterns of its kind begin.
    pub first_pattern: u16,
}

/// The windows that have one outline.
#[derive(Debug)]
pub struct Kind {
    /// A pattern is the number that the digits of these cells make, the lowest first.
    pub outline: Outline,
    pub first_pattern: usize,
}

#[derive(Debug, Default)]
pub struct Windows {
    pub list: Vec<Window>,
    pub kinds: Vec<Kind>,
    /// For each pattern of each kind. Images under the game's symmetries share a block.
    pub rows: Vec<Rows>,
    /// For each block, the kind and the pattern that take its rows in order.
    pub meanings: Vec<(usize, usize)>,
    pub places: Places,
    /// Each cell's place up to symmetry.
    pub classes: Vec<u16>,
    pub class_count: usize,
}

pub fn digit(pattern: usize, place: usize) -> usize {
    pattern / DIGITS.pow(place as u32) % DIGITS
}

pub fn pattern(digits: impl DoubleEndedIterator<Item = usize>) -> usize {
    digits.rfold(0, |higher, digit| higher * DIGITS + digit)
}

pub fn image(outline: &Outline, isometry: Isometry) -> Outline {
    let last = [0, 1].map(|axis| outline.iter().map(|point| point[axis]).max().unwrap_or(0));
    outline
        .iter()
        .map(|&point| isometry.point(point, last))
        .collect()
}

/// Where each point of `order` is in `outline`, if both have the same points.
pub fn places(order: &Outline, outline: &Outline) -> Option<Vec<usize>> {
    let place = |point| outline.iter().position(|other| other == point);
    (order.len() == outline.len()).then(|| order.iter().map(place).collect())?
}

impl Windows {
    pub fn new(board: Board, symmetries: &[Isometry], diagonals: bool) -> Windows {
        let (classes, class_count) = classes(board, symmetries);
        let mut windows = Windows {
            classes,
            class_count,
            ..Windows::default()
        };
        let mut places = vec![Vec::new(); board.cells()];
        for points in patches(board).chain(lines(board, diagonals)) {
            let corner =
                [0, 1].map(|axis| points.iter().map(|point| point[axis]).min().unwrap_or(0));
            let outline: Outline = points
                .iter()
                .map(|point| [point[0] - corner[0], point[1] - corner[1]])
                .collect();
            let kind = windows.kind_of(&outline, symmetries);
            let Kind {
                outline,
                first_pattern,
            } = &windows.kinds[kind];
            let mut cells = [board.cells() as u16; WINDOW];
            for (place, [column, row]) in outline.iter().enumerate() {
                let cell = (corner[1] + row) * board.columns + corner[0] + column;
                cells[place] = cell as u16;
                places[cell].push((WINDOW * windows.list.len() + place) as u32);
            }
            windows.list.push(Window {
                cells,
                first_pattern: *first_pattern as u16,
            });
        }
        Windows {
            places: Places::new(places),
            ..windows
        }
    }

    /// Each layer's part of a position's rows, after the table's row from which they count.
    pub fn layers<'a>(
        &self,
        first_row: usize,
        rows: &'a [Rows],
    ) -> impl Iterator<Item = (usize, &'a [Rows])> {
        (first_row..)
            .step_by(self.row_count().max(1))
            .zip(rows.chunks(self.list.len().max(1)))
    }

    /// A position's rows of the whole table, each with its cell.
    pub fn terms(&self, first_row: usize, rows: &[Rows]) -> impl Iterator<Item = (usize, usize)> {
        self.layers(first_row, rows).flat_map(|(first, rows)| {
            let cells = self.list.iter().flat_map(|window| window.cells);
            rows.as_flattened()
                .iter()
                .zip(cells)
                .map(move |(&row, cell)| (first + usize::from(row), cell.into()))
        })
    }

    /// Those of one layer.
    pub fn row_count(&self) -> usize {
        WINDOW * self.meanings.len()
    }

    /// Adds it if it is new.
    fn kind_of(&mut self, outline: &Outline, symmetries: &[Isometry]) -> usize {
        let is_alike = |other: &Outline| places(other, outline).is_some();
        if let Some(known) = self.kinds.iter().position(|kind| is_alike(&kind.outline)) {
            return known;
        }
        let alike_images = |other: &Outline| {
            Vec::from_iter(
                symmetries
                    .iter()
                    .map(|&symmetry| image(other, symmetry))
                    .filter(is_alike),
            )
        };
        // The image of a known kind shares its patterns.
        let twin = self.kinds.iter().find_map(|kind| {
            Some(Kind {
                outline: alike_images(&kind.outline).into_iter().next()?,
                first_pattern: kind.first_pattern,
            })
        });
        let kind = twin.unwrap_or_else(|| self.add_patterns(outline, &alike_images(outline)));
        self.kinds.push(kind);
        self.kinds.len() - 1
    }

    /// `images` are the orders in which the symmetries read the same cells.
    fn add_patterns(&mut self, outline: &Outline, images: &[Outline]) -> Kind {
        let first_pattern = self.rows.len();
        let readings: Vec<Vec<usize>> = images
            .iter()
            .filter_map(|image| places(image, outline))
            .collect();
        for own in 0..DIGITS.pow(outline.len() as u32) {
            let read =
                |places: &&Vec<usize>| pattern(places.iter().map(|&place| digit(own, place)));
            let lowest = readings
                .iter()
                .min_by_key(read)
                .filter(|reading| read(reading) < own);
            let first_row = lowest.map_or(self.row_count() as u16, |reading| {
                self.rows[first_pattern + read(&reading)][0]
            });
            let mut rows: Rows = std::array::from_fn(|place| first_row + place as u16);
            match lowest {
                Some(reading) => reading
                    .iter()
                    .zip(first_row..)
                    .for_each(|(&place, row)| rows[place] = row),
                None => self.meanings.push((self.kinds.len(), own)),
            }
            self.rows.push(rows);
        }
        Kind {
            outline: outline.clone(),
            first_pattern,
        }
    }
}

fn classes(board: Board, symmetries: &[Isometry]) -> (Vec<u16>, usize) {
    let mut numbers = BTreeMap::new();
    let class = |cell: usize| {
        let next = numbers.len() as u16;
        *numbers
            .entry(
                symmetries
                    .iter()
                    .map(|symmetry| symmetry.cell(cell, board))
                    .min(),
            )
            .or_insert(next)
    };
    ((0..board.cells()).map(class).collect(), numbers.len())
}

/// Every rectangle of 3 by 2 cells, and of 2 by 3.
fn patches(board: Board) -> impl Iterator<Item = Vec<[usize; 2]>> {
    [[3, 2], [2, 3]]
        .into_iter()
        .flat_map(move |[width, height]| {
            let corners = (0..board.cells()).map(move |cell| board.point(cell));
            let inside = corners.filter(move |[column, row]| {
                column + width <= board.columns && row + height <= board.rows
            });
            inside.map(move |[column, row]| {
                (0..WINDOW)
                    .map(|place| [column + place % width, row + place / width])
                    .collect()
            })
        })
}

/// The rows, the columns and perhaps the diagonals. A long one gets a window at every second cell
/// from either end.
fn lines(board: Board, diagonals: bool) -> Vec<Vec<[usize; 2]>> {
    let mut windows = Vec::new();
    for [right, up] in [[1, 0], [0, 1], [1, 1], [-1, 1]]
        .into_iter()
        .take(if diagonals { 4 } else { 2 })
    {
        let step = |[column, row]: [usize; 2], sign: isize| {
            let column = column
                .checked_add_signed(sign * right)
                .filter(|&column| column < board.columns)?;
            Some([
                column,
                row.checked_add_signed(sign * up)
                    .filter(|&row| row < board.rows)?,
            ])
        };
        for start in (0..board.cells())
            .map(|cell| board.point(cell))
            .filter(|&point| step(point, -1).is_none())
        {
            let line: Vec<[usize; 2]> =
                std::iter::successors(Some(start), |&point| step(point, 1)).collect();
            // The patches hold every pair of neighbours.
            if line.len() > 2 {
                let last = line.len().saturating_sub(WINDOW);
                let firsts = (0..=last).filter(|&first| first.min(last - first).is_multiple_of(2));
                windows.extend(
                    firsts.map(|first| line[first..].iter().copied().take(WINDOW).collect()),
                );
            }
        }
    }
    windows
}
