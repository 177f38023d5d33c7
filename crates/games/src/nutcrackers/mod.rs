//! Nutcrackers, with the Generals and Ice Fortress modules.
//!
//! The players first place all their pieces, and then move them one cell at a time. A move that
//! makes a run of exactly three captures an enemy piece. The code uses these words:
//!
//! - A *run* is a side's pieces next to each other in a row or column. A *line* is a run of three.
//! - A *turn* is all that a player does at once: a placement or a move, with its capture.
//! - A *move* is a step to a neighbouring cell, or a General's jump over a piece.
//! - A *threat* is a cell where a move would make a line.
//!
//! This file has the types. `rules.rs` generates and plays turns, `game.rs` implements the trait,
//! and `features.rs` lists the inputs of the network.

mod actions;
mod bitboard;
mod cell;
mod explain;
mod features;
mod game;
mod heuristic;
mod modules;
mod notation;
mod page;
mod possible;
mod refusal;
mod rules;
mod settings;
mod step_back;
mod symmetry;

use bitboard::Bitboard;
use cell::Cell;
use nutcracker_engine::Result;
use nutcracker_engine::game::{Game, RuleTable, Side};
pub use refusal::Refusal;
use settings::Settings;

/// One set of rules for Nutcrackers.
#[derive(Clone, Copy, Debug)]
pub struct Nutcrackers {
    settings: Settings,
    /// The cells of the board.
    cells: Bitboard,
}

/// A position of Nutcrackers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// The pieces of the player to move, with their General and Fortress.
    own: Bitboard,
    /// The same for the opponent.
    other: Bitboard,
    /// The Generals of both sides.
    generals: Bitboard,
    /// The Fortresses of both sides.
    fortresses: Bitboard,
    /// The number of turns since the last capture or placement.
    quiet: u16,
    mover: Side,
    /// Whether the placement phase is still going on.
    placing: bool,
    /// The mover's last turn and the opponent's, if they were moves. They are kept only under rules
    /// that restrict stepping back.
    last_moves: [Option<Move>; 2],
}

/// A whole turn of Nutcrackers, its capture included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Turn {
    from: Source,
    to: Cell,
    victim: Option<Cell>,
}

/// Where the piece of a turn comes from: a cell, or the hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Source {
    Board(Cell),
    Piece,
    General,
    Fortress,
}

/// The cell that a piece has left, and the one that it has reached.
type Move = [Cell; 2];

impl Nutcrackers {
    /// One of `base`, `generals`, `fortress`, `full` and `dara`.
    pub fn preset(name: &str) -> Result<Nutcrackers> {
        Nutcrackers::new(Settings::preset(name)?)
    }

    /// The game that a model or a configuration was made for. Keys that the table lacks are taken
    /// from the preset that it names, or else from `base`.
    pub fn from_rules(rules: &RuleTable) -> Result<Nutcrackers> {
        let Ok(preset) = Nutcrackers::preset(rules.preset().unwrap_or("base")) else {
            return Err(settings::other_game_error(rules));
        };
        let mut complete = preset.rules();
        complete.0.extend(rules.0.clone());
        if rules.preset().is_some() {
            complete.0.remove("preset");
        }
        preset.with_rules(&complete)
    }

    fn new(settings: Settings) -> Result<Nutcrackers> {
        settings.check()?;
        Ok(Nutcrackers {
            settings,
            cells: Bitboard::rectangle(settings.columns, settings.rows),
        })
    }

    /// A cell's number as the toolkit counts cells, without the gaps that a bitboard has between
    /// its rows.
    #[inline(always)]
    fn cell_index(&self, cell: Cell) -> usize {
        cell.row() * self.settings.columns as usize + cell.column()
    }
}

/// The rules `base`.
impl Default for Nutcrackers {
    fn default() -> Nutcrackers {
        Nutcrackers::new(Settings::DEFAULT).expect("the default rules are valid")
    }
}

impl Position {
    /// White's pieces and Black's.
    fn by_colour(&self) -> [Bitboard; 2] {
        match self.mover {
            Side::White => [self.own, self.other],
            Side::Black => [self.other, self.own],
        }
    }
}

impl Turn {
    /// The cell that the piece leaves, unless it comes from the hand.
    #[inline(always)]
    fn origin(self) -> Option<Cell> {
        match self.from {
            Source::Board(cell) => Some(cell),
            _ => None,
        }
    }

    /// Whether two turns differ at most in what they capture.
    #[inline(always)]
    fn arrives_like(self, other: Turn) -> bool {
        (self.from, self.to) == (other.from, other.to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partial_table_is_filled_in_and_its_own_fault_is_named() {
        let rules = RuleTable::named("dara").with("columns", 7);
        let game = Nutcrackers::from_rules(&rules).unwrap();
        assert!(game.settings.must_capture && game.settings.columns == 7);
        for (rules, cause) in [
            (RuleTable::default().with("rows", 9), "rules.rows is 9"),
            (RuleTable::named("hex"), "the rules of hex, not"),
        ] {
            let error = Nutcrackers::from_rules(&rules).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
