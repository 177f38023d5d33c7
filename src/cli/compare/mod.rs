//! The command `compare`: it trains the runs, plays them against each other, and presents the
//! result.

mod findings;
mod progress;

use std::path::PathBuf;
use std::sync::{Arc, Once};
use std::time::Duration;

use findings::Findings;
use nutcracker_arena::Match;
use nutcracker_arena::ladder::{self, Results};
use nutcracker_arena::players::Entrant;
use nutcracker_arena::ratings::Meeting;
use nutcracker_cli::options::{self, LimitFlags};
use nutcracker_cli::output::{self, Progress, roughly, say};
use nutcracker_cli::signals;
use nutcracker_engine::game::Game;
use nutcracker_engine::players::Limit;
use nutcracker_engine::{Catalog, Error, GameList, Games, Model, Result, Task, ensure, limits};
use nutcracker_store::models;
use progress::TrainingProgress;
use serde_json::json;

use super::config_flags::ConfigFlags;
use super::init::Init;
use super::match_flags::{AdjudicationFlag, MATCH_LIMIT};
use crate::compare::arms::{self, Arm};
use crate::compare::statistics::{self, MOST_SEEDS};
use crate::compare::{Budget, Experiment, Folder, Parent, Probe, forecast};

/// Unless `--games` is given, each run plays about so many games, which rates it to some 10 Elo.
const GAMES_OF_A_RUN: u64 = 1000;

/// Find out which setting trains better: train each with several seeds, play them, and rate the
/// settings.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("budget").required(true))]
pub struct Args {
    /// A setting and its values; may be repeated, for every combination. The first is what the
    /// others are held against
    #[arg(long, value_name = "KEY=A,B,…", required = true)]
    vary: Vec<String>,
    /// Runs of each combination. It may grow when the command is repeated
    #[arg(long, value_name = "N", default_value = "3")]
    #[arg(value_parser = options::whole::<usize>(1, MOST_SEEDS as u64))]
    seeds: usize,
    /// Minutes of training for each run. They may grow too
    #[arg(long, value_name = "M", value_parser = options::minutes, group = "budget")]
    minutes: Option<Duration>,
    /// Iterations of training for each run. They may grow too
    #[arg(long, value_name = "N", group = "budget")]
    #[arg(value_parser = options::whole::<u64>(1, 1 << 40))]
    iterations: Option<u64>,
    /// The folder for the runs and the page. The same command again resumes
    #[arg(long, value_name = "DIR", value_parser = options::output())]
    out: PathBuf,
    #[command(flatten)]
    config: ConfigFlags,
    /// Start every run from this model's weights
    #[arg(long, value_name = "MODEL")]
    init: Option<String>,
    /// Games between every two runs [default: about 1000 in all for each run]
    #[arg(long, value_name = "N", value_parser = options::whole::<u64>(1, 1_000_000))]
    games: Option<u64>,
    #[command(flatten)]
    limit: LimitFlags,
    #[command(flatten)]
    adjudication: AdjudicationFlag,
    /// Threads in all [default: all cores]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    threads: Option<usize>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// The comparison that the flags and the folder describe.
pub struct Comparison {
    arms: Vec<Arm>,
    budget: Budget,
    parent: Option<Parent>,
    /// For the user: where a comparison that has begun departs from what the flags alone would
    /// give.
    notes: Vec<String>,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        signals::interruption();
        let comparison = self.comparison(games)?;
        self.check_assignments(&comparison.arms)?;
        let say_unfinished = self.unfinished_message();
        // Whatever is finished is on disk, so a signal may end the program at any moment.
        signals::cut_off_with(say_unfinished.clone());
        match games.run(&comparison.arms[0].config.rules, &self, &comparison)? {
            Some(findings) => findings.present(&self, &comparison)?,
            None => say_unfinished(),
        }
        Ok(())
    }

    /// The flags apply on top of the defaults, or of what a comparison that has begun has stored.
    fn comparison(&self, catalog: &Catalog) -> Result<Comparison> {
        let parent = match Init::of(self.init.as_deref(), &self.config, catalog)? {
            Some(init) => Some(Parent::of(&self.out, init.model()?)),
            None => None,
        };
        let init = parent.as_ref().map(|parent| &parent.model);
        let defaults = self.config.starting_point(init, catalog)?;
        let sources = self.config.sources(catalog)?;
        let mut arms = arms::combine(&defaults, &sources, &self.vary, self.seeds)?;

        let mut notes = Vec::new();
        if let Some(stored) = Folder::stored_config(&self.out, &defaults, parent.as_ref())? {
            let stored_arms = arms::combine(&stored, &sources, &self.vary, self.seeds)?;
            for (key, _, kept) in arms[0].config.changes(&stored_arms[0].config) {
                notes.push(format!("{key} stays {kept}, as when the comparison began"));
            }
            arms = stored_arms;
        }
        if parent.as_ref().is_some_and(|parent| parent.is_stand_in) {
            notes.push("--init is skipped, as the comparison began from other weights".to_owned());
        }
        let budget = match self.minutes {
            Some(time) => Budget::Time(time),
            None => Budget::Iterations(self.iterations.unwrap_or(1)),
        };
        Ok(Comparison {
            arms,
            budget,
            parent,
            notes,
        })
    }

