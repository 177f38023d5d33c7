//! Predicts what more cores would gain, from the times of an iteration's parts on this machine.

use std::time::Instant;

use nutcracker_engine::game::Game;
use nutcracker_engine::network::{Native, Precision};
use nutcracker_engine::{Result, Stop};
use nutcracker_selfplay::replay::{Experience, ReplayBuffer, Shard};
use nutcracker_selfplay::{Round, ThreadPool};
use nutcracker_store::{Config, files};
use serde::Serialize;

use super::training::TrainingRate;
use super::{Bench, ENDLESS};
use crate::learn::learner::{self, Learner};
use crate::train::Schedule;
use crate::train::checkpoint::State;

/// The prediction is for a default run that has played this many games.
const GAMES_PLAYED: u64 = 150_000;
const CORES: [usize; 6] = [2, 4, 8, 16, 32, 64];
/// The steps before saving is timed. Moments of zero would compress faster than a run's do.
const STEPS_BEFORE_SAVING: u64 = 20;

#[derive(Serialize)]
pub struct Speedup {
    pub cores: usize,
    pub speedup: f64,
}

/// The seconds that the parts of an iteration take on one thread.
#[derive(Clone, Default, Serialize)]
pub struct Parts {
    /// The time of each game of a sample.
    #[serde(skip)]
    games: Vec<f64>,
    pub play_a_game: f64,
    pub learn_a_game: f64,
    /// The fraction of a step that more threads do not shorten, as in Amdahl's law.
    serial_share_of_learning: f64,
    /// Adding a game to the replay buffer, for which all threads wait.
    pub serial_a_game: f64,
    /// Preparing a new model for search, for which all threads wait.
    pub serial_a_round: f64,
    /// Saving is done beside the games of the next iteration's first round.
    pub save_a_game: f64,
    pub save_an_iteration: f64,
}

/// The seconds that some work takes, and its result.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let started = Instant::now();
    let result = work()?;
    Ok((started.elapsed().as_secs_f64(), result))
}

