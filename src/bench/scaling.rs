//! What more cores would gain, predicted from the times of an iteration's parts on this machine.

use std::time::Instant;

use nutcracker_engine::game::Game;
use nutcracker_engine::network::{Native, Precision};
use nutcracker_engine::{Result, Stop};
use nutcracker_selfplay::replay::{Experience, ReplayBuffer, Shard};
use nutcracker_selfplay::{Round, ThreadPool};
use nutcracker_store::{Config, files};
use serde::Serialize;

use super::Bench;
use crate::learn::learner::{self, Learner};
use crate::libtorch;
use crate::train::Schedule;
use crate::train::checkpoint::State;

/// The prediction is for a default run that has played so many games.
const GAMES_PLAYED: u64 = 150_000;
const CORES: [usize; 6] = [2, 4, 8, 16, 32, 64];

#[derive(Serialize)]
pub struct TrainingRate {
    threads: usize,
    pub samples_per_second: f64,
}

#[derive(Serialize)]
pub struct Speedup {
    cores: usize,
    speedup: f64,
}

/// Seconds, on one thread.
#[derive(Clone, Default, Serialize)]
pub struct Parts {
    /// Each of some games.
    #[serde(skip)]
    games: Vec<f64>,
    play_a_game: f64,
    learn_a_game: f64,
    /// The share of a step that more threads do not shorten, as in Amdahl's law.
    serial_share_of_learning: f64,
    /// What all threads wait for.
    serial_a_game: f64,
    serial_a_round: f64,
    /// Done beside the games of the next iteration's first round.
    save_a_game: f64,
    save_an_iteration: f64,
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let started = Instant::now();
    let result = work()?;
    Ok((started.elapsed().as_secs_f64(), result))
}

impl<G: Game> Bench<'_, G> {
    pub fn learner(&self) -> Result<Learner<G>> {
        Learner::new(
            self.game,
            &self.config.training,
            self.model.clone(),
            &Vec::new(),
        )
    }

    pub fn learning_rate(&self) -> f64 {
        Schedule::new(&self.config).learning_rate(self.model)
    }

    /// On one thread, on two, and on as many of `threads` as can share a step.
    pub fn training(&self, threads: usize) -> Result<Vec<TrainingRate>> {
        if !libtorch::IS_PRESENT {
            return Ok(Vec::new());
        }
        let replay_buffer = self.replay_buffer()?;
        let mut learner = self.learner()?;
        let learning_rate = self.learning_rate();
        let mut counts = vec![
            1,
            threads.min(2),
            threads.min(learner::slices(&self.config.training)),
        ];
        counts.dedup();
        counts.retain(|_| replay_buffer.positions() > 0);
        let batch_size = self.config.training.batch_size as u64;
        let mut rates = Vec::new();
        for threads in counts {
            let samples_per_second = nutcracker_parallel::pool(threads)?.install(|| {
                // The first step sets things up, and is not timed.
                learner.step(&replay_buffer, learning_rate)?;
                self.rate(|| {
                    learner
                        .step(&replay_buffer, learning_rate)
                        .map(|_| batch_size)
                })
            })?;
            rates.push(TrainingRate {
                threads,
                samples_per_second,
            });
        }
        Ok(rates)
    }

    /// None unless training was timed on more than one thread, and the network is one that plays
    /// natively.
    pub fn parts(&self, training: &[TrainingRate]) -> Result<Option<Parts>> {
        let ([one, .., most], false) = (training, self.config.plays_with_libtorch()) else {
            return Ok(None);
        };
        let (seconds, games) = timed(|| self.ordinary_games())?;
        let count = games.len() as f64;
        let simulations: f64 = games.iter().map(|game| game.simulations as f64).sum();
        let time_share = one.samples_per_second / most.samples_per_second;
        let ideal_share = 1.0 / most.threads as f64;

        let mut replay_buffer = ReplayBuffer::new(self.game, &self.config);
        let (storing, positions) = timed(|| replay_buffer.add(&games))?;
        let packing = timed(|| Shard::new(&self.config.rules, games.clone()).to_bytes())?.0;
        let mut learner = self.learner()?;
        let learning_rate = self.learning_rate();
        // Moments of zero would pack faster than a run's do.
        (0..20).try_for_each(|_| learner.step(&replay_buffer, learning_rate).map(drop))?;
        learner.average(20)?;
        Ok(Some(Parts {
            games: games
                .iter()
                .map(|game| game.simulations as f64 * seconds / simulations.max(1.0))
                .collect(),
            play_a_game: seconds / count,
            learn_a_game: self.config.training.reuse * positions / count / one.samples_per_second,
            serial_share_of_learning: ((time_share - ideal_share) / (1.0 - ideal_share))
                .clamp(0.0, 1.0),
            serial_a_game: storing / count,
            save_a_game: packing / count,
            serial_a_round: timed(|| Native::new(self.game, &learner.model))?.0,
            save_an_iteration: timed(|| save(&learner))?.0,
        }))
    }

    fn ordinary_games(&self) -> Result<Vec<Experience>> {
        let config = &Schedule::new(&self.config).config_after(GAMES_PLAYED);
        let stop = &Stop::new().inner(Some(self.time));
        let Bench {
            game, model, seed, ..
        } = *self;
        let round = Round {
            game,
            config,
            model,
            starts: &self.positions,
            seed,
            numbers: 0..1 << 40,
            stop,
        };
        let pool = ThreadPool::new(1)?;
        let games = pool.play(&round, nutcracker_selfplay::play_natively)?;
        if games.is_empty() {
            return pool.play(
                &Round {
                    numbers: 0..1,
                    stop: &Stop::new(),
                    ..round
                },
                nutcracker_selfplay::play_natively,
            );
        }
        Ok(games)
    }

    /// Games a second on so many cores, over those on one.
    pub fn speedups(&self, parts: &Parts) -> Vec<Speedup> {
        let seconds =
            |cores: usize| parts.seconds_a_game(&self.config.clone().for_threads(cores), cores);
        CORES
            .map(|cores| Speedup {
                cores,
                speedup: seconds(1) / seconds(cores),
            })
            .into()
    }
}

