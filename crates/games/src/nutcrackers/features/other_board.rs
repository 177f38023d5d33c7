//! Matches each feature to the most similar one on a board of another size, so that a new model can
//! start from the weights of an old one.

use nutcracker_engine::game::{FeatureGroup, Game};

use super::patterns::{Patterns, Windows};
use crate::nutcrackers::Nutcrackers;
use crate::nutcrackers::cell::Cell;

/// For each index on this board, the most similar one on the old board.
type Indices = Vec<Option<usize>>;

impl Nutcrackers {
    /// `None` for a group that does not depend on the board.
    pub(crate) fn indices_like(
        &self,
        old_game: &Nutcrackers,
        group: &FeatureGroup,
    ) -> Option<Indices> {
        let (new, old) = (Patterns::of(self), Patterns::of(old_game));
        let (board, old_board) = (self.board(), old_game.board());
        Some(match group.name.as_str() {
            "lines" => {
                let rows = window_indices(&new.rows, &old.rows, 0);
                let columns = window_indices(&new.columns, &old.columns, 2 * old.rows.size);
                [rows, columns].concat()
            }
            "wide_patches" => window_indices(&new.wide_patches, &old.wide_patches, 0),
            "tall_patches" => window_indices(&new.tall_patches, &old.tall_patches, 0),
            "cells" | "gaps" | "movers" | "specials" => {
                let mut table = vec![None; new.cell_indices];
                for cell in self.cells.cells() {
                    let old_cell = board.like_cell(self.cell_index(cell), old_board);
                    let [column, row] = old_board.point(old_cell);
                    table[new.cell(0, cell)] = Some(old.cell(0, Cell::at(8 * row + column)));
                }
                for_all_tables(&table, group.size, old.cell_indices, 0)
            }
            "arrivals" | "victims" => {
                let table: Indices = (0..board.cells())
                    .map(|cell| Some(board.like_cell(cell, old_board)))
                    .collect();
                for_all_tables(&table, group.size, old_board.cells(), 0)
            }
            _ => return None,
        })
    }
}

/// The windows of one shape have a table for placement, and then one for movement.
fn window_indices(new: &Windows, old: &Windows, old_start: usize) -> Indices {
    for_all_tables(&new.indices_like(old), 2 * new.size, old.size, old_start)
}

/// Repeats the matching of one table for the tables that follow it, up to `size` indices in all.
/// The old tables begin at `old_start`, and each has `old_length` indices.
fn for_all_tables(
    table: &[Option<usize>],
    size: usize,
    old_length: usize,
    old_start: usize,
) -> Indices {
    let mut indices = Vec::with_capacity(size);
    for index in 0..size {
        let start = old_start + index / table.len() * old_length;
        indices.push(table[index % table.len()].map(|old_index| start + old_index));
    }
    indices
}
