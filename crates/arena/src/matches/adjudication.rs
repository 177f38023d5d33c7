//! Ending a game on whose result both players have long agreed.
//!
//! That gives the result of playing on only if each player gets what it expects. A weak one often
//! fails to win a won game, or to hold a drawn one, so only a sound search may claim either. Any
//! player may admit that it is lost.

use nutcracker_engine::game::{Ending, Game, History, Outcome};
use nutcracker_engine::players::{Analysis, Level};

use crate::players::{Entrant, Kind};

pub const REASON: &str = "adjudicated";
/// The turns in a row, of both players together, that must have the same verdict.
const TURNS_FOR_A_WIN: u32 = 4;
const TURNS_FOR_A_DRAW: u32 = 8;
const WON_VALUE: f32 = 0.9;
const DRAWN_CHANCE: f32 = 0.9;
/// A shorter search overlooks too much.
const LEAST_SIMULATIONS: u64 = 16;

/// Why this player's games are played to their end, if they are.
pub fn objection_to(entrant: &Entrant) -> Option<&'static str> {
    if entrant.level.is_some_and(Level::has_own_limit) {
        return Some("a level below 5 does not always play the best turn that it sees");
    }
    matches!(entrant.kind, Kind::Perfect(_))
        .then_some("`perfect` judges a game as if its opponent never erred")
}

#[derive(Default)]
pub struct Agreement {
    verdict: Option<Outcome>,
    turns: u32,
}

impl Agreement {
    /// Takes the analysis of the player to move.
    pub fn add<G: Game>(&mut self, history: &History<G>, analysis: &Analysis<G::Turn>) {
        let verdict = verdict(history, analysis);
        self.turns = if verdict == self.verdict {
            self.turns + 1
        } else {
            1
        };
        self.verdict = verdict;
    }

    pub fn ending(&self) -> Option<Ending> {
        let outcome = self.verdict?;
        let needed = if outcome == Outcome::Draw {
            TURNS_FOR_A_DRAW
        } else {
            TURNS_FOR_A_WIN
        };
        (self.turns >= needed).then_some(Ending {
            outcome,
            reason: REASON,
        })
    }
}

fn verdict<G: Game>(history: &History<G>, analysis: &Analysis<G::Turn>) -> Option<Outcome> {
    let value = analysis.known_value()?;
    if value <= -WON_VALUE {
        return Some(Outcome::won_by(history.mover().other()));
    }
    // A score without chances says who is ahead, and not whether that is enough.
    let chances = analysis.known_chances();
    let is_sound =
        analysis.proven.is_some() || chances.is_some() && analysis.simulations >= LEAST_SIMULATIONS;
    if !is_sound {
        return None;
    }
    if value >= WON_VALUE {
        return Some(Outcome::won_by(history.mover()));
    }
    chances
        .is_some_and(|[_, draw, _]| draw >= DRAWN_CHANCE)
        .then_some(Outcome::Draw)
}
