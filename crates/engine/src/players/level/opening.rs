//! Varies the first turns of a game. A trained network is so sure of its opening that a search
//! hardly tries another turn, although many are nearly as good. So some turns are drawn at random,
//! and each is probed with a short search of its own.

use rand::seq::IndexedRandom;

use super::style::prior_of;
use crate::Stop;
use crate::game::{Game, History};
use crate::players::{Analysis, Forfeit, Limit, Player};
use crate::random::Random;

/// The length of the opening, counting both players' turns.
const TURNS: usize = 8;
/// The most turns that are probed in place of the usual one.
const ALTERNATIVES: usize = 6;
/// Flattens the priors so much that turns with a tiny prior are drawn too.
const TEMPERATURE: f32 = 6.0;

pub fn applies<G: Game>(history: &History<G>) -> bool {
    history.turns().len() < TURNS && history.positions()[0] == history.game().start()
}

/// Splits a limit into one for the position itself, which gets half, and one for each probe.
pub fn split<G: Game>(history: &History<G>, limit: Limit) -> [Limit; 2] {
    [2, 2 * (ALTERNATIVES as u32 + 1)].map(|parts| limit.part(parts, history.mover()))
}

/// Searches the positions after single turns.
pub struct Probe<'a, G: Game> {
    pub player: &'a mut dyn Player<G>,
    pub history: &'a History<G>,
    pub limit: Limit,
    pub stop: &'a Stop,
    /// Is requested when the whole turn's time is up, or with `stop`.
    pub deadline: Stop,
}

impl<G: Game> Probe<'_, G> {
    /// The value of `turn` for the player who makes it.
    fn value(&mut self, turn: G::Turn) -> Result<f32, Forfeit> {
        let mut next = self.history.clone();
        next.play(turn);
        if let Some(ending) = next.ending() {
            return Ok(ending.outcome.sign_for(self.history.mover()) as f32);
        }
        let limit = self.limit.within(self.deadline.time_left());
        let reply = self.player.think(&next, limit, self.stop, &mut |_| {})?;
        Ok(self.history.next_mover(turn).convert(reply.value))
    }

    /// A random one of `untried` whose value is within `tolerance` of that of `usual`, or else
    /// `usual`.
    pub fn vary(
        &mut self,
        analysis: &Analysis<G::Turn>,
        mut untried: Vec<G::Turn>,
        usual: G::Turn,
        tolerance: f32,
        random: &mut Random,
    ) -> Result<G::Turn, Forfeit> {
        if self.deadline.is_requested() {
            return Ok(usual);
        }
        let least = self.value(usual)? - tolerance;
        for _ in 0..ALTERNATIVES {
            let weight = |&turn: &G::Turn| prior_of(analysis, turn).powf(1.0 / TEMPERATURE);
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
