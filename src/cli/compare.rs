use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use nutcracker_arena::ladder::{self, Results};
use nutcracker_arena::players::Entrant;
use nutcracker_arena::{Estimate, Match};
use nutcracker_cli::options::{self, LimitFlags};
use nutcracker_cli::output::{self, Progress, roughly, say};
use nutcracker_cli::signals;
use nutcracker_engine::game::Game;
use nutcracker_engine::players::Limit;
use nutcracker_engine::{Catalog, Error, GameList, Games, Result, Task, limits};
use nutcracker_store::{models, text};
use serde_json::json;

use super::config_flags::ConfigFlags;
use super::init::Init;
use super::match_flags::{AdjudicationFlag, MATCH_LIMIT};
use crate::compare::arms::{self, Arm};
use crate::compare::folder::{Budget, Folder, Parent};
use crate::compare::statistics::{self, Contrast, MOST_SEEDS};
use crate::compare::training::{Experiment, Watcher};
use crate::report::runs::{self, Curve};
use crate::report::table::Table;
use crate::report::{self, Axis};
use crate::train::rating::Verdict;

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
    #[arg(long, value_name = "N", default_value = "3", value_parser = options::whole::<usize>(1, MOST_SEEDS as u64))]
    seeds: usize,
    /// Minutes of training for each run. They may grow too
    #[arg(long, value_name = "M", value_parser = options::minutes, group = "budget")]
    minutes: Option<Duration>,
    /// Iterations of training for each run. They may grow too
    #[arg(long, value_name = "N", value_parser = options::whole::<u64>(1, 1 << 40), group = "budget")]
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

