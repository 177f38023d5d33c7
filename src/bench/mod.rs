//! Measurements of this machine, each for about the same time.

mod scaling;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use nutcracker_cluster::GameBatch;
use nutcracker_engine::game::{Game, History};
use nutcracker_engine::network::Native;
use nutcracker_engine::search::{AtOnce, Evaluator, RootSearch, Value, at_once};
use nutcracker_engine::{Error, Model, Result, Stop, random};
use nutcracker_selfplay::replay::{Experience, ReplayBuffer};
use nutcracker_selfplay::{Backend, BatchedSelfPlay, Round, ThreadPool};
use nutcracker_store::Config;
use serde::Serialize;

use crate::learn::{self, DeviceCheck};
use crate::libtorch::LibTorch;
use crate::perft::perft;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rate {
    backend: &'static str,
    threads: usize,
    batch_size: usize,
    pub sims_per_second: f64,
    games_per_second: f64,
}

pub struct Bench<'a, G: Game> {
    pub game: &'a G,
    pub model: &'a Model,
    pub config: Config,
    time: Duration,
    seed: u64,
    /// Ordinary games, and their positions.
    games: Vec<Experience>,
    pub positions: Vec<G::Position>,
}

impl<'a, G: Game> Bench<'a, G> {
    pub fn new(game: &'a G, model: &'a Model, time: Duration, seed: u64) -> Result<Bench<'a, G>> {
        let mut config = Config {
            network: model.shape.config(game),
            ..Config::new(game)
        };
        if config.plays_with_libtorch() {
            config.search.simulations = 16;
        }
        let pool = ThreadPool::new(1)?;
        let started = Instant::now();
        let mut games = Vec::new();
        while games.is_empty() || started.elapsed() < time / 2 {
            let numbers = games.len() as u64..games.len() as u64 + 1;
            let round = Round {
                game,
                config: &config,
                model,
                starts: &[],
                seed,
                numbers,
                stop: &Stop::new(),
            };
            games.extend(pool.play(&round, nutcracker_selfplay::play_natively)?);
        }
        let mut positions = Vec::new();
        for experience in &games {
            positions
                .extend(&experience.replay(game, |_, _| {})?.positions()[..experience.turns.len()]);
        }
        nutcracker_engine::ensure!(
            !positions.is_empty(),
            "under these rules there is nothing to play"
        );
        Ok(Bench {
            game,
            model,
            config,
            time,
            seed,
            games,
            positions,
        })
    }

    /// Repeats work that gives its amount, and gives the amount a second.
    fn rate(&self, mut work: impl FnMut() -> Result<u64>) -> Result<f64> {
        let started = Instant::now();
        let mut amount = 0;
        while started.elapsed() < self.time {
            amount += work()?;
        }
        Ok(amount as f64 / started.elapsed().as_secs_f64())
    }

    /// A large batch finishes no game in so short a time. So games begin at positions from all
    /// stages, simulations are counted as they are made, and the games a second follow from an
    /// ordinary game's simulations.
    fn self_play(
        &self,
        backend: &'static str,
        play: Backend<G>,
        threads: usize,
        batch_size: usize,
    ) -> Result<Rate> {
        let mut config = self.config.clone();
        config.self_play.restart_share = 1.0;
        config.self_play.batch_size = batch_size;
        let pool = ThreadPool::new(threads)?;
        let started = Instant::now();
        let stop = Stop::new().inner(Some(self.time));
        let round = Round {
            game: self.game,
            config: &config,
            model: self.model,
            starts: &self.positions,
            seed: self.seed,
            numbers: 0..1 << 40,
            stop: &stop,
        };
        let sims_per_second =
            pool.simulations(&round, play)? as f64 / started.elapsed().as_secs_f64();
        let per_game = self.games.iter().map(|game| game.simulations).sum::<u64>() as f64
            / self.games.len() as f64;
        Ok(Rate {
            backend,
            threads,
            batch_size,
            sims_per_second,
            games_per_second: sims_per_second / per_game,
        })
    }

    pub fn native(&self, threads: usize) -> Result<Rate> {
        self.self_play("native", nutcracker_selfplay::play_natively, threads, 1)
    }

    /// The rate at the best batch size, for each number of threads. None without LibTorch.
    pub fn libtorch(&self, threads: &BTreeSet<usize>) -> Result<Vec<Rate>> {
        let mut config = self.config.clone();
        config.self_play.backend = nutcracker_store::config::Backend::Libtorch;
        let Ok(play) = LibTorch::or_native(&config) else {
            return Ok(Vec::new());
        };
        let best = |&threads: &usize| {
            let rates = [64, 256, 1024]
                .map(|batch_size| self.self_play("libtorch", play, threads, batch_size));
            let rates = rates.into_iter().collect::<Result<Vec<Rate>>>()?;
            Ok(rates.iter().copied().fold(rates[0], |best, rate| {
                if rate.sims_per_second > best.sims_per_second {
                    rate
                } else {
                    best
                }
            }))
        };
        threads.iter().map(best).collect()
    }

    /// Tests whether the named device computes what the CPU does.
    pub fn check_device(&self, name: &str) -> Result<Vec<DeviceCheck>> {
        learn::step::check_device(
            name,
            self.game,
            self.model,
            &self.positions,
            &self.replay_buffer()?,
            &self.config.training,
            self.learning_rate(),
        )
    }

    pub fn perft(&self) -> Result<f64> {
        let mut positions = self.positions.iter().cycle();
        self.rate(|| {
            positions
                .next()
                .map_or(Ok(0), |position| perft(self.game, position, 4, 1))
        })
    }

    pub fn replay_buffer(&self) -> Result<ReplayBuffer<G>> {
        let mut replay_buffer = ReplayBuffer::new(self.game, &self.config);
        replay_buffer.add(&self.games).map(|_| replay_buffer)
    }

    /// The games a second that one thread unpacks, checks and adds to a replay buffer, from
    /// recorded batches.
    pub fn intake(&self) -> Result<f64> {
        let pack = |games: &[Experience]| {
            GameBatch {
                rules: self.config.rules.to_json(),
                label: String::new(),
                sender: 0,
                number: 0,
                iteration: 0,
                games: games.to_vec(),
            }
            .to_bytes()
        };
        let batches = self
            .games
            .chunks(GameBatch::GAMES)
            .map(pack)
            .collect::<Result<Vec<_>>>()?;
        let mut replay_buffer = self.replay_buffer()?;
        self.rate(|| {
            replay_buffer.keep_newest(0);
            for bytes in &batches {
                let batch =
                    GameBatch::accept(bytes, self.game, &self.config, 0).map_err(Error::failure)?;
                replay_buffer.add(&batch.games)?;
            }
            Ok(self.games.len() as u64)
        })
    }

    /// The shares of native self-play's time. The clock's own cost is spread over them.
    pub fn time_shares(&self) -> Result<BTreeMap<&'static str, f64>> {
        let mut timed = Timed {
            native: Native::new(self.game, self.model)?,
            times: [Duration::ZERO; 2],
        };
        let mut search = RootSearch::new(&self.config.search);
        let mut random = random::stream("bench", &[self.seed]);
        let started = Instant::now();
        for &position in self
            .positions
            .iter()
            .cycle()
            .take_while(|_| started.elapsed() < self.time / 2)
        {
            at_once(search.run(
                &History::from_position(self.game, position),
                &mut random,
                &mut AtOnce(&mut timed),
            ));
        }
        let [value, policy] = timed
            .times
            .map(|time| time.as_secs_f64() / started.elapsed().as_secs_f64());
        Ok([
            ("value", value),
            ("policy", policy),
            ("descent", 1.0 - value - policy),
        ]
        .into())
    }
}

/// Adds up the time of values, and that of policies.
struct Timed<G: Game> {
    native: Native<G>,
    times: [Duration; 2],
}

impl<G: Game> Evaluator<G> for Timed<G> {
    fn value(&mut self, position: &G::Position, slot: usize) -> Value {
        let asked = Instant::now();
        let value = self.native.value(position, slot);
        self.times[0] += asked.elapsed();
        value
    }

    fn policy(
        &mut self,
        position: &G::Position,
        slot: usize,
        turns: &[G::Turn],
        logits: &mut Vec<f32>,
    ) {
        let asked = Instant::now();
        self.native.policy(position, slot, turns, logits);
        self.times[1] += asked.elapsed();
    }
}
