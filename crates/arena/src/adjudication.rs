//! Ending a game on whose result both players have long agreed.

use nutcracker_engine::game::{Ending, Game, History, Outcome};
use nutcracker_engine::players::Analysis;

pub const REASON: &str = "adjudicated";
/// The turns in a row, of both players together, that must have the same verdict.
const TURNS_FOR_A_WIN: u32 = 4;
const TURNS_FOR_A_DRAW: u32 = 8;
const WON_VALUE: f32 = 0.9;
const DRAWN_CHANCE: f32 = 0.9;
/// A player without chances also calls an open game even. So its value counts only once nothing has happened for a while.
const EVEN_VALUE: f32 = 0.05;
const LEAST_QUIET_TURNS: u32 = 10;

#[derive(Default)]
pub struct Agreement {
    verdict: Option<Outcome>,
    turns: u32,
}

impl Agreement {
    /// Takes the analysis of the player to move.
    pub fn hear<G: Game>(&mut self, history: &History<G>, analysis: &Analysis<G::Turn>) {
        let verdict = verdict(history, analysis);
        self.turns = if verdict == self.verdict { self.turns + 1 } else { 1 };
        self.verdict = verdict;
    }

    pub fn ending(&self) -> Option<Ending> {
        let outcome = self.verdict?;
        let needed = if outcome == Outcome::Draw { TURNS_FOR_A_DRAW } else { TURNS_FOR_A_WIN };
        (self.turns >= needed).then_some(Ending { outcome, reason: REASON })
    }
}

fn verdict<G: Game>(history: &History<G>, analysis: &Analysis<G::Turn>) -> Option<Outcome> {
    let value = analysis.known_value()?;
    if value.abs() >= WON_VALUE {
        return Some(Outcome::won_by(if value > 0.0 { history.mover() } else { history.mover().other() }));
    }
    let is_drawn = match analysis.known_chances() {
        Some([_, draw, _]) => draw >= DRAWN_CHANCE,
        None => value.abs() <= EVEN_VALUE && history.game().quiet_turns(history.position()) >= LEAST_QUIET_TURNS,
    };
    is_drawn.then_some(Outcome::Draw)
}
