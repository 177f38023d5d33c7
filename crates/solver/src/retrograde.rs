//! From the endings backwards: a position is won once one turn leads to a lost one, and lost once
//! all lead to won ones.
//!
//! A limit on quiet turns needs no position for each count. As in chess tablebases, each has its
//! distance to the next turn that resets the count, and its result stands for as long as that
//! distance is within the limit.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI16, AtomicU32, AtomicUsize};

use nutcracker_engine::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Solver;
use super::explore::{ENDINGS, RESETS, Turns};

const JOB_POSITIONS: usize = 4096;

/// In turns: above 0 for a win of the player to move, below for a loss, and 0 for a draw.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Distance {
    /// To the end of the game, if there were no limit on quiet turns.
    pub to_end: i16,
    /// To a turn that resets their count, and keeps the result.
    pub to_reset: i16,
}

/// The turns that lead to each position.
struct Predecessors {
    /// Where each position's part of `parents` begins.
    starts: Vec<AtomicUsize>,
    /// With [`RESETS`].
    parents: Vec<AtomicU32>,
    /// How many turns each position has.
    turns: Vec<u32>,
}

/// By the positions' numbers.
pub fn distances(
    turns: Vec<Turns>,
    count: usize,
    quiet_limit: Option<u32>,
    solver: &Solver,
) -> Result<Vec<Distance>> {
    solver.progress("linked", 0, count)?;
    let graph = Predecessors::of(turns, count);
    let endings = [-1, 0, 1];
    let to_end = graph.propagate(&endings, None, solver)?;
    let mut to_reset = to_end.clone();
    // A result that the limit turns into a draw changes those that rest on it, so this goes on
    // until none changes.
    while quiet_limit.is_some() {
        to_reset[..ENDINGS].copy_from_slice(&endings);
        let next = graph.propagate(&to_reset, quiet_limit, solver)?;
        let is_stable = next
            .iter()
            .zip(&to_reset)
            .skip(ENDINGS)
            .all(|(new, old)| new.signum() == old.signum());
        to_reset = next;
        if is_stable {
            break;
        }
    }
    Ok(to_end
        .into_iter()
        .zip(to_reset)
        .map(|(to_end, to_reset)| Distance { to_end, to_reset })
        .collect())
}

impl Predecessors {
    fn of(listed: Vec<Turns>, count: usize) -> Predecessors {
        let mut turns = vec![0; count];
        listed
            .iter()
            .flat_map(|part| &part.parents)
            .for_each(|&(parent, own)| turns[parent as usize] = own);
        let mut starts: Vec<AtomicUsize> = (0..=count).map(|_| 0.into()).collect();
        listed.par_iter().for_each(|part| {
            for child in &part.children {
                starts[(child & !RESETS) as usize].fetch_add(1, Relaxed);
            }
        });
        // Each holds its part's end for now, and counts down to its start as the part is filled.
        let mut total = 0;
        for end in &mut starts {
            total += *end.get_mut();
            *end.get_mut() = total;
        }
        let parents: Vec<AtomicU32> = (0..total).map(|_| 0.into()).collect();
        listed.into_par_iter().for_each(|part| {
            let owners = part
                .parents
                .iter()
                .flat_map(|&(parent, own)| std::iter::repeat_n(parent, own as usize));
            for (parent, child) in owners.zip(&part.children) {
                let place = starts[(child & !RESETS) as usize].fetch_sub(1, Relaxed) - 1;
                parents[place].store(parent | child & RESETS, Relaxed);
            }
        });
        Predecessors {
            starts,
            parents,
            turns,
        }
    }

    /// Each position's distance to a resetting turn into one of the first positions, whose signs
    /// are `known`. With a limit, only quiet turns lead up to that one.
    fn propagate(
        &self,
        known: &[i16],
        quiet_limit: Option<u32>,
        solver: &Solver,
    ) -> Result<Vec<i16>> {
        let count = self.turns.len();
        let distances: Vec<AtomicI16> = (0..count).map(|_| 0.into()).collect();
        let open_turns: Vec<AtomicU32> = self.turns.iter().map(|&turns| turns.into()).collect();
        let mut level = vec![Vec::from_iter(
            (0..known.len() as u32).filter(|&number| known[number as usize] != 0),
        )];
        let mut done = 0;
        for distance in 1..=quiet_limit.unwrap_or(u32::MAX) {
            let jobs = Vec::from_iter(level.iter().flat_map(|part| part.chunks(JOB_POSITIONS)));
            if jobs.is_empty() {
                break;
            }
            ensure!(
                distance <= i16::MAX as u32,
                "this game cannot be solved, as a win takes over {} turns",
                i16::MAX
            );
            let is_first = distance == 1;
            let step = |job: &[u32]| {
                let mut decided = Vec::new();
                for &child in job {
                    let child = child as usize;
                    let is_lost = 0 > if is_first {
                        known[child]
                    } else {
                        distances[child].load(Relaxed)
                    };
                    let turns = &self.parents
                        [self.starts[child].load(Relaxed)..self.starts[child + 1].load(Relaxed)];
                    let counts =
                        |turn: &u32| quiet_limit.is_none() || (turn & RESETS != 0) == is_first;
                    for parent in turns
                        .iter()
                        .map(|turn| turn.load(Relaxed))
                        .filter(counts)
                        .map(|turn| turn & !RESETS)
                    {
                        let own = &distances[parent as usize];
                        if own.load(Relaxed) == 0
                            && (is_lost || open_turns[parent as usize].fetch_sub(1, Relaxed) == 1)
                        {
                            let signed = if is_lost {
                                distance as i16
                            } else {
                                -(distance as i16)
                            };
                            decided.extend((own.swap(signed, Relaxed) == 0).then_some(parent));
                        }
                    }
                }
                decided
            };
            level = jobs.into_par_iter().with_max_len(1).map(step).collect();
            done += level.iter().map(Vec::len).sum::<usize>();
            solver.progress(
                if quiet_limit.is_some() {
                    "checked against the quiet limit"
                } else {
                    "decided"
                },
                done,
                count,
            )?;
        }
        Ok(distances.into_iter().map(AtomicI16::into_inner).collect())
    }
}
