//! Which features of another board are most like those of this one.

use nutcracker_engine::game::{FeatureGroup, Game};

use super::patterns::{Patterns, Windows};
use crate::nutcrackers::Nutcrackers;
use crate::nutcrackers::cell::Cell;

type Indices = Vec<Option<usize>>;

impl Nutcrackers {
    /// `None` for a group that does not depend on the board.
    pub(crate) fn indices_like(
        &self,
        other: &Nutcrackers,
        group: &FeatureGroup,
    ) -> Option<Indices> {
        let own = Patterns::of(self);
        let old = Patterns::of(other);
        // The windows of one shape have a table for placement, and then one for movement.
        let windows = |own: &Windows, old: &Windows, first: usize| {
            repeated(&own.indices_like(old), 2 * own.size, old.size, first)
        };
        let board = self.board();
        let like_cell = |cell: usize| board.like_cell(cell, other.board());
        Some(match group.name.as_str() {
            "lines" => [
                windows(&own.rows, &old.rows, 0),
                windows(&own.columns, &old.columns, 2 * old.rows.size),
            ]
            .concat(),
            "wide_patches" => windows(&own.wide_patches, &old.wide_patches, 0),
            "tall_patches" => windows(&own.tall_patches, &old.tall_patches, 0),
            "cells" | "gaps" | "movers" | "specials" => {
                let mut indices = vec![None; own.cell_indices];
                for cell in self.cells.cells() {
                    let [column, row] = other.board().point(like_cell(self.cell_index(cell)));
                    indices[own.cell(0, cell)] = Some(old.cell(0, Cell::at(8 * row + column)));
                }
                repeated(&indices, group.size, old.cell_indices, 0)
            }
            "arrivals" | "victims" => {
                let indices: Indices = (0..board.cells())
                    .map(|cell| Some(like_cell(cell)))
                    .collect();
                repeated(&indices, group.size, other.board().cells(), 0)
            }
            _ => return None,
        })
    }
}

/// The indices of one table for each of several, up to `size` in all. The old tables have
/// `old_size` each, from `first` on.
fn repeated(indices: &[Option<usize>], size: usize, old_size: usize, first: usize) -> Indices {
    (0..size)
        .map(|index| {
            Some(first + index / indices.len() * old_size + indices[index % indices.len()]?)
        })
        .collect()
}
