//! Divides one limit among the searches of single turns.
//!
//! In a pass, sequential halving uses half of the pass's budget to pick the finalists, which then
//! share the other half equally. A long limit has several passes, each four times as long as the
//! last, so that a search that is stopped early has still looked at every turn.

use std::time::Duration;

use crate::game::Side;
use crate::players::Limit;
use crate::{Stop, limits};

/// Each pass is this many times as long as the previous one.
const GROWTH: u64 = 4;
/// The same growth, in steps of depth.
const DEPTH_STEP: u32 = 2;
/// The least length of the first pass, unless the whole limit is shorter.
const FIRST_SIMULATIONS: u64 = 4096;
const FIRST_MILLISECONDS: u64 = 20;

/// One round, in which each of the best turns so far gets a search.
pub struct Round {
    /// How many turns are still in the race.
    pub contenders: usize,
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
    let mut round_sizes = vec![turns];
    while let Some(&contenders) = round_sizes
        .last()
        .filter(|&&contenders| contenders > finalists)
    {
        round_sizes.push(contenders.div_ceil(2).max(finalists));
    }
    let halvings = round_sizes.len() - 1;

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
        for (number, &contenders) in round_sizes.iter().enumerate() {
            let round_share = if halvings == 0 {
                pass_share
            } else if number < halvings {
                pass_share / (2 * halvings) as f64
            } else {
                pass_share / 2.0
            };
            rounds.push(Round {
                contenders,
                share: round_share / contenders as f64,
                depth,
            });
        }
    }
    let budget = Budget {
        simulations: limit.simulations,
        deadline: stop.inner(time),
        shares: 1.0,
    };
    (rounds, budget)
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
    pub fn next_limit(&mut self, round: &Round) -> Limit {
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
