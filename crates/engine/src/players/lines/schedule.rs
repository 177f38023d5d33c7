//! How one limit is shared among the searches of single turns.
//!
//! In a pass, sequential halving picks the finalists with half of the pass's share, and those share
//! the other half equally. A long limit has several passes, each four times as long as the last, so
//! that a search which is stopped early has looked at every turn.

use std::time::Duration;

use crate::game::Side;
use crate::players::Limit;
use crate::{Stop, limits};

/// How many times as long as the one before a pass is. For a tree search, that is two steps of
/// depth.
const GROWTH: u64 = 4;
const DEPTH_STEP: u32 = 2;
/// The first pass is at least so long, if the limit is.
const FIRST_SIMULATIONS: u64 = 4096;
const FIRST_MILLISECONDS: u64 = 20;

/// The best turns so far each get a search.
pub struct Round {
    /// How many turns are still in the race.
    pub field: usize,
    /// The part of the whole limit that each of them gets.
    share: f64,
    depth: Option<u32>,
}

/// What is left of a limit. A search that overruns its time leaves less for the others, so all have
/// one deadline.
pub struct Budget {
    simulations: Option<u64>,
    deadline: Stop,
    /// The shares of the searches that are still to come.
    shares: f64,
}

/// The rounds that narrow so many turns down to the finalists, and the budget for them.
pub fn schedule(
    limit: Limit,
    mover: Side,
    turns: usize,
    finalists: usize,
    stop: &Stop,
) -> (Vec<Round>, Budget) {
    let limit = limit.or(Limit::simulations(limits::SIMULATIONS));
    let time = limit.budget(mover);
    let mut fields = vec![turns];
    while let Some(&field) = fields.last().filter(|&&field| field > finalists) {
        fields.push(field.div_ceil(2).max(finalists));
    }
    let heats = fields.len() - 1;

    let mut rounds = Vec::new();
    let mut shared_out = 0.0;
    for passes_to_come in (0..=early_passes(limit, time)).rev() {
        let pass_end = (GROWTH as f64).powi(-(passes_to_come as i32));
        let pass_share = pass_end - shared_out;
        shared_out = pass_end;
        // The turn itself is one step.
        let depth = limit
            .depth
            .map(|depth| depth.saturating_sub(1 + DEPTH_STEP * passes_to_come).max(1));
        for (number, &field) in fields.iter().enumerate() {
            let round_share = match heats {
                0 => pass_share,
                _ if number < heats => pass_share / (2 * heats) as f64,
                _ => pass_share / 2.0,
            };
            rounds.push(Round {
                field,
                share: round_share / field as f64,
                depth,
            });
        }
    }
    (
        rounds,
        Budget {
            simulations: limit.simulations,
            deadline: stop.inner(time),
            shares: 1.0,
        },
    )
}

/// The passes before the last one.
fn early_passes(limit: Limit, time: Option<Duration>) -> u32 {
    let fitting = |whole: u64, first: u64| (whole / first).max(1).ilog(GROWTH);
    let by_simulations = limit
        .simulations
        .map(|simulations| fitting(simulations, FIRST_SIMULATIONS));
    let by_time = time.map(|time| fitting(time.as_millis() as u64, FIRST_MILLISECONDS));
    let by_depth = limit
        .depth
        .map(|depth| depth.saturating_sub(2) / DEPTH_STEP);
    [by_simulations, by_time, by_depth]
        .into_iter()
        .flatten()
        .min()
        .unwrap_or(0)
}

impl Budget {
    /// The limit of the next search of a round. What is not spent of it goes to the later ones.
    pub fn offer(&mut self, round: &Round) -> Limit {
        let part = round.share / self.shares.max(round.share);
        self.shares -= round.share;
        Limit {
            simulations: self
                .simulations
                .map(|left| (left as f64 * part).round() as u64),
            time: self.deadline.time_left().map(|left| left.mul_f64(part)),
            depth: round.depth,
            clocks: None,
        }
    }

    /// Counts a search that was made with this limit.
    pub fn spend(&mut self, limit: Limit) {
        self.simulations = self
            .simulations
            .map(|left| left.saturating_sub(limit.simulations.unwrap_or(0)));
    }

    /// Whether the time is up, or the search is stopped.
    pub fn is_over(&self) -> bool {
        self.deadline.is_requested()
    }
}
