use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::json;

use super::options::{self, ConfigFlags, Defaults, RulesFlag};
use super::output::{self, Progress, say};
use super::signals;
use crate::arena::Estimate;
use crate::config::Layer;
use crate::game::Game;
use crate::game::registry::{self, AnyGame, with_game};
use crate::io::text;
use crate::self_play::ThreadPool;
use crate::training::folder::RunFolder;
use crate::training::resume::Opening;
use crate::training::{Metrics, Observer, Summary, Trainer};
use crate::{Config, Model, Result, limits};

/// Train a player by self-play. The same command again resumes.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nutcracker train --rules full --minutes 3")]
pub struct Args {
    #[command(flatten)]
    config: ConfigFlags,
    /// The run folder [default: runs/<rules>]
    #[arg(long, value_name = "DIR")]
    run: Option<PathBuf>,
    /// End this call after so many minutes
    #[arg(long, value_name = "M", value_parser = options::minutes)]
    minutes: Option<Duration>,
    /// End when the run has so many iterations in all
    #[arg(long, value_name = "N", value_parser = options::whole::<u64>(1, 1 << 40))]
    iterations: Option<u64>,
    /// Build a new run on this model, also with other rules on its board or a larger [network]
    #[arg(long, value_name = "MODEL")]
    init: Option<String>,
    /// Threads that play and learn [default: all cores]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    threads: Option<usize>,
    /// Take games from workers through this Valkey or Redis server, as in redis://HOST
    #[arg(long, value_name = "URL")]
    broker: Option<String>,
    /// The run's name on the server [default: the run folder's]
    #[arg(long, requires = "broker")]
    name: Option<String>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    /// The folder, the configuration in force, and the model to start from.
    fn settle(&self, threads: usize, defaults: &Defaults) -> Result<(Opening, Config, Option<Model>)> {
        let layers = self.config.layers()?;
        let open = |folder: PathBuf| Opening::for_training(&RunFolder(folder));
        let opening = self.run.clone().map(open).transpose()?;
        // A resume does not need the model, which may be gone.
        let has_begun = opening.as_ref().is_some_and(|opening| opening.plan.is_some());
        let init = match self.init.as_deref().filter(|_| !has_begun) {
            Some(player) => {
                let defaults = Defaults { rules: Layer::rules(&defaults.rules, &layers)?, ..defaults.clone() };
                Some(RulesFlag { rules: None }.model(player, &defaults)?)
            }
            None => None,
        };
        let rules = init.as_ref().map_or(defaults.rules.clone(), |(game, _)| game.rules());
        let named = || open(Path::new("runs").join(registry::label(&Layer::rules(&rules, &layers)?)));
        let opening = opening.map_or_else(named, Ok)?;
        let config = match opening.stored_config(&defaults.rules)? {
            Some(stored) => stored.with(&layers)?,
            None => {
                let usual = Config::defaults(&Layer::rules(&rules, &layers)?);
                let mut config = usual.clone().for_threads(threads);
                if self.broker.is_some() {
                    // The trainer alone rates, so a share of all workers' simulations would soon be most of its work.
                    config.evaluation.share /= 4.0;
                }
                if let Some((game, model)) = &init {
                    config.network = with_game!(game, game => model.shape.config(game));
                }
                let config = config.with(&layers)?;
                let usual = usual.with(&layers)?;
                if config.self_play.games != usual.self_play.games {
                    let games = config.self_play.games;
                    output::note(format!("self_play.games is {games}, to keep {threads} threads busy"));
                }
                if config.evaluation.share != usual.evaluation.share {
                    let share = config.evaluation.share;
                    output::note(format!("evaluation.share is {share}, to leave the trainer time for more workers"));
                }
                config
            }
        };
        if self.init.is_some() && init.is_none() {
            output::note("--init is skipped, as the run has begun");
        }
        Ok((opening, config, init.map(|init| init.1)))
    }

    pub fn run(self, defaults: &Defaults) -> Result<()> {
        let stop = signals::interruption();
        let farewell = Farewell::default();
        let last_words = farewell.clone();
        let json = self.json;
        // A single step can take longer than a stop may, and every finished iteration is on disk.
        signals::cut_off_with(move || last_words.say(json));
        let threads = self.threads.unwrap_or(limits::cores());
        let (opening, config, init) = self.settle(threads, defaults)?;
        let folder = opening.folder.0.clone();
        let iterations = self.iterations;
        let time = self.minutes;
        with_game!(AnyGame::from_table(&config.rules)?, game => {
            self.train(&Trainer { game, config, folder, iterations, time, threads, init, stop }, opening, &farewell)?
        });
        farewell.say(json);
        Ok(())
    }