/// Writes what an iteration does of its weights: the checkpoint, the state and `latest`.
fn save<G: Game>(learner: &Learner<G>) -> Result<()> {
    let path = std::env::temp_dir().join(format!("nutcracker-bench-{}", std::process::id()));
    let model = learner.model.to_bytes(Precision::F32)?;
    let state = State::default().to_bytes(&learner.optimiser.state())?;
    [&model, &state, &model]
        .into_iter()
        .try_for_each(|bytes| files::write(&path, bytes))?;
    files::remove(&path)
}

impl Parts {
    /// Follows an iteration's rounds as the threads would share them out.
    fn seconds_a_game(&self, config: &Config, cores: usize) -> f64 {
        let games = config.self_play.games as f64;
        let round_games = (config.self_play.games / config.self_play.rounds) as usize;
        let learning = |threads: usize| {
            let threads = threads.min(learner::slices(&config.training)) as f64;
            let serial = self.serial_share_of_learning;
            self.learn_a_game * round_games as f64 * (serial + (1.0 - serial) / threads)
        };
        let learners = ThreadPool::learners(cores);
        let mut lengths = self.games.iter().cycle();
        let mut seconds = games * self.serial_a_game;
        for round in 0..config.self_play.rounds {
            let saving = if round == 0 {
                self.save_an_iteration + games * self.save_a_game
            } else {
                0.0
            };
            // When each thread is next free.
            let mut ends = vec![0.0; cores];
            ends[..learners].fill(saving + learning(learners));
            for length in lengths.by_ref().take(round_games) {
                *ends
                    .iter_mut()
                    .min_by(|left, right| left.total_cmp(right))
                    .expect("there is a core") += length;
            }
            let latest = |ends: &[f64]| ends.iter().copied().fold(0.0, f64::max);
            let played = latest(&ends[learners..]);
            // Where the others end the games first, they help with the rest of the learning.
            let is_learning_last = cores > 1 && played < saving + learning(learners);
            let left = 1.0 - (played - saving).max(0.0) / learning(learners).max(f64::MIN_POSITIVE);
            let helped = played.max(saving) + left * learning(cores);
            seconds += self.serial_a_round
                + if is_learning_last {
                    helped
                } else {
                    latest(&ends)
                };
        }
        seconds / games + config.evaluation.share * self.play_a_game / cores as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prediction_follows_amdahls_law() {
        let config = nutcracker_testing::setup("evaluation.share=0").1;
        let speedup = |parts: Parts, cores| {
            parts.seconds_a_game(&config, 1) / parts.seconds_a_game(&config, cores)
        };
        let playing = Parts {
            games: vec![1.0],
            ..Parts::default()
        };
        assert_eq!(speedup(playing.clone(), 16), 16.0);
        assert_eq!(
            speedup(
                Parts {
                    serial_a_game: 1.0,
                    ..playing.clone()
                },
                16
            ),
            2.0 / (1.0 + 1.0 / 16.0)
        );
        // Saving costs nothing but a thread, until the first round has to wait for it.
        assert_eq!(
            speedup(
                Parts {
                    save_an_iteration: 16.0,
                    ..playing.clone()
                },
                2
            ),
            2.0
        );
        assert_eq!(
            speedup(
                Parts {
                    save_an_iteration: 128.0,
                    ..playing.clone()
                },
                2
            ),
            1152.0 / (128.0 + 480.0)
        );
        // 64 games a round on 48 cores take two turns.
        assert_eq!(speedup(playing.clone(), 48), 32.0);
        let learning = Parts {
            learn_a_game: 99.0,
            ..playing
        };
        assert!((speedup(learning.clone(), 16) - 100.0 / (99.0 / 4.0)).abs() < 1e-9);
        assert!(
            (speedup(
                Parts {
                    serial_share_of_learning: 1.0,
                    ..learning
                },
                16
            ) - 100.0 / 99.0)
                .abs()
                < 1e-9
        );
    }
}