impl<G: Game> Bench<'_, G> {
    /// `None` unless training was timed on more than one thread, and the network plays natively.
    pub(super) fn parts(&self, training: &[TrainingRate]) -> Result<Option<Parts>> {
        let [one_thread, .., most_threads] = training else {
            return Ok(None);
        };
        if self.config.plays_with_libtorch() {
            return Ok(None);
        }
        let (playing, games) = timed(|| self.ordinary_games())?;
        let mut replay_buffer = ReplayBuffer::new(self.game, &self.config);
        let (storing, positions) = timed(|| replay_buffer.add(&games))?;
        let (packing, _) = timed(|| Shard::new(&self.config.rules, games.clone()).to_bytes())?;

        let mut learner = self.learner()?;
        for _ in 0..STEPS_BEFORE_SAVING {
            learner.step(&replay_buffer, self.learning_rate())?;
        }
        learner.average(STEPS_BEFORE_SAVING)?;
        let (preparing, _) = timed(|| Native::new(self.game, &learner.model))?;
        let (saving, ()) = timed(|| save(&learner))?;

        let count = games.len() as f64;
        let simulations: u64 = games.iter().map(|game| game.simulations).sum();
        let per_simulation = playing / simulations.max(1) as f64;
        let samples_per_game = self.config.training.reuse * positions / count;
        Ok(Some(Parts {
            games: games
                .iter()
                .map(|game| game.simulations as f64 * per_simulation)
                .collect(),
            play_a_game: playing / count,
            learn_a_game: samples_per_game / one_thread.samples_per_second,
            serial_share_of_learning: serial_share(one_thread, most_threads),
            serial_a_game: storing / count,
            serial_a_round: preparing,
            save_a_game: packing / count,
            save_an_iteration: saving,
        }))
    }

    /// At least one game, as a run plays them after [`GAMES_PLAYED`].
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
            numbers: ENDLESS,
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

    /// For each number of [`CORES`], the games per second relative to those on one core.
    pub(super) fn speedups(&self, parts: &Parts) -> Vec<Speedup> {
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

/// Solves Amdahl's law for the serial fraction.
fn serial_share(one_thread: &TrainingRate, several: &TrainingRate) -> f64 {
    let time_ratio = one_thread.samples_per_second / several.samples_per_second;
    let ideal_ratio = 1.0 / several.threads as f64;
    ((time_ratio - ideal_ratio) / (1.0 - ideal_ratio)).clamp(0.0, 1.0)
}

/// Writes the weights as often as an iteration does: the checkpoint, the state and `latest`.
fn save<G: Game>(learner: &Learner<G>) -> Result<()> {
    let path = std::env::temp_dir().join(format!("nutcracker-bench-{}", std::process::id()));
    let model = learner.model.to_bytes(Precision::F32)?;
    let state = State::default().to_bytes(&learner.optimiser.state())?;
    for bytes in [&model, &state, &model] {
        files::write(&path, bytes)?;
    }
    files::remove(&path)
}

impl Parts {
    /// Simulates an iteration on this many cores, and returns its seconds per game.
    fn seconds_a_game(&self, config: &Config, cores: usize) -> f64 {
        let games = config.self_play.games as f64;
        let round_games = (config.self_play.games / config.self_play.rounds) as usize;
        let mut game_times = self.games.iter().copied().cycle();
        let mut seconds = games * self.serial_a_game;
        for round in 0..config.self_play.rounds {
            let saving = if round == 0 {
                self.save_an_iteration + games * self.save_a_game
            } else {
                0.0
            };
            let round_times: Vec<f64> = game_times.by_ref().take(round_games).collect();
            seconds += self.serial_a_round + self.round(config, cores, saving, &round_times);
        }
        let rating = config.evaluation.share * self.play_a_game / cores as f64;
        seconds / games + rating
    }

    /// The seconds of one round. Some threads save and learn first, and each game goes to the
    /// thread that is free soonest.
    fn round(&self, config: &Config, cores: usize, saving: f64, game_times: &[f64]) -> f64 {
        let learners = ThreadPool::learners(cores);
        let learning = self.learning(config, game_times.len(), learners);
        let mut free_at = vec![0.0; cores];
        free_at[..learners].fill(saving + learning);
        for time in game_times {
            let soonest = free_at
                .iter_mut()
                .min_by(|left, right| left.total_cmp(right));
            *soonest.expect("there is a core") += time;
        }
        let latest = |times: &[f64]| times.iter().copied().fold(0.0, f64::max);
        let games_end = latest(&free_at[learners..]);
        if cores == 1 || games_end >= saving + learning {
            return latest(&free_at);
        }
        // The games end first, and then all threads share the rest of the learning.
        let learned = (games_end - saving).max(0.0) / learning.max(f64::MIN_POSITIVE);
        games_end.max(saving) + (1.0 - learned) * self.learning(config, game_times.len(), cores)
    }

    /// The seconds in which this many threads learn from this many games.
    fn learning(&self, config: &Config, games: usize, threads: usize) -> f64 {
        let threads = threads.min(learner::slices(&config.training)) as f64;
        let serial = self.serial_share_of_learning;
        self.learn_a_game * games as f64 * (serial + (1.0 - serial) / threads)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Games of one second each, and nothing else but what `change` adds.
    fn speedup(cores: usize, change: fn(&mut Parts)) -> f64 {
        let (_, config) = nutcracker_testing::setup("evaluation.share=0");
        let mut parts = Parts {
            games: vec![1.0],
            ..Parts::default()
        };
        change(&mut parts);
        parts.seconds_a_game(&config, 1) / parts.seconds_a_game(&config, cores)
    }

    #[test]
    fn the_prediction_follows_amdahls_law() {
        assert_eq!(speedup(16, |_| {}), 16.0);
        // A round has 64 games, so some of 48 cores must play two.
        assert_eq!(speedup(48, |_| {}), 32.0);
        let with_serial_work = speedup(16, |parts| parts.serial_a_game = 1.0);
        assert_eq!(with_serial_work, 2.0 / (1.0 + 1.0 / 16.0));

        // Saving costs nothing but a thread, until the first round has to wait for it.
        assert_eq!(speedup(2, |parts| parts.save_an_iteration = 16.0), 2.0);
        let with_slow_saving = speedup(2, |parts| parts.save_an_iteration = 128.0);
        assert_eq!(with_slow_saving, 1152.0 / (128.0 + 480.0));

        let with_learning = speedup(16, |parts| parts.learn_a_game = 99.0);
        assert!((with_learning - 100.0 / (99.0 / 4.0)).abs() < 1e-9);
        let with_serial_learning = speedup(16, |parts| {
            parts.learn_a_game = 99.0;
            parts.serial_share_of_learning = 1.0;
        });
        assert!((with_serial_learning - 100.0 / 99.0).abs() < 1e-9);
    }
}
