use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::json;

use super::options::{self, ConfigFlags, Defaults};
use super::output::{self, Progress, say};
use super::signals;
use crate::arena::Estimate;
use crate::config::Layer;
use crate::game::Game;
use crate::game::registry::{self, AnyGame, with_game};
use crate::io::text;
use crate::network::Ancestor;
use crate::players::spec::Spec;
use crate::self_play::ThreadPool;
use crate::training::folder::{Pick, RunFolder};
use crate::training::metrics::Log;
use crate::training::resume::Opening;
use crate::training::{Metrics, Observer, Summary, Trainer, locate};
use crate::{Config, Error, Model, Result, limits};

/// Train a player by self-play. The same command again resumes.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nutcracker train --rules full --minutes 3")]
pub struct Args {
    #[command(flatten)]
    config: ConfigFlags,
    /// The run folder [default: runs/<rules>]
    #[arg(long, value_name = "DIR", value_parser = options::output())]
    run: Option<PathBuf>,
    /// End this call after so many minutes, or after its first iteration if that takes longer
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
        let load = || self.init.as_deref().map(|init| self.config.parent(&Spec::parse(init)?, defaults)).transpose();
        let named = || {
            let rules = self.config.starting_point(load()?.as_ref(), defaults)?.rules;
            Ok::<_, Error>(Path::new("runs").join(registry::label(&rules)))
        };
        let opening = Opening::for_training(&RunFolder(self.run.clone().map_or_else(named, Ok)?))?;
        let init = match (&self.init, &opening.plan) {
            (Some(init), Some(_)) => {
                self.expect_own_parent(init, &opening, defaults)?;
                output::note("--init is skipped, as the run has begun from its parent");
                None
            }
            _ => load()?,
        };
        let config = match opening.stored_config(&defaults.rules)? {
            Some(stored) => stored.with(&layers)?,
            None => {
                let first = init.as_ref().or(opening.plan.as_ref().map(|(_, model)| model));
                self.new_config(&self.config.starting_point(first, defaults)?, &layers, threads)?
            }
        };
        self.config.note_idle_keys(&[&config])?;
        Ok((opening, config, init))
    }

    /// The command that began a run also resumes it, even if its parent has learned more since, or is gone.
    fn expect_own_parent(&self, init: &str, opening: &Opening, defaults: &Defaults) -> Result<()> {
        let parent = opening.parent().ok_or_else(|| opening.other_origin())?;
        if Spec::is_gone(init) {
            output::note(format!("{init} is gone, and the run no longer needs it"));
            return Ok(());
        }
        let spec = Spec::parse(init)?;
        spec.expect_bare_model(&[])?;
        let log = spec.path().filter(|path| path.is_dir() || locate::follows_a_run(path)).map(|path| {
            Log::read(&RunFolder(if path.is_dir() { path.to_owned() } else { path.with_file_name("") }).metrics())
        });
        let is_other_pick = matches!(spec.pick, Some(Pick::Iteration(picked)) if picked != parent.training.iteration);
        if !is_other_pick && log.transpose()?.is_some_and(|log| log.agrees_with(&parent.training) == Some(true)) {
            return Ok(());
        }
        let model = self.config.parent(&spec, defaults)?;
        let is_older_self = |old: &Ancestor| old.training == parent.training && old.rules == model.rules;
        let is_newer_builtin = spec.path().is_none() && model.parents.iter().any(is_older_self);
        if is_newer_builtin {
            return Ok(());
        }
        let rules = opening.plan.as_ref().map_or(&model.rules, |(_, own)| &own.rules);
        with_game!(&AnyGame::from_table(rules)?, game => opening.expect_parent(game, &model))
    }

    /// The flags on top of what suits this machine.
    fn new_config(&self, usual: &Config, layers: &[Layer], threads: usize) -> Result<Config> {
        let mut config = usual.clone().for_threads(threads);
        if self.broker.is_some() {
            // The trainer alone rates, so a share of all workers' simulations would soon be most of its work.
            config.evaluation.share /= 4.0;
        }
        let config = config.with(layers)?;
        let usual = usual.with(layers)?;
        if config.self_play.games != usual.self_play.games {
            let games = config.self_play.games;
            output::note(format!("self_play.games is {games}, to keep {threads} threads busy"));
        }
        if config.evaluation.share != usual.evaluation.share {
            let share = config.evaluation.share;
            output::note(format!("evaluation.share is {share}, to leave the trainer time for more workers"));
        }
        Ok(config)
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
        // Workers may never come, and the server keeps the games that they have sent.
        let is_time_strict = self.broker.is_some() && !config.self_play.trainer_plays;
        with_game!(AnyGame::from_table(&config.rules)?, game => {
            self.train(&Trainer { game, config, folder, iterations, time, is_time_strict, threads, init, stop }, opening, &farewell)?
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
        if iteration == 0 {
            return say("No iteration is finished yet. The same train command goes on from here.");
        }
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
