//! Every position that can come up, and the turns between them.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use nohash_hasher::IntMap;
use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use nutcracker_engine::simd::Level;
use rayon::prelude::*;

use super::Solver;
use super::positions::Positions;

/// The numbers 0, 1 and 2 stand for all games that are over: lost, drawn and won for the player to
/// move.
pub const ENDINGS: usize = 3;
/// Marks a turn that starts the count of quiet turns again, or ends the game.
pub const RESETS: u32 = 1 << 31;
/// Each has a lock, and grows by itself.
pub const SHARDS: usize = 1024;
/// The positions of one job, and the jobs of each thread between two looks at the memory.
const JOB_POSITIONS: usize = 256;
const JOBS_IN_A_ROW: usize = 32;

/// The most that any stage of solving takes, with so many positions waiting to be explored.
pub fn bytes<G: Game>(positions: f64, turns: f64, waiting: f64) -> f64 {
    // A table that has just grown has 39 for each position, and the retrograde analysis takes the
    // rest.
    76.0 * positions + 8.0 * turns + (2 * size_of::<(u32, G::Position)>()) as f64 * waiting
}

/// The number of each position, by its key. A key is well mixed already, and is not hashed again.
pub type Numbers = IntMap<u64, u32>;

/// A hash table goes by the highest and the lowest bits, so these are others.
pub fn shard(key: u64) -> usize {
    (key >> 40) as usize % SHARDS
}

/// The turns of some positions.
pub struct Turns {
    /// Each position's number, and how many turns it has.
    pub parents: Vec<(u32, u32)>,
    /// For each turn the number that it leads to, with [`RESETS`].
    pub children: Vec<u32>,
}

pub struct Found {
    pub numbers: Vec<Numbers>,
    pub turns: Vec<Turns>,
    /// One more than the highest number.
    pub count: usize,
}

type Waiting<G> = Vec<(u32, <G as Game>::Position)>;

struct Explorer<'a, G: Game> {
    positions: &'a Positions<'a, G>,
    numbers: Vec<Mutex<Numbers>>,
    count: AtomicU32,
}

/// Gives `None` if the memory runs out.
pub fn explore<G: Game>(
    positions: &Positions<G>,
    root: &G::Position,
    expected: usize,
    solver: &Solver,
) -> Result<Option<Found>> {
    let numbers = (0..SHARDS).map(|_| Mutex::default()).collect();
    let explorer = Explorer {
        positions,
        numbers,
        count: AtomicU32::new(ENDINGS as u32),
    };
    let mut waiting = Vec::new();
    explorer.number(&positions.plain(root), &mut waiting);
    let mut turns = Vec::new();
    let mut turn_count = 0;
    let mut done = 0;
    while !waiting.is_empty() {
        let count = explorer.count.load(Ordering::Relaxed) as usize;
        solver.progress("listed", done, expected.max(count))?;
        let free_bytes = solver.bytes() as f64
            - bytes::<G>(count as f64, turn_count as f64, waiting.len() as f64);
        // Even if every turn of the batch leads to a new position, the memory must do.
        let branching = positions.game.most_turns() as f64;
        let affordable = (free_bytes / bytes::<G>(branching, branching, branching))
            .min(f64::from(RESETS - count as u32) / branching);
        if affordable < 1.0 {
            return Ok(None);
        }
        let taken = waiting
            .len()
            .min(affordable as usize)
            .min(rayon::current_num_threads() * JOBS_IN_A_ROW * JOB_POSITIONS);
        let batch = waiting.split_off(waiting.len() - taken);
        let jobs = batch.par_chunks(JOB_POSITIONS).with_max_len(1);
        let expanded: Vec<_> = jobs.map(|job| explorer.expand(job)).collect();
        for (listed, new) in expanded {
            turn_count += listed.children.len();
            turns.push(listed);
            waiting.extend(new);
        }
        done += taken;
    }
    let numbers = explorer
        .numbers
        .into_iter()
        .map(|shard| shard.into_inner().unwrap_or_else(PoisonError::into_inner));
    Ok(Some(Found {
        numbers: numbers.collect(),
        turns,
        count: explorer.count.into_inner() as usize,
    }))
}

impl<G: Game> Explorer<'_, G> {
    /// Of a plain position, which joins `new` if it has none yet.
    #[inline(always)]
    fn number(&self, position: &G::Position, new: &mut Waiting<G>) -> u32 {
        if let Some(sign) = self.positions.result(position) {
            return (sign + 1) as u32 | RESETS;
        }
        let key = self.positions.key(position);
        let mut numbers = self.numbers[shard(key)]
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        *numbers.entry(key).or_insert_with(|| {
            let number = self.count.fetch_add(1, Ordering::Relaxed);
            new.push((number, *position));
            number
        })
    }

    fn expand(&self, job: &[(u32, G::Position)]) -> (Turns, Waiting<G>) {
        let game = self.positions.game;
        let mut listed = Turns {
            parents: Vec::with_capacity(job.len()),
            children: Vec::new(),
        };
        let mut new = Vec::new();
        let mut turns = Vec::new();
        Level::chosen().narrow().run(
            #[inline(always)]
            || {
                for (number, position) in job {
                    turns.clear();
                    game.turns(position, &mut turns);
                    listed.parents.push((*number, turns.len() as u32));
                    for &turn in &turns {
                        let next = game.play(position, turn);
                        let resets = if game.quiet_turns(&next) == 0 {
                            RESETS
                        } else {
                            0
                        };
                        listed
                            .children
                            .push(self.number(&self.positions.plain(&next), &mut new) | resets);
                    }
                }
            },
        );
        listed.children.shrink_to_fit();
        (listed, new)
    }
}
