//! What a game may say about how it is shown.

use serde::Serialize;

use super::Side;

/// How the page in a browser draws a game's board, and what it says about the rules.
///
/// ```
/// # use nutcracker_engine::game::{Look, Side};
/// let hex = Look::hexagons()
///     .with_goal_edges(Side::White)
///     .with_rule("Join your two edges of the board with a chain of your stones.");
/// ```
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Look {
    grid: Grid,
    /// 0 for White, and 1 for Black.
    joins_rows: Option<usize>,
    about: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Grid {
    Squares,
    Points,
    Hexagons,
}

impl Look {
    /// Square cells, as in chess.
    pub fn squares() -> Look {
        Look::of(Grid::Squares)
    }

    /// Pieces stand where lines cross, as in Go.
    pub fn points() -> Look {
        Look::of(Grid::Points)
    }

    /// Each row lies half a cell to the right of the one below it. So a cell touches two in the
    /// next row: that of its own column, and that of the column before.
    pub fn hexagons() -> Look {
        Look::of(Grid::Hexagons)
    }

    fn of(grid: Grid) -> Look {
        Look {
            grid,
            joins_rows: None,
            about: Vec::new(),
        }
    }

    /// Colours the edges of a board of hexagons: the bottom and the top for this side, and the left
    /// and the right for the other.
    pub fn with_goal_edges(mut self, joins_rows: Side) -> Look {
        self.joins_rows = Some(joins_rows as usize);
        self
    }

    /// Adds a paragraph of plain text to the rules. The first is also shown when a game begins.
    pub fn with_rule(mut self, paragraph: impl Into<String>) -> Look {
        self.about.push(paragraph.into());
        self
    }

    #[doc(hidden)]
    pub fn has_hexagons(&self) -> bool {
        self.grid == Grid::Hexagons
    }
}
