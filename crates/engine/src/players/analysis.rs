//! What a player returns: the turn to play, and what it found out about the position.

use super::Proven;
use crate::game::{Game, Mirrors};
use crate::search::Value;

/// A player's choice of turn, with its assessment of the position.
#[derive(Clone, Debug)]
pub struct Analysis<T> {
    /// The turn to play.
    pub best: T,
    /// The position's value for the player to move, from -1 to 1.
    pub value: f32,
    /// The probabilities of a win, a draw and a loss (WDL) for the player to move.
    pub chances: [f32; 3],
    /// The result for the player to move, if it is certain.
    pub proven: Option<Proven>,
    /// The principal variation: the expected line of play, which begins with `best`.
    pub variation: Vec<T>,
    /// The turns that were considered, the best first.
    pub candidates: Vec<Candidate<T>>,
    /// The number of simulations or nodes searched.
    pub simulations: u64,
    /// The length of the longest line searched.
    pub depth: u32,
    /// Whether the player really estimated `value` and `chances`.
    pub insight: Insight,
}

/// The search's statistics for one legal turn. A [`Bot`](super::Bot) that searches takes turns that
/// are mirror images of each other for one, and reports one candidate for them all.
#[derive(Clone, Debug)]
pub struct Candidate<T> {
    /// The turn.
    pub turn: T,
    /// Its probability in the network's policy, if the player has a network.
    pub prior: Option<f32>,
    /// The number of simulations that began with it.
    pub visits: u64,
    /// Its value (Q) for the player who makes it, from -1 to 1, if it was tried.
    pub value: Option<f32>,
    /// Its result for that player, if it is certain.
    pub proven: Option<Proven>,
    /// The line that begins with it, if it had a search of its own.
    pub variation: Vec<T>,
}

/// Which fields of an [`Analysis`] the player has estimated. The others hold placeholders, and are
/// never shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub enum Insight {
    /// Only the turn to play.
    Turn,
    /// The turn and the value.
    Value,
    /// The turn, the value, and the probabilities of a win, a draw and a loss.
    Chances,
}

impl<T: Copy> Analysis<T> {
    /// An analysis that only names the turn to play.
    pub fn of_turn(best: T) -> Analysis<T> {
        Analysis::new(best, Value::default(), Insight::Turn)
    }

    /// An analysis with the turn to play and the position's value, but no search statistics.
    pub fn new(best: T, value: Value, insight: Insight) -> Analysis<T> {
        let score = value.score.clamp(-1.0, 1.0);
        let known_score = (insight >= Insight::Value).then_some(score);
        Analysis {
            best,
            value: score,
            chances: value.wdl(),
            proven: None,
            variation: vec![best],
            candidates: vec![Candidate::new(best, 0, known_score)],
            simulations: 0,
            depth: 0,
            insight,
        }
    }

    /// The same analysis, in which only the best of each set of mirror images is a candidate.
    pub(super) fn without_images<G: Game<Turn = T>>(mut self, game: &G, mirrors: &Mirrors) -> Self {
        mirrors.merge(
            game,
            &mut self.candidates,
            |candidate| candidate.turn,
            |kept, image| {
                kept.visits += image.visits;
                kept.prior = kept.prior.map(|prior| prior + image.prior.unwrap_or(0.0));
            },
        );
        self
    }

    /// [`Analysis::value`], if the player has estimated it.
    pub fn known_value(&self) -> Option<f32> {
        (self.insight >= Insight::Value).then_some(self.value)
    }

    /// [`Analysis::chances`], if the player has estimated them.
    pub fn known_chances(&self) -> Option<[f32; 3]> {
        (self.insight == Insight::Chances).then_some(self.chances)
    }
}

impl<T: PartialEq> Analysis<T> {
    /// The statistics of `turn`, if it was considered.
    pub fn candidate(&self, turn: T) -> Option<&Candidate<T>> {
        self.candidates.iter().find(|known| known.turn == turn)
    }
}

impl<T> Candidate<T> {
    /// A candidate without a prior, a proof or a line.
    pub fn new(turn: T, visits: u64, value: Option<f32>) -> Candidate<T> {
        Candidate {
            turn,
            prior: None,
            visits,
            value,
            proven: None,
            variation: Vec::new(),
        }
    }
}
