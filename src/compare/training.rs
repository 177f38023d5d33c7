//! Trains the runs of a comparison, several at a time.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Bot, Limit};
use nutcracker_engine::{Error, Model, Result, Stop, ensure, limits};
use nutcracker_store::Config;
use nutcracker_store::run_folder::{Pick, RunFolder};

use super::arms::Arm;
use super::equivalence::Horizon;
use super::folder::{Budget, Folder};
use crate::libtorch;
use crate::report::Reporter;
use crate::train::resume::OpenRun;
use crate::train::workers::NoWorkers;
use crate::train::{Metrics, Observer, Schedule, Trainer};

/// For forecasts: a game's turns, and a run's time over that of its bare searches.
const TURNS: f64 = 60.0;
const OVERHEAD: f64 = 2.0;
/// Fewer than games have on average, where a search of full size is made.
const FEWEST_TURNS: f64 = 15.0;
const REMEDY: &str = "move it away, and it is trained again";
const PROBE: Duration = Duration::from_millis(30);

pub struct Experiment<'a, G: Game> {
    pub game: &'a G,
    pub arms: &'a [Arm],
    pub seeds: usize,
    pub budget: Budget,
    pub init: Option<&'a Model>,
    pub stop: &'a Stop,
}

/// Where the runs' progress goes, from any thread.
pub trait Watcher: Sync {
    fn notice(&self, message: &str);

    /// A run has spent this share of its budget.
    fn progress(&self, run: usize, share: f64);
}

impl<G: Game> Experiment<'_, G> {
    pub fn runs(&self) -> usize {
        self.arms.len() * self.seeds
    }

    fn arm(&self, run: usize) -> &Arm {
        &self.arms[run % self.arms.len()]
    }

    /// No two runs share a seed, so that their luck is independent.
    fn config(&self, run: usize) -> Config {
        let mut config = self.arm(run).config.clone();
        config.training.seed = (config.training.seed + run as u64) & i64::MAX as u64;
        config
    }

    /// Refuses whatever a run would, and gives the seconds that each arm's network takes for a
    /// simulation.
    pub fn check(&self) -> Result<Vec<f64>> {
        let probe = |arm: &Arm| -> Result<f64> {
            let model = self.first_model(&arm.config)?;
            let analysis = Bot::new(self.game, &model)?
                .analyze(&History::new(self.game), Limit::time(PROBE))?;
            Ok(PROBE.as_secs_f64() / analysis.simulations.max(1) as f64)
        };
        self.arms
            .iter()
            .map(|arm| probe(arm).map_err(|error| error.at(&arm.name)))
            .collect()
    }

    fn first_model(&self, config: &Config) -> Result<Model> {
        OpenRun {
            folder: RunFolder(Default::default()),
            lock: None,
            plan: None,
        }
        .check(self.game, config)?;
        libtorch::describe_device(config)?;
        match self.init {
            Some(init) => init
                .child(self.game, &config.network, 0)
                .map_err(|error| error.at("--init")),
            None => Model::untrained(self.game, &config.network, 0),
        }
    }

    /// Refuses arms that come to the same in runs of at most so many games.
    pub fn expect_differences(&self, games: u64) -> Result<()> {
        let age = self.first_model(&self.arms[0].config)?.age();
        Horizon {
            game: self.game,
            budget: self.budget,
            age,
            games,
        }
        .expect_differences(self.arms)
    }

    /// More games than any run will get to, given the seconds of each arm's simulation.
    pub fn most_games(&self, simulations: &[f64], threads: usize) -> u64 {
        let most = |(arm, simulation): (&Arm, &f64)| match self.budget {
            Budget::Iterations(iterations) => iterations.saturating_mul(arm.config.self_play.games),
            Budget::Time(time) => {
                let game = FEWEST_TURNS
                    * Schedule::new(&arm.config).simulations(0).max(1) as f64
                    * simulation;
                (time.as_secs_f64() * threads as f64 / game) as u64
            }
        };
        self.arms
            .iter()
            .zip(simulations)
            .map(most)
            .max()
            .unwrap_or(0)
            .min(1 << 40)
    }

    /// The threads of each run, and how many runs train at once.
    pub fn share_out(&self, threads: usize, each: Option<usize>) -> (usize, usize) {
        if self.arms.iter().any(|arm| arm.config.uses_apple_gpu()) {
            return (each.unwrap_or(threads), 1);
        }
        // A budget in time means the same to every run only if each thread has a core.
        let threads = if matches!(self.budget, Budget::Time(_)) {
            threads.min(limits::cores())
        } else {
            threads
        };
        let each = each.unwrap_or((threads / self.runs()).max(1));
        (each, (threads / each).max(1))
    }

    /// Roughly the seconds of one run, given those of a simulation.
    pub fn forecast_of_run(&self, run: usize, simulation: f64, threads: usize) -> f64 {
        let config = &self.arm(run).config;
        match self.budget {
            Budget::Time(time) => time.as_secs_f64(),
            Budget::Iterations(iterations) => {
                let games = iterations.saturating_mul(config.self_play.games);
                let simulations = Schedule::new(config).simulations(games / 2).max(1);
                OVERHEAD * games as f64 * TURNS * simulations as f64 * simulation / threads as f64
            }
        }
    }

    /// Roughly the seconds of one game between two runs.
    pub fn forecast_of_game(limit: Limit, simulation: f64) -> f64 {
        TURNS
            * limit.time.map_or(
                limit.most_simulations().max(1) as f64 * simulation,
                |time| time.as_secs_f64(),
            )
    }

    /// Trains the runs that are not finished, `at_once` of them at a time.
    pub fn train(&self, folder: &mut Folder, at_once: usize, watcher: &dyn Watcher) -> Result<()> {
        let unfinished = (0..self.runs()).filter(|&run| !folder.is_finished(run));
        let unfinished: Vec<usize> = unfinished.collect();
        let threads = folder.threads();
        let folder = Mutex::new(folder);
        let folder = || folder.lock().unwrap_or_else(PoisonError::into_inner);
        let train = |(): &mut (), &run: &usize, stop: &Stop| {
            let place = folder().run(run);
            let has_spent = folder().has_spent(run);
            let model = match has_spent {
                true => self.model_at_budget(&place),
                false => self.train_one(run, &place, threads, stop, watcher),
            };
            let model = model.map_err(|error| {
                error.at(format!("{} ({})", place.0.display(), self.arm(run).name))
            })?;
            if !stop.is_requested() {
                folder().finish(run, &model)?;
                watcher.progress(run, 1.0);
            }
            Ok(())
        };
        nutcracker_parallel::map_with(&unfinished, at_once, self.stop, || Ok(()), train).map(drop)
    }

    /// Gives the run's model at its budget.
    fn train_one(
        &self,
        run: usize,
        place: &RunFolder,
        threads: usize,
        stop: &Stop,
        watcher: &dyn Watcher,
    ) -> Result<Model> {
        let open_run = OpenRun::for_training(place)?;
        let config = self.config(run);
        let mut trainer = Trainer::new(self.game, &config, &place.0)
            .threads(threads)
            .stop(stop);
        let state = open_run.plan.as_ref().map(|(plan, _)| &plan.state);
        if let Some(state) = state.filter(|state| !state.config.is_empty()) {
            let changes = config.changes(&state.config(&config.catalog)?);
            let changes: Vec<&str> = changes.iter().map(|change| change.0.as_str()).collect();
            ensure!(
                changes.is_empty(),
                "it was trained on with another {}; {REMEDY}",
                changes.join(", ")
            );
        }
        let (iteration, spent) =
            state.map_or((0, 0.0), |state| (state.progress.iteration, state.seconds));
        match self.budget {
            Budget::Iterations(iterations) if iteration > iterations => {
                return self.model_at_budget(place);
            }
            Budget::Time(time) if spent > time.as_secs_f64() => return self.model_at_budget(place),
            Budget::Iterations(iterations) => trainer.iterations = Some(iterations),
            Budget::Time(time) => {
                trainer.time = Some(time.saturating_sub(Duration::from_secs_f64(spent.max(0.0))))
            }
        }
        trainer.is_time_strict = true;
        trainer.init = self.init.filter(|_| open_run.plan.is_none()).cloned();
        let mut observer = (
            Relay {
                run,
                place,
                budget: self.budget,
                watcher,
            },
            Reporter::new(self.game, &place.0),
        );
        Ok(trainer
            .run_with(open_run, &mut NoWorkers, &mut observer)?
            .model
            .0)
    }

    /// For a run that may have gone past its budget.
    fn model_at_budget(&self, place: &RunFolder) -> Result<Model> {
        let iteration = match self.budget {
            Budget::Iterations(iterations) => iterations,
            Budget::Time(time) => {
                let history = Metrics::read(&place.metrics())?;
                history
                    .iter()
                    .rfind(|line| line.seconds <= time.as_secs_f64())
                    .map_or(0, |line| line.iteration)
            }
        };
        let gone = |_| {
            Error::input(format!(
                "it was trained past its budget, and checkpoint {iteration} is gone; {REMEDY}"
            ))
        };
        place.model(Pick::Iteration(iteration)).map_err(gone)
    }
}

