//! The AlphaZero loop: play, store, learn, rate, save.

mod data;
#[cfg(all(test, feature = "torch"))]
mod data_tests;

use std::ops::Range;
use std::time::Instant;

use nutcracker_engine::game::Game;
use nutcracker_engine::network::Precision;
use nutcracker_engine::{Model, Result, Stop, random};
use nutcracker_selfplay::replay::{Experience, ReplayBuffer, Shard};
use nutcracker_selfplay::stored::{GameId, LearnedGames};
use nutcracker_selfplay::{BatchedSelfPlay, Round, ThreadPool};
use nutcracker_store::lock::Lock;
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::{Config, files, lines, models};

use super::checkpoint::State;
use super::data::passes::Passes;
use super::metrics::Metrics;
use super::observer::Observer;
use super::rating::RatingContext;
use super::resume::apply::{self, Resumed};
use super::schedule::Schedule;
use super::workers::Workers;
use crate::learn::{Learner, Losses};
use crate::libtorch::{self, LibTorch};

/// A round offers its games at least so many positions to restart from.
const LEAST_STARTS: usize = 256;

/// What stays the same throughout a call.
pub struct Setup<'a, G: Game> {
    pub game: &'a G,
    pub config: &'a Config,
    pub schedule: Schedule<'a>,
    pub folder: RunFolder,
    pub threads: usize,
    /// The run is on one of its threads.
    pub pool: ThreadPool,
    /// Ends the call at any moment.
    pub stop: Stop,
    /// Also ends it when its time is up, once it has saved an iteration.
    pub deadline: Stop,
}

impl<G: Game> Setup<'_, G> {
    fn rate<T>(&self, stop: &Stop, matches: impl FnOnce(&RatingContext<G>) -> T) -> T {
        let Setup {
            game,
            config,
            ref folder,
            threads,
            ..
        } = *self;
        let checkpoint = &|iteration| models::read(&folder.checkpoint(iteration)).ok();
        matches(&RatingContext {
            game,
            config,
            threads,
            stop,
            checkpoint,
        })
    }
}

pub struct Run<'a, G: Game> {
    setup: &'a Setup<'a, G>,
    /// The one of the setup's two that holds by now.
    stop: &'a Stop,
    observer: &'a mut dyn Observer,
    lock: Lock,
    state: State,
    replay_buffer: ReplayBuffer<G>,
    learner: Learner<G>,
    /// With gating, the model that plays.
    champion: Option<Model>,
    /// The last iteration, until it is rated and saved.
    unsaved: Option<Iteration>,
    /// The newest model on disk.
    saved: Model,
    /// When the seconds in the state were last brought up to date.
    clock: Instant,
}

/// What a round is played with. These are copies, as learning changes the run meanwhile.
struct RoundPlan<G: Game> {
    config: Config,
    model: Model,
    starts: Vec<G::Position>,
    seed: u64,
    numbers: Range<u64>,
}

impl<G: Game> RoundPlan<G> {
    fn round<'a>(&'a self, game: &'a G, stop: &'a Stop) -> Round<'a, G> {
        Round {
            game,
            config: &self.config,
            model: &self.model,
            starts: &self.starts,
            seed: self.seed,
            numbers: self.numbers.clone(),
            stop,
        }
    }
}

/// An iteration that is not saved yet.
struct Iteration {
    started: Instant,
    games: Vec<Experience>,
    metrics: Metrics,
    /// `None` where its games were played.
    stored: Option<StoredPart>,
}

struct StoredPart {
    new_games: Vec<GameId>,
    /// Whether it ends the games that were new to the run, or the call.
    is_last: bool,
}