    /// Refuses a `--set` of a key that is varied, and notes one that has no effect.
    fn check_assignments(&self, arms: &[Arm]) -> Result<()> {
        let assignments = self.config.assignments()?;
        for (key, _) in &arms[0].choices {
            ensure!(
                !assignments.sets(key),
                "give --vary {key} or --set {key}, not both"
            );
        }
        let configs: Vec<_> = arms.iter().map(|arm| &arm.config).collect();
        self.config.note_idle_keys(&configs)
    }

    /// A function that says that the comparison was stopped. Only its first call speaks.
    fn unfinished_message(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let message = if self.json {
            json!({ "is_finished": false, "arms": [] }).to_string()
        } else {
            "The comparison is not finished. The same command goes on from here.".to_owned()
        };
        let once = Arc::new(Once::new());
        move || once.call_once(|| say(&message))
    }

    fn threads(&self) -> usize {
        self.threads.unwrap_or(limits::cores())
    }

    fn limit(&self) -> Limit {
        self.limit.limit().or(MATCH_LIMIT)
    }

    /// The games between every two of so many runs.
    fn games_per_meeting(&self, runs: usize) -> u64 {
        let opponents = runs as u64 - 1;
        let games = self.games.unwrap_or(GAMES_OF_A_RUN.div_ceil(opponents));
        games.next_multiple_of(2)
    }

    fn total_games(&self, runs: usize) -> u64 {
        let meetings = runs * (runs - 1) / 2;
        self.games_per_meeting(runs) * meetings as u64
    }

    /// Says how long the comparison will take, and trains its unfinished runs.
    fn train<G: Game>(
        &self,
        experiment: &Experiment<G>,
        probe: &Probe,
        folder: &mut Folder,
    ) -> Result<()> {
        let runs = experiment.runs();
        let at_once = experiment.runs_at_once(self.threads(), folder.threads());
        let games = self.total_games(runs);
        let game_seconds = forecast::game_seconds(self.limit(), probe.mean_simulation_seconds());
        output::note(format!(
            "{} of {runs} runs to train, {} at a time: about {}. \
             Then up to {games} games between them: about {}.",
            experiment.unfinished_runs(folder).len(),
            at_once.min(runs),
            roughly(experiment.training_seconds(probe, folder, at_once)),
            roughly(games as f64 * game_seconds / self.threads() as f64),
        ));
        let progress = TrainingProgress::new(folder, runs);
        experiment.train(folder, at_once, &progress)
    }

    /// Plays the games between the runs' models that `results` does not have yet.
    fn play_round_robin<G: Game>(
        &self,
        experiment: &Experiment<G>,
        models: &[Model],
        results: &mut Results,
    ) -> Result<Vec<Meeting>> {
        let runs = models.len();
        let entrants: Vec<Entrant> = models
            .iter()
            .map(|model| Entrant::model(model, self.limit()))
            .collect();
        // The ladder copies these settings for each meeting, with that meeting's players.
        let mut template = Match::new(experiment.game, entrants[0].clone(), entrants[1].clone())
            .games(self.games_per_meeting(runs))
            .seed(experiment.arms[0].config.training.seed)
            .threads(self.threads())
            .stop(experiment.stop);
        template.adjudicates = self.adjudication.is_on;
        let progress = Progress::new(self.total_games(runs), "games");
        let pairings = ladder::round_robin(runs);
        let ladder = ladder::play(&template, &entrants, &pairings, results, |games| {
            progress.advance(games, "")
        });
        if let Some(failure) = ladder.failure {
            return Err(failure);
        }
        if !ladder.left_out.is_empty() {
            return Err(Error::failure(
                "the players could not keep to --movetime; give them more",
            ));
        }
        Ok(ladder.meetings)
    }
}

impl Task<&Comparison> for &Args {
    type Output = Option<Findings>;

    /// Trains and plays what is missing. Returns `None` if it is stopped.
    fn run_on<G: Game>(self, game: &G, comparison: &Comparison) -> Result<Option<Findings>> {
        let Comparison {
            arms,
            budget,
            parent,
            notes,
        } = comparison;
        let stop = &signals::interruption();
        let experiment = Experiment {
            game,
            arms,
            seeds: self.seeds,
            budget: *budget,
            init: parent.as_ref().map(|parent| &parent.model),
            stop,
        };
        let probe = experiment.probe()?;
        let threads = experiment.threads_per_run(self.threads());
        experiment.expect_differences(&probe, experiment.most_games(&probe, threads))?;
        let mut folder = Folder::open(&self.out, arms, *budget, parent.as_ref(), threads)?;
        let mut results = Results::open(&folder.results())?;
        for note in notes {
            output::note(format!("note: {note}"));
        }

        self.train(&experiment, &probe, &mut folder)?;
        if stop.is_requested() {
            return Ok(None);
        }
        let mut models = Vec::new();
        for run in 0..experiment.runs() {
            models.push(models::read(&folder.rated_model(run))?);
        }
        let mut findings = Findings {
            folder,
            training: models.iter().map(|model| model.progress).collect(),
            contrasts: None,
        };
        if models.iter().any(|model| model.progress.iteration == 0) {
            return Ok(Some(findings));
        }
        // The first check had only an upper bound on the runs' games.
        let most_games = models.iter().map(|model| model.progress.games).max();
        experiment.expect_differences(&probe, most_games.unwrap_or(0))?;

        let meetings = self.play_round_robin(&experiment, &models, &mut results)?;
        if stop.is_requested() {
            return Ok(None);
        }
        findings.contrasts = Some(statistics::contrasts(arms.len(), self.seeds, &meetings));
        Ok(Some(findings))
    }
}