/// What a comparison has come to.
pub struct Findings {
    folder: Folder,
    /// That of each run at its budget.
    training: Vec<nutcracker_engine::network::Progress>,
    /// `None` if a run has learned nothing, so that no game was played.
    contrasts: Option<Vec<Contrast>>,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        signals::interruption();
        let init = Init::of(self.init.as_deref(), &self.config, games)?
            .as_ref()
            .map(Init::model)
            .transpose()?;
        let parent = init.map(|init| Parent::of(&self.out, init));
        let arms = &self.arms(parent.as_ref(), games)?;
        let assignments = self.config.assignments()?;
        if let Some((key, _)) = arms[0]
            .choices
            .iter()
            .find(|(key, _)| assignments.sets(key))
        {
            return Err(Error::input(format!(
                "give --vary {key} or --set {key}, not both"
            )));
        }
        self.config
            .note_idle_keys(&Vec::from_iter(arms.iter().map(|arm| &arm.config)))?;
        let budget = self.minutes.map_or(
            Budget::Iterations(self.iterations.unwrap_or(1)),
            Budget::Time,
        );
        let stopped = self.last_words();
        // Whatever is finished is on disk.
        signals::cut_off_with(stopped.clone());
        let finished = games.run(
            &arms[0].config.rules,
            &self,
            (&arms[..], budget, parent.as_ref()),
        )?;
        match finished {
            Some(findings) => self.present(&findings, arms, budget),
            None => {
                stopped();
                Ok(())
            }
        }
    }

    /// The flags apply on top of the defaults, or of what a comparison that has begun has stored.
    fn arms(&self, parent: Option<&Parent>, catalog: &Catalog) -> Result<Vec<Arm>> {
        let init = parent.map(|parent| &parent.model);
        let defaults = self.config.starting_point(init, catalog)?;
        let sources = self.config.sources(catalog)?;
        let new_arms = arms::combine(&defaults, &sources, &self.vary, self.seeds)?;
        let Some(stored) = Folder::stored_config(&self.out, &defaults, parent)? else {
            return Ok(new_arms);
        };
        let arms = arms::combine(&stored, &sources, &self.vary, self.seeds)?;
        for (key, _, kept) in new_arms[0].config.changes(&arms[0].config) {
            output::note(format!(
                "note: {key} stays {kept}, as when the comparison began"
            ));
        }
        if parent.is_some_and(|parent| parent.is_stand_in) {
            output::note("note: --init is skipped, as the comparison began from other weights");
        }
        Ok(arms)
    }

    fn last_words(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let words = match self.json {
            true => json!({ "is_finished": false, "arms": [] }).to_string(),
            false => {
                "The comparison is not finished. The same command goes on from here.".to_owned()
            }
        };
        let once = std::sync::Arc::new(std::sync::Once::new());
        move || once.call_once(|| say(&words))
    }

    fn limit(&self) -> Limit {
        self.limit.limit().or(MATCH_LIMIT)
    }

    fn games(&self, runs: usize) -> u64 {
        self.games
            .unwrap_or(GAMES_OF_A_RUN.div_ceil(runs as u64 - 1))
            .next_multiple_of(2)
    }

    fn present(
        &self,
        Findings {
            folder,
            training,
            contrasts,
        }: &Findings,
        arms: &[Arm],
        budget: Budget,
    ) -> Result<()> {
        let runs = arms.len() * self.seeds;
        let curve = |run: usize| {
            Ok(Curve::read(&arms[run % arms.len()].name, &folder.run(run))?
                .up_to(training[run].iteration))
        };
        let curves = (0..runs).map(curve).collect::<Result<Vec<_>>>()?;
        let is_rated = contrasts.is_some();
        let contrasts = &contrasts
            .clone()
            .unwrap_or_else(|| vec![Contrast::default(); arms.len()]);
        let mut table = Table::new(["setting", "Elo [95%]", "its runs", "games trained"]);
        let mut conclusions = Vec::new();
        let mut fields = Vec::new();
        for (index, (Arm { name, .. }, contrast)) in arms.iter().zip(contrasts).enumerate() {
            let numbers = || (index..runs).step_by(arms.len());
            let games = numbers().map(|run| training[run].games).sum::<u64>() / self.seeds as u64;
            let elos: Vec<String> = contrast
                .runs
                .iter()
                .map(|elo| format!("{:+}", elo.round() + 0.0))
                .collect();
            let lead = match (is_rated, index) {
                (false, _) => "-".to_owned(),
                (_, 0) => "0".to_owned(),
                // One seed gives no interval.
                _ if contrast.lead.low.is_none() => {
                    format!("{:+.0}", contrast.lead.elo.unwrap_or(0.0).round() + 0.0)
                }
                _ => contrast.lead.to_string(),
            };
            table.add([name.clone(), lead, elos.join(" "), games.to_string()]);
            conclusions
                .extend((index > 0 && is_rated).then(|| contrast.conclusion(name, &arms[0].name)));
            let is_declining = |&run: &usize| {
                curves[run].last().rating_summary.progress.verdict == Verdict::Declining
            };
            for run in numbers().filter(is_declining) {
                let place = folder.run(run).0;
                conclusions.push(format!(
                    "A run of {name} was getting worse when last rated: {}.",
                    place.display()
                ));
            }
            let Estimate { elo, low, high } = contrast.lead;
            let places: Vec<String> = numbers()
                .map(|run| folder.run(run).0.display().to_string())
                .collect();
            fields.push(json!({
                "name": name, "elo": elo, "elo_low": low, "elo_high": high, "runs": places, "run_elos": contrast.runs,
                "is_significant": contrast.is_significant, "games_trained": games,
                "seeds_needed": contrast.seeds_needed.filter(|_| !contrast.is_significant),
            }));
        }
        if !is_rated {
            conclusions.push(format!(
                "Nothing can be concluded, as some runs finished no iteration with {budget}. The same command with more \
                 minutes goes on from here."
            ));
        }
        let method = format!(
            "Rules: {}. Each setting was trained {} times with {budget}{}. Every two runs played {} games at {} a turn. \
             The intervals include the spread between seeds.",
            arms[0].config.catalog.label(&arms[0].config.rules),
            self.seeds,
            self.init
                .as_ref()
                .map_or(String::new(), |init| format!(", from {init}")),
            if is_rated { self.games(runs) } else { 0 },
            self.limit().describe(),
        );
        let charts = runs::rating(&curves, Axis::Time) + &runs::charts(&curves, Axis::Games);
        let body = [
            report::paragraphs(&conclusions),
            table.to_html(),
            report::paragraphs(&[method]),
            report::grid(&charts),
        ];
        report::write_page(
            report::COMPARISON_PAGE,
            &folder.page(),
            "Which setting is better?",
            &body.concat(),
        )?;
        let page = folder.page().display().to_string();
        say(match self.json {
            true => {
                json!({ "is_finished": true, "arms": fields, "conclusions": conclusions, "report": page }).to_string()
            }
            false => {
                format!("{table}\n{}\nThe learning curves are in {}.", conclusions.join("\n"), text::printable(page))
            }
        });
        Ok(())
    }
}

impl Task<(&[Arm], Budget, Option<&Parent>)> for &Args {
    type Output = Option<Findings>;

