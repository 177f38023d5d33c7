//! Variety in the first turns. A trained network is so sure of its opening that a search hardly
//! tries another turn, though many are nearly as good. So some are drawn at random, and each gets a
//! short search of its own.

use rand::seq::IndexedRandom;

use super::prior_of;
use crate::Stop;
use crate::game::{Game, History};
use crate::players::{Analysis, Forfeit, Limit, Player};
use crate::random::Random;

/// Counted over both players.
const TURNS: usize = 8;
const ALTERNATIVES: usize = 6;
/// Flattens the priors so far that turns with next to none are drawn too.
const BLUR: f32 = 6.0;

pub fn is_in<G: Game>(history: &History<G>) -> bool {
    history.turns().len() < TURNS && history.positions()[0] == history.game().start()
}

/// Half of a limit for the position itself, and an equal share of the rest for each turn that is
/// probed.
pub fn split<G: Game>(history: &History<G>, limit: Limit) -> [Limit; 2] {
    [2, 2 * (ALTERNATIVES as u32 + 1)].map(|parts| limit.part(parts, history.mover()))
}

/// Searches the positions after single turns.
pub struct Probe<'a, G: Game> {
    pub player: &'a mut dyn Player<G>,
    pub history: &'a History<G>,
    pub limit: Limit,
    pub stop: &'a Stop,
    /// Of the whole turn, and of a stop.
    pub deadline: Stop,
}

impl<G: Game> Probe<'_, G> {
    /// For the player who makes the turn.
    fn value(&mut self, turn: G::Turn) -> Result<f32, Forfeit> {
        let mut next = self.history.clone();
        next.play(turn);
        match next.ending() {
            Some(ending) => Ok(ending.outcome.sign_for(self.history.mover()) as f32),
            None => Ok(-self
                .player
                .think(
                    &next,
                    self.limit.within(self.deadline.time_left()),
                    self.stop,
                    &mut |_| {},
                )?
                .value),
        }
    }

    /// A drawn turn whose value is within `tolerance` of that of `usual`, or else `usual`.
    pub fn vary(
        &mut self,
        analysis: &Analysis<G::Turn>,
        usual: G::Turn,
        tolerance: f32,
        random: &mut Random,
    ) -> Result<G::Turn, Forfeit> {
        if self.deadline.is_requested() {
            return Ok(usual);
        }
        let least = self.value(usual)? - tolerance;
        let mut untried = self.history.legal_turns();
        for _ in 0..ALTERNATIVES {
            let weight = |&turn: &G::Turn| prior_of(analysis, turn).powf(1.0 / BLUR);
            let Ok(&turn) = untried.choose_weighted(random, weight) else {
                break;
            };
            if turn == usual || self.deadline.is_requested() {
                break;
            }
            // A search that was stopped has no value to go by.
            if self.value(turn)? >= least && !self.stop.is_requested() {
                return Ok(turn);
            }
            untried.retain(|&other| other != turn);
        }
        Ok(usual)
    }
}