struct Relay<'a> {
    run: usize,
    place: &'a RunFolder,
    budget: Budget,
    watcher: &'a dyn Watcher,
}

impl Observer for Relay<'_> {
    fn notice(&mut self, message: &str) {
        self.watcher
            .notice(&format!("{}: {message}", self.place.0.display()));
    }

    fn committed(&mut self, metrics: &Metrics) -> Result<()> {
        let share = match self.budget {
            Budget::Time(time) => metrics.seconds / time.as_secs_f64(),
            Budget::Iterations(iterations) => metrics.iteration as f64 / iterations as f64,
        };
        self.watcher.progress(self.run, share.min(1.0));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_testing::setup;

    use super::*;

    #[test]
    fn runs_share_no_apple_gpu_and_no_core_that_is_timed() {
        let share = |devices: &str, budget: Budget| {
            let (game, config) = setup("");
            let arms = &crate::compare::arms::combine(
                &config,
                &[],
                &[format!("training.device={devices}")],
                3,
            )
            .unwrap();
            Experiment {
                game: &game,
                arms,
                seeds: 3,
                budget,
                init: None,
                stop: &Stop::new(),
            }
            .share_out(1200, None)
        };
        assert_eq!(share("cpu,cuda", Budget::Iterations(1)), (200, 6));
        assert_eq!(share("cpu,mps", Budget::Iterations(1)).1, 1);
        let (each, at_once) = share("cpu,cuda", Budget::Time(PROBE));
        assert!(each * at_once <= limits::cores());
    }
}
