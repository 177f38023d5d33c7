//! From a game's marks to the rows of the cells' tables, and from its turns to their cells.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::windows::{DIGITS, Rows, Window, Windows};
use super::{Cells, FILLS};
use crate::game::{Bits, Game, TurnCells};
use crate::network::kernels::Block;
use crate::simd::Level;

const FROM: usize = 0;
const TO: usize = 1;
const VICTIM: usize = 2;

/// So many windows' patterns are found at once. They fill a [`Block`].
const GROUP: usize = 32;

/// The parts of the tables that a position uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stage {
    /// That of the first layer, in the windows' table.
    pub first_row: usize,
    /// That of the first class.
    pub first_bias: usize,
}

/// Some windows, each in one lane of 16 bits.
struct Group {
    first_patterns: Block,
    /// The cells that any of them holds, and what a digit 1 there adds to each pattern.
    cells: Vec<u32>,
    powers: Vec<Block>,
}

impl Group {
    fn new(windows: &[Window], cells: usize) -> Group {
        let mut first_patterns = Block::ZERO;
        let mut powers = BTreeMap::new();
        for (lane, window) in windows.iter().enumerate() {
            cast_slice_mut(&mut first_patterns.0)[lane] = window.first_pattern;
            for (&cell, place) in window
                .cells
                .iter()
                .zip(0..)
                .filter(|&(&cell, _)| usize::from(cell) < cells)
            {
                let powers = powers.entry(u32::from(cell)).or_insert(Block::ZERO);
                cast_slice_mut(&mut powers.0)[lane] = DIGITS.pow(place) as u16;
            }
        }
        let (cells, powers) = powers.into_iter().unzip();
        Group {
            first_patterns,
            cells,
            powers,
        }
    }
}

/// Finds the pattern of each window of each layer.
struct Patterns<'a> {
    out: &'a mut [Block],
    groups: &'a [Group],
    digits: &'a [u8],
    cells: usize,
}

impl WithSimd for Patterns<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let mut out = self.out.iter_mut();
        for digits in self.digits.chunks_exact(self.cells) {
            for (group, out) in self.groups.iter().zip(&mut out) {
                let mut patterns = group.first_patterns;
                let sums: &mut [S::u16s] = cast_slice_mut(&mut patterns.0);
                for (&cell, powers) in group.cells.iter().zip(&group.powers) {
                    let digit = simd.splat_u16s(digits[cell as usize].into());
                    for (sum, &power) in sums.iter_mut().zip(cast_slice::<_, S::u16s>(&powers.0)) {
                        *sum = simd.add_u16s(*sum, simd.mul_u16s(power, digit));
                    }
                }
                *out = patterns;
            }
        }
    }
}

/// Where a plane's layer begins among the digits, and its digit. That is 0 for a plane of no layer.
type Mark = (usize, u8);

pub struct Reader {
    pub windows: Arc<Windows>,
    groups: Vec<Group>,
    layers: usize,
    cells: usize,
    movers: usize,
    names_cells: bool,
    marks: Vec<Mark>,
    /// The same for the position after a turn, with the cell that each of its cells was before.
    later_marks: Vec<Mark>,
    earlier_cells: Vec<usize>,
    /// For each layer, the digit of each cell.
    digits: Vec<u8>,
    later_digits: Vec<u8>,
}

impl Reader {
    pub fn new(part: Cells) -> Reader {
        let Cells { view, board, .. } = part;
        let cells = board.cells();
        let mut marks = vec![(0, 0); board.planes];
        for (layer, planes) in view.layers.iter().enumerate() {
            planes
                .iter()
                .zip(1..)
                .for_each(|(&plane, digit)| marks[plane] = (layer * cells, digit));
        }
        let digits = vec![0; view.layers.len() * cells];
        Reader {
            windows: part.windows.clone(),
            groups: part
                .windows
                .list
                .chunks(GROUP)
                .map(|windows| Group::new(windows, cells))
                .collect(),
            layers: view.layers.len(),
            cells,
            movers: part.movers(),
            names_cells: view.names_cells,
            later_marks: view
                .earlier_planes
                .iter()
                .map(|&plane| marks[plane])
                .collect(),
            marks,
            earlier_cells: (0..cells)
                .map(|cell| view.turning.cell(cell, board))
                .collect(),
            later_digits: digits.clone(),
            digits,
        }
    }