    fn train<G: Game>(&self, trainer: &Trainer<G>, opening: Opening, farewell: &Farewell) -> Result<Summary> {
        let display = Display {
            progress: Progress::new(trainer.config.self_play.rounds, "rounds"),
            status: String::new(),
            folder: trainer.folder.clone(),
            farewell: farewell.clone(),
        };
        let mut observer = (display, crate::report::Reporter::new(&trainer.folder));
        let Some(url) = &self.broker else {
            return trainer.run_with(opening, &mut ThreadPool::new(trainer.threads)?, &mut observer);
        };
        let folder = std::path::absolute(&trainer.folder).unwrap_or_default();
        let name =
            self.name.clone().unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into_owned());
        let mut intake = crate::cluster::Intake::connect(url, &name, trainer, observer.0.progress.notifier())?;
        trainer.run_with(opening, &mut intake, &mut observer)
    }
}

/// The run's folder and its last saved iteration, for whichever thread ends the program.
#[derive(Clone, Default)]
struct Farewell(Arc<Mutex<Option<(PathBuf, Metrics)>>>);

impl Farewell {
    fn update(&self, folder: &Path, metrics: Metrics) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some((folder.to_owned(), metrics));
    }

    /// Only the first call speaks.
    fn say(&self, json: bool) {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((folder, metrics)) = last.take() else { return };
        if json {
            let mut fields = json!(metrics);
            fields["run"] = folder.to_string_lossy().into();
            fields["signal"] = signals::cause().into();
            return say(fields);
        }
        let run = text::printable(shell_words::quote(&folder.to_string_lossy()));
        let Metrics { iteration, games, positions, seconds, .. } = metrics;
        say(format!("{run}: {iteration} iterations, {games} games, {positions} positions in {seconds:.0} s"));
        if let Some(iteration) = metrics.rated_iteration {
            say(format!("Iteration {iteration} is rated {} Elo against the alpha-beta baseline.", rating(&metrics)));
        }
        say(format!(
            "\nNext:\n  nutcracker serve {run}\n  nutcracker arena {run} alphabeta --movetime 10\n  \
             nutcracker export {run} --format bot --out my-bot\n\
             The same train command goes on from here. The charts are in {}.",
            text::printable(RunFolder(folder).report().display())
        ));
    }
}

fn rating(metrics: &Metrics) -> Estimate {
    Estimate { elo: metrics.elo, low: metrics.elo_low, high: metrics.elo_high }
}

struct Display {
    progress: Progress,
    status: String,
    folder: PathBuf,
    farewell: Farewell,
}

impl Observer for Display {
    fn notice(&mut self, message: &str) {
        self.progress.note(message);
    }

    fn opened(&mut self, last: &Metrics, _: &[Metrics]) -> Result<()> {
        self.farewell.update(&self.folder, last.clone());
        Ok(())
    }

    fn round(&mut self, iteration: u64, rounds_done: u64, rounds: u64) {
        self.progress.bar.set_length(rounds);
        self.progress.bar.set_position(rounds_done);
        self.progress.bar.set_message(format!("of iteration {iteration}{}", self.status));
    }

    fn committed(&mut self, metrics: &Metrics) -> Result<()> {
        self.farewell.update(&self.folder, metrics.clone());
        let Metrics { iteration, games, policy_loss, value_loss, sims_per_second, .. } = metrics;
        self.status = metrics.elo.map_or(String::new(), |_| format!(", Elo {}", rating(metrics)));
        self.status +=
            &format!(", {games} games, loss {policy_loss:.3} + {value_loss:.3}, {:.0}k sims/s", sims_per_second / 1e3);
        for (name, worker) in &metrics.workers {
            self.status +=
                &format!("; {name}: {:.0} games/s, {:.1} iterations stale", worker.games_per_second, worker.staleness);
        }
        self.status.extend(metrics.dropped.iter().map(|(reason, batches)| format!("; dropped {batches} {reason}")));
        self.progress.now_and_then(format!("iteration {iteration}{}", self.status));
        Ok(())
    }
}
