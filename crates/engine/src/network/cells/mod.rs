//! The cells' part of the sparse network: a small accumulator for each cell, fed by tables that all
//! places share.
//!
//! It is a convolution whose filters are look-up tables, like the first layer of Rapfi (arXiv
//! 2503.13178).

mod evaluator;
pub mod kernels;
mod reader;
mod sources;
mod windows;

use std::sync::{Arc, OnceLock};

pub(super) use evaluator::CellEvaluator;
pub use reader::{Reader, Stage};
use serde::{Deserialize, Serialize};
pub(super) use sources::{bias_sources, class_sources, window_sources};
pub use windows::{Rows, WINDOW, Windows};

use crate::game::{Board, BoardView};

/// What a cell can be to a turn: left, entered, or changed in another way.
pub const ROLES: usize = 3;
/// The steps from an empty board to a full one that have biases of their own.
const FILLS: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CellShape {
    pub width: usize,
    pub diagonals: bool,
    #[serde(flatten)]
    pub view: BoardView,
    /// Follows from the rest and the board.
    #[serde(skip)]
    windows: OnceLock<Arc<Windows>>,
}

impl PartialEq for CellShape {
    fn eq(&self, other: &CellShape) -> bool {
        (self.width, self.diagonals, &self.view) == (other.width, other.diagonals, &other.view)
    }
}

impl CellShape {
    pub fn new(width: usize, diagonals: bool, view: BoardView) -> CellShape {
        CellShape {
            width,
            diagonals,
            view,
            windows: OnceLock::new(),
        }
    }

    pub(super) fn on(&self, board: Board, phases: usize) -> Cells<'_> {
        let windows = self
            .windows
            .get_or_init(|| Arc::new(Windows::new(board, &self.view.symmetries, self.diagonals)));
        Cells {
            width: self.width,
            view: &self.view,
            windows,
            board,
            phases,
        }
    }
}

/// The cells' part on its board.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub width: usize,
    pub view: &'a BoardView,
    pub windows: &'a Arc<Windows>,
    pub board: Board,
    phases: usize,
}

impl Cells<'_> {
    /// How many of the two movers have tables of their own.
    fn movers(&self) -> usize {
        1 + usize::from(self.view.is_by_colour())
    }

    /// The tables hold a set of blocks for each phase, mover and layer. A block has a row for each
    /// cell of a window.
    pub fn window_rows(&self) -> usize {
        (self.phases * self.movers() * self.view.layers.len() * self.windows.row_count())
            .max(WINDOW)
    }

    /// There is a bias for each phase, mover, fill and class.
    pub fn bias_rows(&self) -> usize {
        self.phases * 2 * FILLS * self.windows.class_count
    }

    /// A bound on the rows that are added up for one cell, beside its bias.
    pub fn most_rows(&self) -> usize {
        (self.view.layers.len() * self.windows.places.most()).max(1)
    }

    /// A bound on the cells of one turn.
    pub fn most_touched(&self) -> usize {
        if self.view.names_cells {
            ROLES
        } else {
            self.board.cells()
        }
    }
}