    /// The room that a position's patterns take.
    pub fn pattern_blocks(&self) -> usize {
        self.layers * self.groups.len()
    }

    /// Writes the position's patterns.
    #[inline(always)]
    pub fn read<G: Game>(
        &mut self,
        game: &G,
        position: &G::Position,
        level: Level,
        patterns: &mut [Block],
    ) -> Stage {
        let filled = write_digits(game, position, &self.marks, &mut self.digits, |cell| cell);
        level.kernel(Patterns {
            out: patterns,
            groups: &self.groups,
            digits: &self.digits,
            cells: self.cells,
        });
        let phase = game.phase(position);
        let mover = game.mover(position) as usize;
        let fill = (filled * FILLS / (self.cells + 1)).min(FILLS - 1);
        let tables = phase * self.movers + mover.min(self.movers - 1);
        Stage {
            first_row: tables * self.layers * self.windows.row_count(),
            first_bias: ((2 * phase + mover) * FILLS + fill) * self.windows.class_count,
        }
    }

    /// Appends the rows of each window of each layer, counted from the layer's first.
    #[inline(always)]
    pub fn list_rows(&self, patterns: &[Block], rows: &mut Vec<Rows>) {
        for layer in 0..self.layers {
            let patterns: &[u16] = cast_slice(&patterns[layer * self.groups.len()..]);
            rows.extend(
                patterns[..self.windows.list.len()]
                    .iter()
                    .map(|&pattern| self.windows.rows[usize::from(pattern)]),
            );
        }
    }

    /// Calls `touch(turn, role, cell)` for each cell of each turn.
    #[inline(always)]
    pub fn turn_cells<G: Game>(
        &mut self,
        game: &G,
        position: &G::Position,
        turns: &[G::Turn],
        mut touch: impl FnMut(usize, usize, usize),
    ) {
        if !self.names_cells {
            write_digits(game, position, &self.marks, &mut self.digits, |cell| cell);
        }
        for (number, &turn) in turns.iter().enumerate() {
            if self.names_cells {
                let TurnCells { from, to, victim } =
                    game.turn_cells(position, turn).unwrap_or_default();
                for (role, cell) in [(FROM, from), (TO, to), (VICTIM, victim)] {
                    if let Some(cell) = cell {
                        touch(number, role, cell);
                    }
                }
            } else {
                let later = game.play(position, turn);
                write_digits(
                    game,
                    &later,
                    &self.later_marks,
                    &mut self.later_digits,
                    |cell| self.earlier_cells[cell],
                );
                self.changes(|role, cell| touch(number, role, cell));
            }
        }
    }

    /// Calls `touch(role, cell)` once for each cell in which the later digits differ.
    #[inline(always)]
    fn changes(&self, mut touch: impl FnMut(usize, usize)) {
        for first in (0..self.cells).step_by(u64::BITS as usize) {
            let count = (self.cells - first).min(u64::BITS as usize);
            let mut changed = 0;
            for start in (first..self.digits.len()).step_by(self.cells) {
                let pairs = self.digits[start..][..count]
                    .iter()
                    .zip(&self.later_digits[start..][..count]);
                for (bit, (before, after)) in pairs.enumerate() {
                    changed |= u64::from(before != after) << bit;
                }
            }
            for cell in Bits(changed).map(|bit| first + bit) {
                let is_empty = |digits: &[u8]| {
                    (0..self.layers).all(|layer| digits[layer * self.cells + cell] == 0)
                };
                let role = match (is_empty(&self.digits), is_empty(&self.later_digits)) {
                    (true, _) => TO,
                    (_, true) => FROM,
                    _ => VICTIM,
                };
                touch(role, cell);
            }
        }
    }
}

/// Gives the number of marks that count.
#[inline(always)]
fn write_digits<G: Game>(
    game: &G,
    position: &G::Position,
    marks: &[Mark],
    digits: &mut [u8],
    place: impl Fn(usize) -> usize,
) -> usize {
    digits.fill(0);
    let mut filled = 0;
    game.cells(
        position,
        #[inline(always)]
        |plane, cell| {
            let (first, digit) = marks[plane];
            if digit != 0 {
                digits[first + place(cell)] = digit;
                filled += 1;
            }
        },
    );
    filled
}