    /// Trains and plays what is missing. Gives `None` if it is stopped.
    fn run_on<G: Game>(
        self,
        game: &G,
        (arms, budget, parent): (&[Arm], Budget, Option<&Parent>),
    ) -> Result<Option<Findings>> {
        let seeds = self.seeds;
        let stop = &signals::interruption();
        let init = parent.map(|parent| &parent.model);
        let experiment = Experiment {
            game,
            arms,
            seeds,
            budget,
            init,
            stop,
        };
        let runs = experiment.runs();
        let threads = self.threads.unwrap_or(limits::cores());
        let speeds = experiment.check()?;
        let (each, _) = experiment.share_out(threads, None);
        experiment.expect_differences(experiment.most_games(&speeds, each))?;
        let mut folder = Folder::open(&self.out, arms, budget, parent, each)?;
        let mut results = Results::open(&folder.results())?;
        let (_, at_once) = experiment.share_out(threads, Some(folder.threads()));
        let games = self.games(runs) * (runs * (runs - 1) / 2) as u64;

        let left = (0..runs).filter(|&run| !folder.is_finished(run));
        let left: Vec<f64> = left
            .map(|run| experiment.forecast_of_run(run, speeds[run % arms.len()], folder.threads()))
            .collect();
        let training: f64 = left
            .chunks(at_once)
            .map(|wave| wave.iter().copied().fold(0.0, f64::max))
            .sum();
        let game_seconds = Experiment::<G>::forecast_of_game(
            self.limit(),
            speeds.iter().sum::<f64>() / arms.len() as f64,
        );
        output::note(format!(
            "{} of {runs} runs to train, {} at a time: about {}. Then up to {games} games between them: about {}.",
            left.len(),
            at_once.min(runs),
            roughly(training),
            roughly(games as f64 * game_seconds / threads as f64),
        ));

        let shares = (0..runs)
            .map(|run| f64::from(folder.is_finished(run)))
            .collect();
        let display = Display {
            progress: Progress::new(100, "% trained"),
            shares: Mutex::new(shares),
        };
        experiment.train(&mut folder, at_once, &display)?;
        drop(display);
        if stop.is_requested() {
            return Ok(None);
        }

        let models = (0..runs)
            .map(|run| models::read(&folder.rated_model(run)))
            .collect::<Result<Vec<_>>>()?;
        let training: Vec<_> = models.iter().map(|model| model.progress).collect();
        if training.iter().any(|run| run.iteration == 0) {
            return Ok(Some(Findings {
                folder,
                training,
                contrasts: None,
            }));
        }
        experiment.expect_differences(training.iter().map(|run| run.games).max().unwrap_or(0))?;
        let entrants: Vec<Entrant> = models
            .iter()
            .map(|model| Entrant::model(model, self.limit()))
            .collect();
        let plan = Match {
            adjudicates: self.adjudication.is_on,
            ..Match::new(game, entrants[0].clone(), entrants[1].clone())
        };
        let plan = plan
            .games(self.games(runs))
            .seed(arms[0].config.training.seed)
            .threads(threads)
            .stop(stop);
        let progress = Progress::new(games, "games");
        let ladder = ladder::play(
            &plan,
            &entrants,
            &ladder::round_robin(runs),
            &mut results,
            |games| progress.advance(games, ""),
        );
        ladder.failure.map_or(Ok(()), Err)?;
        let is_fair = ladder.left_out.is_empty();
        is_fair.then_some(()).ok_or_else(|| {
            Error::failure("the players could not keep to --movetime; give them more")
        })?;
        let contrasts = || Some(statistics::contrasts(arms.len(), seeds, &ladder.meetings));
        Ok((!stop.is_requested()).then(|| Findings {
            folder,
            training,
            contrasts: contrasts(),
        }))
    }
}

struct Display {
    progress: Progress,
    /// Of each run's budget.
    shares: Mutex<Vec<f64>>,
}

impl Watcher for Display {
    fn notice(&self, message: &str) {
        self.progress.note(message);
    }

    fn progress(&self, run: usize, share: f64) {
        let mut shares = self.shares.lock().unwrap_or_else(PoisonError::into_inner);
        shares[run] = share;
        let finished = shares.iter().filter(|&&share| share == 1.0).count();
        self.progress
            .bar
            .set_position((100.0 * shares.iter().sum::<f64>() / shares.len() as f64) as u64);
        self.progress
            .advance(0, format!("({finished} of {} runs finished)", shares.len()));
    }
}
