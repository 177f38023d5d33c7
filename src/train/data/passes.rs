//! The order in which stored positions are learned from.
//!
//! Random draws from the replay buffer would favour the first games, and hardly reach the last. So
//! `training.reuse` passes go through the positions instead, one behind another. The first keeps up
//! with the newest position, and the others are spread over the buffer behind it. After the last
//! game they finish one at a time, since seeing a position several times in quick succession would
//! make the model memorise it.

use std::ops::Range;

use nutcracker_engine::random::Random;
use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Passes {
    /// For each pass, how many of the newest positions it has not reached.
    lags: Vec<u64>,
}

/// The replay buffer after an iteration's games have entered it.
pub struct Window {
    pub positions: u64,
    /// How many of those have just entered.
    pub added: u64,
    /// How many will stay after this iteration.
    pub staying: u64,
    /// Whether the epoch ends with these games.
    pub has_last_game: bool,
}

/// The part of the buffer that one pass goes over in one iteration.
struct Stretch {
    indices: Range<u64>,
    /// The fraction of its positions that the pass takes.
    fraction: f64,
}

/// Stretches whose positions are shuffled together.
pub struct Shuffle(Vec<Stretch>);

impl Passes {
    /// Moves each pass on, and returns what they went over, in the order in which to learn it.
    pub fn advance(&mut self, reuse: f64, window: &Window) -> Vec<Shuffle> {
        let passes = reuse.ceil() as u64;
        self.lags.resize(passes as usize, 0);
        let mut stretches = Vec::new();
        for (pass, lag) in (0..).zip(&mut self.lags) {
            let old_lag = (*lag + window.added).min(window.positions);
            *lag = if window.has_last_game {
                0
            } else {
                old_lag.min(window.staying * pass / passes)
            };
            stretches.push(Stretch {
                indices: window.positions - old_lag..window.positions - *lag,
                // With a `reuse` of 2.5, the third pass takes half of the positions.
                fraction: (reuse - pass as f64).min(1.0),
            });
        }
        if window.has_last_game {
            stretches
                .into_iter()
                .map(|stretch| Shuffle(vec![stretch]))
                .collect()
        } else {
            vec![Shuffle(stretches)]
        }
    }
}

impl Shuffle {
    /// The indices to learn from, in a random order. A position is taken with a probability of its
    /// `importance` times its stretch's fraction.
    pub fn positions(self, importance: impl Fn(usize) -> f32, random: &mut Random) -> Vec<u32> {
        let mut positions = Vec::new();
        for stretch in self.0 {
            // Systematic sampling: a position is taken whenever the running sum passes 1.
            let mut sum: f64 = random.random();
            for index in stretch.indices {
                sum += stretch.fraction * f64::from(importance(index as usize));
                if sum >= 1.0 {
                    sum -= 1.0;
                    positions.push(index as u32);
                }
            }
        }
        positions.shuffle(random);
        positions
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_engine::random;

    use super::*;

    /// How often each position is learned from, in a run whose iterations and buffer have random
    /// sizes.
    fn times_learned(reuse: f64, importance: f32, seed: u64) -> Vec<u32> {
        let mut random = random::stream("passes", &[seed]);
        let total = random.random_range(1..5000);
        let capacity = random.random_range(1..2000);
        let mut times = vec![0; total as usize];
        let mut passes = Passes::default();
        let mut buffer = 0..0;
        while buffer.end < total {
            let added = random.random_range(1..400).min(total - buffer.end);
            buffer.end += added;
            let positions = buffer.end - buffer.start;
            let staying = positions.min((buffer.end / 2).max(100)).min(capacity);
            let window = Window {
                positions,
                added,
                staying,
                has_last_game: buffer.end == total,
            };
            for shuffle in passes.advance(reuse, &window) {
                for index in shuffle.positions(|_| importance, &mut random) {
                    times[buffer.start as usize + index as usize] += 1;
                }
            }
            buffer.start = buffer.end - staying;
        }
        times
    }

    #[test]
    fn each_position_is_learned_from_as_often_as_reuse_says() {
        for seed in 0..100 {
            let reuse = 1 + seed as u32 % 7;
            assert!(
                times_learned(reuse.into(), 1.0, seed)
                    .iter()
                    .all(|&times| times == reuse),
                "{seed}"
            );
            assert!(
                times_learned(2.5, 1.0, seed)
                    .iter()
                    .all(|times| [2, 3].contains(times)),
                "{seed}"
            );
        }
    }

    #[test]
    fn a_fraction_of_a_pass_and_a_settled_position_get_their_share() {
        let times: Vec<u32> = (0..20)
            .flat_map(|seed| times_learned(2.5, 0.3, seed))
            .collect();
        let mean = f64::from(times.iter().sum::<u32>()) / times.len() as f64;
        assert!((mean - 0.75).abs() < 0.01, "{mean}");
    }
}