impl<'a, G: Game> Run<'a, G> {
    /// Trains until the run has so many iterations, and gives its model. A stop drops the one in
    /// progress.
    pub fn train(mut self, workers: &mut dyn Workers<G>, iterations: u64) -> Result<Model> {
        'training: while self.state.progress.iteration < iterations {
            let mut iteration = self.next_iteration();
            for round in 0..self.rounds() {
                let games = self.play_and_learn(workers, round, &mut iteration.metrics)?;
                if self.stop.is_requested() {
                    break 'training;
                }
                self.store(games, round, &mut iteration)?;
            }
            self.close(workers, iteration)?;
            if self.setup.deadline.is_requested() {
                break;
            }
        }
        self.rate_and_save()?;
        self.observer.closed()?;
        Ok(self.saved)
    }

    pub fn new(
        setup: &'a Setup<'a, G>,
        resumed: Resumed,
        workers: &mut dyn Workers<G>,
        observer: &'a mut dyn Observer,
    ) -> Result<Run<'a, G>> {
        let Setup {
            game,
            config,
            ref folder,
            ref stop,
            ..
        } = *setup;
        let Resumed {
            lock,
            state,
            optimiser_state,
            model,
            history,
        } = resumed;
        observer.notice(&libtorch::describe_device(config)?);
        observer.opened(&state.totals(), &history)?;
        workers.resume(&state.ledger);
        let saved = model.clone();
        let learner = Learner::new(
            game,
            &setup.schedule.config_after(model.age().games).training,
            model,
            &optimiser_state,
        )?;
        let replay_buffer =
            apply::load_replay_buffer(game, config, folder, &state, learner.age().positions, stop)?;
        let champion = state
            .champion
            .map(|champion| models::read(&folder.checkpoint(champion)))
            .transpose()?;
        let clock = Instant::now();
        Ok(Run {
            setup,
            stop,
            observer,
            lock,
            state,
            replay_buffer,
            learner,
            champion,
            unsaved: None,
            saved,
            clock,
        })
    }

    fn grow_if_due(&mut self) -> Result<()> {
        let Setup {
            game,
            config,
            schedule,
            ..
        } = *self.setup;
        let training = &schedule.config_after(self.learner.age().games).training;
        if *training != self.learner.config {
            self.observer
                .notice(&format!("the batch grows to {}", training.batch_size));
            self.learner = Learner::new(
                game,
                training,
                self.learner.model.clone(),
                &self.learner.optimiser.state(),
            )?;
        }
        if let Some(network) = schedule.next_network(game, &self.learner.model)? {
            let (model, state) = apply::grow(
                game,
                &self.learner.model,
                &network,
                config.training.seed,
                self.learner.optimiser.state(),
            )?;
            self.observer
                .notice(&format!("the network grows to {}", model.shape.describe()));
            self.learner = Learner::new(game, training, model, &state)?;
        }
        Ok(())
    }

    fn next_iteration(&self) -> Iteration {
        let metrics = Metrics {
            iteration: self.state.progress.iteration + 1,
            ..Metrics::default()
        };
        Iteration {
            started: Instant::now(),
            games: Vec::new(),
            metrics,
            stored: None,
        }
    }

    fn rounds(&self) -> u64 {
        self.setup
            .config
            .self_play
            .rounds
            .min(self.setup.config.self_play.games)
    }

    /// Most threads play the round's games, while the others rate, save and learn from the games
    /// before them.
    fn play_and_learn(
        &mut self,
        workers: &mut dyn Workers<G>,
        number: u64,
        metrics: &mut Metrics,
    ) -> Result<Vec<Experience>> {
        let plan = self.plan_round(number);
        let round = plan.round(self.setup.game, self.stop);
        let iterations = self.state.progress.iteration;
        let backend = LibTorch::or_native(round.config)?;

        let mut games = Vec::new();
        let own_round = Round {
            numbers: workers.begin_round(&round, iterations, &mut games)?,
            ..round
        };
        let own_games = rayon::in_place_scope(|scope| {
            let self_play = self.setup.pool.start(scope, own_round, backend);
            self.rate_and_save()?;
            self.learn(0, metrics)?;
            self_play.finish()
        })?;
        games.extend(own_games);
        workers.finish_round(&round, iterations, &mut games)?;
        Ok(games)
    }

    fn plan_round(&self, number: u64) -> RoundPlan<G> {
        let config = self.setup.config;
        let games = config.self_play.games;
        let numbers = games * number / self.rounds()..games * (number + 1) / self.rounds();
        let iteration = self.state.progress.iteration + 1;
        let seed = random::seed("iteration", &[config.training.seed, iteration]);
        let mut random = random::stream("starts", &[seed, number]);
        let starts = numbers.clone().count().max(LEAST_STARTS);
        let model = self.champion.as_ref().unwrap_or(&self.learner.model);
        RoundPlan {
            config: self.setup.schedule.config_after(self.learner.age().games),
            model: model.clone(),
            starts: self.replay_buffer.undecided(starts, &mut random),
            seed,
            numbers,
        }
    }

    /// Adds games to the model's totals, and gives their positions.
    fn count(&mut self, games: &[Experience]) -> u64 {
        let positions = games
            .iter()
            .map(|experience| experience.searches.len() as u64)
            .sum();
        self.learner.model.progress.games += games.len() as u64;
        self.learner.model.progress.positions += positions;
        positions
    }

    /// Puts games into the replay buffer. Each position is to be learned from `training.reuse`
    /// times.
    fn store(
        &mut self,
        games: Vec<Experience>,
        round: u64,
        iteration: &mut Iteration,
    ) -> Result<()> {
        let config = self.setup.config;
        self.count(&games);
        // Random draws take over what passes through stored games have left undone.
        self.state.passes = Passes::default();
        self.state.pending_samples += config.training.reuse * self.replay_buffer.add(&games)?;
        self.replay_buffer.keep_newest(
            self.setup
                .schedule
                .buffer_size(self.learner.age().positions),
        );
        iteration.games.extend(games);
        let rounds = self.rounds();
        self.observer
            .round(iteration.metrics.iteration, round + 1, rounds);
        Ok(())
    }

    fn pending_steps(&mut self, least: u64) -> u64 {
        let batch_size = self.learner.config.batch_size as f64;
        let steps = if self.replay_buffer.positions() == 0 {
            0
        } else {
            ((self.state.pending_samples / batch_size) as u64).max(least)
        };
        self.state.pending_samples =
            (self.state.pending_samples - steps as f64 * batch_size).max(0.0);
        steps
    }

    /// Takes the gradient steps that are owed, on the threads that are not playing.
    fn learn(&mut self, least_steps: u64, metrics: &mut Metrics) -> Result<()> {
        self.grow_if_due()?;
        let started = Instant::now();
        let steps = self.pending_steps(least_steps);
        for _ in (0..steps).take_while(|_| !self.stop.is_requested()) {
            let rate = self.setup.schedule.learning_rate(&self.learner.model);
            let Losses { policy, value } = self.learner.step(&self.replay_buffer, rate)?;
            metrics.policy_loss += policy;
            metrics.value_loss += value;
        }
        if steps > 0 {
            self.learner.average(steps)?;
        }
        metrics.learning_seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// Does what the next iteration's games must wait for.
    fn close(&mut self, workers: &mut dyn Workers<G>, mut iteration: Iteration) -> Result<()> {
        // Learning runs a round behind play, and no iteration should end without any.
        if self.learner.model.progress.steps == self.state.progress.steps {
            self.learn(1, &mut iteration.metrics)?;
        }
        self.measure(&mut iteration);
        workers.describe(
            &mut iteration.metrics,
            iteration.started.elapsed().as_secs_f64(),
        );
        self.gate(&mut iteration.metrics)?;
        self.unsaved = Some(iteration);
        // Workers play on meanwhile, and their games are acknowledged only once they are on disk.
        if let Some(ledger) = workers.ledger() {
            self.state.ledger = ledger;
            if self.rate_and_save()? {
                workers.committed()?;
            }
        }
        Ok(())
    }

    /// Closes the iteration's counts.
    fn measure(
        &mut self,
        Iteration {
            started,
            games,
            metrics,
            ..
        }: &mut Iteration,
    ) {
        let seconds = started.elapsed().as_secs_f64();
        let simulations: f64 = games.iter().map(|game| game.simulations as f64).sum();
        let steps = self.learner.model.progress.steps - self.state.progress.steps;
        metrics.policy_loss /= steps.max(1) as f64;
        metrics.value_loss /= steps.max(1) as f64;
        metrics.sims_per_second = simulations / seconds;
        metrics.games_per_second = games.len() as f64 / seconds;
        metrics.replay_positions = self.replay_buffer.positions() as u64;
        metrics.learning_rate = self.setup.schedule.learning_rate(&self.learner.model);
        metrics.describe_games(self.setup.game, games);
        self.learner.model.progress.iteration = metrics.iteration;
        self.state.progress = self.learner.model.progress;
        self.state.ratings.credit += self.setup.config.evaluation.share * simulations;
    }

    /// With gating, a model plays only once it has beaten the last that did.
    fn gate(&mut self, metrics: &mut Metrics) -> Result<()> {
        let Some(champion) = &mut self.champion else {
            return Ok(());
        };
        let started = Instant::now();
        let evaluation = self.setup.config.evaluation;
        let model = &self.learner.model;
        let tally = self.setup.rate(self.stop, |context| {
            context
                .contest(
                    model,
                    context.entrant(champion),
                    "gate",
                    evaluation.gate_games,
                )
                .play()
        })?;
        if tally.score() >= evaluation.gate_score {
            *champion = model.clone();
        }
        self.state.champion = Some(champion.progress.iteration);
        metrics.rating_seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// Tells whether an iteration was saved. A stop drops it, as its rating may be cut short.
    fn rate_and_save(&mut self) -> Result<bool> {
        let Some(mut iteration) = self.unsaved.take() else {
            return Ok(false);
        };
        let started = Instant::now();
        let last_best = self.state.ratings.best;
        self.setup
            .rate(self.stop, |context| match &iteration.stored {
                Some(stored) => self.state.ratings.rate_after_stored_games(
                    &self.learner.model,
                    stored.is_last,
                    context,
                ),
                None => self.state.ratings.rate(&self.learner.model, context),
            })?;
        iteration.metrics.rating_seconds += started.elapsed().as_secs_f64();
        if self.stop.is_requested() {
            return Ok(false);
        }
        self.save(iteration, last_best).map(|()| true)
    }

    /// Writes the shard, the checkpoint, and then the state, which makes the others count. The rest
    /// follows from those, and a resume redoes whatever of it a kill cuts off.
    fn save(
        &mut self,
        Iteration {
            games,
            metrics,
            stored,
            ..
        }: Iteration,
        last_best: u64,
    ) -> Result<()> {
        let folder = &self.setup.folder;
        let shard = Shard::new(&self.setup.config.rules, games);
        let shard_bytes = shard.to_bytes()?;
        let model_bytes = self.learner.model.to_bytes(Precision::F32)?;
        self.state.seconds += std::mem::replace(&mut self.clock, Instant::now())
            .elapsed()
            .as_secs_f64();
        self.state.add_shard(
            shard.positions(),
            Shard::checksum(&shard_bytes),
            metrics.replay_positions,
        );
        self.state.add_checkpoint(self.learner.model.fingerprint());
        let metrics = self.state.add_metrics(metrics);

        self.lock.expect_held()?;
        folder.write_keeping(&folder.shard(metrics.iteration), &shard_bytes)?;
        folder.write_keeping(&folder.checkpoint(metrics.iteration), &model_bytes)?;
        if let Some(StoredPart { new_games, .. }) = stored {
            LearnedGames::log(
                &folder.learned(),
                self.saved.progress.stored_games,
                metrics.stored_games,
                &new_games,
            )?;
        }
        self.state.write(
            &folder.state(metrics.iteration),
            &self.learner.optimiser.borrowed_state(),
        )?;
        self.saved = self.learner.model.clone();
        self.stop = &self.setup.deadline;

        files::write(&folder.latest(), &model_bytes)?;
        let best = folder.checkpoint(metrics.best_iteration);
        if metrics.best_iteration != last_best && best.exists() {
            files::write(&folder.best(), &files::read_whole(&best)?)?;
        }
        lines::append(&folder.metrics(), std::slice::from_ref(&metrics))?;
        self.state.retention().thin(folder)?;
        self.observer.committed(&metrics)
    }
}
