mod data;
mod display;

use std::path::{Path, PathBuf};
use std::time::Duration;

use data::Study;
use display::{Display, Ends, LastSaved};
use nutcracker_cli::{options, output, signals};
use nutcracker_engine::game::Game;
use nutcracker_engine::{Catalog, GameList, Games, Model, Result, Task, ensure, limits};
use nutcracker_selfplay::stored::{files_of, rules_in};
use nutcracker_store::config::Overrides;
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::{Config, files};

use super::config_flags::ConfigFlags;
use super::init::Init;
use crate::cluster::RemoteWorkers;
use crate::report::Reporter;
use crate::train::Trainer;
use crate::train::resume::OpenRun;
use crate::train::workers::NoWorkers;

/// Train a player by self-play. The same command again resumes.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigFlags,
    /// The run folder [default: runs/<rules>, or with --data runs/<rules>-data]
    #[arg(long, value_name = "DIR", value_parser = options::output())]
    run: Option<PathBuf>,
    /// End this call after so many minutes, or after its first iteration if that takes longer. With
    /// --data, the iteration in progress is finished
    #[arg(long, value_name = "M", value_parser = options::minutes)]
    minutes: Option<Duration>,
    /// End when the run has so many iterations in all
    #[arg(long, value_name = "N", value_parser = options::whole::<u64>(1, 1 << 40))]
    iterations: Option<u64>,
    /// Build a new run on this model, also with other rules, another board or a larger [network]
    #[arg(long, value_name = "MODEL")]
    init: Option<String>,
    /// Learn from the games of these runs, shards or record files, in place of self-play. Without
    /// --minutes or --iterations it goes once through those that are new to the run
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with = "broker")]
    data: Vec<PathBuf>,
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

/// What the flags and the run folder come to.
struct Start {
    open_run: OpenRun,
    config: Config,
    /// For a new run.
    parent: Option<Model>,
    /// The shards and record files that `--data` comes to.
    data_files: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        signals::interruption();
        let last_saved = LastSaved::default();
        let for_signal = last_saved.clone();
        let json = self.json;
        // A single step can take longer than a stop may, and every finished iteration is on disk.
        signals::cut_off_with(move || for_signal.say(json));
        let start = self.settle(games)?;
        games.run(
            &start.config.rules.clone(),
            &self,
            (start, last_saved.clone()),
        )?;
        last_saved.say(json);
        Ok(())
    }

    fn threads(&self) -> usize {
        self.threads.unwrap_or(limits::cores())
    }

    fn settle(&self, catalog: &Catalog) -> Result<Start> {
        let data_files = files_of(&self.data).map_err(|error| error.at("--data"))?;
        let catalog = &catalog.with_default(rules_in(&data_files, catalog));
        let sources = self.config.sources(catalog)?;
        let init = Init::of(self.init.as_deref(), &self.config, catalog)?;
        let folder = self.folder(init.as_ref(), catalog)?;
        for path in &self.data {
            ensure!(
                !files::resolve(path).starts_with(files::resolve(&folder.0)),
                "--data: {} belongs to the run that is to learn from it, whose old games get deleted; give --run another folder",
                path.display()
            );
        }
        let open_run = OpenRun::for_training(&folder)?;
        let parent = match (&init, &open_run.plan) {
            (Some(init), Some(_)) => {
                init.expect_to_have_begun(&open_run)?;
                output::note("--init is skipped, as the run has begun from its parent");
                None
            }
            _ => init.as_ref().map(Init::model).transpose()?,
        };
        let config = match open_run.stored_config(catalog)? {
            Some(stored) => stored.with(&sources)?,
            None => {
                let first = parent
                    .as_ref()
                    .or(open_run.plan.as_ref().map(|(_, model)| model));
                self.new_config(
                    &self.config.starting_point(first, catalog)?,
                    &sources,
                    self.threads(),
                )?
            }
        };
        self.config.note_idle_keys(&[&config])?;
        if !self.data.is_empty() {
            data::check_settings(&config, &self.config.assignments()?)?;
        }
        Ok(Start {
            open_run,
            config,
            parent,
            data_files,
        })
    }

    fn folder(&self, init: Option<&Init>, catalog: &Catalog) -> Result<RunFolder> {
        if let Some(folder) = &self.run {
            return Ok(RunFolder(folder.clone()));
        }
        let rules = self
            .config
            .starting_point(init.map(Init::model).transpose()?.as_ref(), catalog)?
            .rules;
        let suffix = if self.data.is_empty() { "" } else { "-data" };
        Ok(RunFolder(
            Path::new("runs").join(catalog.label(&rules) + suffix),
        ))
    }

    /// The flags on top of what suits this machine.
    fn new_config(&self, usual: &Config, sources: &[Overrides], threads: usize) -> Result<Config> {
        let mut config = usual
            .clone()
            .for_threads(if self.data.is_empty() { threads } else { 1 });
        if self.broker.is_some() {
            // The trainer alone rates, so a share of all workers' simulations would soon be most of
            // its work.
            config.evaluation.share /= 4.0;
        }
        let config = config.with(sources)?;
        let usual = usual.with(sources)?;
        if config.self_play.games != usual.self_play.games {
            let games = config.self_play.games;
            output::note(format!(
                "self_play.games is {games}, to keep {threads} threads busy"
            ));
        }
        if config.evaluation.share != usual.evaluation.share {
            let share = config.evaluation.share;
            output::note(format!(
                "evaluation.share is {share}, to leave the trainer time for more workers"
            ));
        }
        Ok(config)
    }

    /// The run's name on the server.
    fn name(&self, folder: &Path) -> String {
        let folder = std::path::absolute(folder).unwrap_or_default();
        self.name.clone().unwrap_or_else(|| {
            folder
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        })
    }
}

impl Task<(Start, LastSaved)> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, (start, last_saved): (Start, LastSaved)) -> Result<()> {
        let Start {
            open_run,
            config,
            parent,
            data_files,
        } = start;
        let folder = &open_run.folder.0.clone();
        let mut trainer = Trainer {
            iterations: self.iterations,
            time: self.minutes,
            // Workers may never come, and the server keeps the games that they have sent.
            is_time_strict: self.broker.is_some() && !config.self_play.trainer_plays,
            init: parent,
            ..Trainer::new(game, &config, folder)
                .threads(self.threads())
                .stop(&signals::interruption())
        };
        let study = (!data_files.is_empty())
            .then(|| Study::prepare(data_files, &open_run, &mut trainer))
            .transpose()?;
        let ends = Ends {
            time: trainer.time,
            iterations: trainer.iterations,
        };
        let display = Display::new(folder, &config, game.page().is_some(), last_saved, ends);
        let notifier = display.progress.notifier();
        let mut observer = (display, Reporter::new(game, folder));
        match (&self.broker, study) {
            (Some(url), _) => {
                let mut intake =
                    RemoteWorkers::connect(url, &self.name(folder), &trainer, notifier)?;
                trainer
                    .run_with(open_run, &mut intake, &mut observer)
                    .map(drop)
            }
            (None, Some(study)) => study.run(&trainer, open_run, observer),
            (None, None) => trainer
                .run_with(open_run, &mut NoWorkers, &mut observer)
                .map(drop),
        }
    }
}
