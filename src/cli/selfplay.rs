use std::path::PathBuf;
use std::time::Instant;

use nutcracker_arena::players::spec::Spec;
use nutcracker_cli::output::{self, Progress, say};
use nutcracker_cli::{options, signals};
use nutcracker_engine::game::Game;
use nutcracker_engine::{Error, GameList, Games, Model, Result, Task, ensure, limits};
use nutcracker_selfplay::{BatchedSelfPlay, Round, ThreadPool};
use nutcracker_store::config::Overrides;
use nutcracker_store::records::RecordFile;
use nutcracker_store::{Config, text};

use super::config_flags::ConfigFlags;
use crate::libtorch::LibTorch;

/// Play training games without training, and save them with each turn's search value and policy.
#[derive(clap::Args)]
pub struct Args {
    /// A model file, a run folder or builtin
    player: String,
    /// Games to play
    #[arg(long, value_name = "N", default_value = "100", value_parser = options::whole::<u64>(1, limits::GAMES))]
    games: u64,
    /// Add the games to this file
    #[arg(long, value_name = "FILE", value_parser = options::output())]
    records: PathBuf,
    /// Short for --set search.simulations=N
    #[arg(long, value_name = "N", value_parser = options::whole::<u64>(0, limits::SIMULATIONS))]
    sims: Option<u64>,
    #[command(flatten)]
    config: ConfigFlags,
    /// Games at once [default: all cores]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    threads: Option<usize>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

fn is_for_training(key: &str) -> bool {
    let tables = ["network.", "growth.", "replay.", "training.", "evaluation."];
    let is_in_their_tables = tables.iter().any(|table| key.starts_with(table));
    is_in_their_tables && !["training.seed", "training.device"].contains(&key)
        || ["self_play.games", "self_play.rounds"].contains(&key)
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let mut sources = self.config.sources(games)?;
        let spec = Spec::parse(&self.player, games)?;
        let assignments = self.config.assignments()?;
        let mut simulations = [spec.limit.simulations, self.sims].into_iter().flatten();
        let first = simulations.next();
        let is_set_twice = simulations.any(|other| Some(other) != first)
            || first.is_some() && assignments.sets("search.simulations");
        ensure!(
            !is_set_twice,
            "give only one of @sims, --sims and --set search.simulations"
        );
        sources.extend(
            first.map(|sims| Overrides::setting("search.simulations", &sims.to_string(), "--sims")),
        );
        let catalog = games.with_default(Overrides::rules(games, &sources)?);
        let model = self.config.rules.model_with(&spec, &["sims"], &catalog)?;
        let mut config = Config::resolve(&games.with_default(model.rules.clone()), &sources)?;
        model
            .rules
            .expect_same(&self.player, &config.rules, "the settings")?;
        config.network.architecture = model.shape.kind;
        config.self_play.games = config.self_play.games.max(self.games);
        config.check()?;
        if let Some(key) = assignments.keys().find(|key| is_for_training(key)) {
            return Err(Error::input(format!(
                "--set {key}: it is a setting of training, and selfplay only plays"
            )));
        }
        self.config.note_idle_keys(&[&config])?;
        games.run(&model.rules, &self, (&config, &model))
    }
}

impl Task<(&Config, &Model)> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, (config, model): (&Config, &Model)) -> Result<()> {
        let backend = LibTorch::or_native(config)?;
        let threads = self.threads.unwrap_or(limits::cores());
        let stop = signals::interruption();
        let pool = ThreadPool::new(threads)?;
        let mut file = RecordFile::open(&self.records)?;
        let progress = Progress::new(self.games, "games");
        let started = Instant::now();
        let at_once = (threads * config.self_play.batch_size) as u64;
        let mut games = 0;
        let mut simulations = 0;
        let mut outcome = Ok(());
        while games < self.games && !stop.is_requested() {
            let numbers = games..self.games.min(games + at_once);
            let seed = config.training.seed;
            let played = pool.play(
                &Round {
                    game,
                    config,
                    model,
                    starts: &[],
                    seed,
                    numbers,
                    stop: &stop,
                },
                backend,
            )?;
            let records = played
                .iter()
                .map(|experience| experience.record(game, &self.player));
            outcome = file.add(&records.collect::<Result<Vec<_>>>()?);
            if outcome.is_err() {
                break;
            }
            games += played.len() as u64;
            simulations += played
                .iter()
                .map(|experience| experience.simulations)
                .sum::<u64>();
            progress.advance(played.len() as u64, "");
        }
        drop(progress);
        output::note_repeats(&file);
        let added = games - file.repeats;
        let seconds = started.elapsed().as_secs_f64();
        let sims_per_second = simulations as f64 / seconds;
        let games_per_second = games as f64 / seconds;
        say(if self.json {
            serde_json::json!({ "games": games, "added": added, "seconds": seconds, "sims_per_second": sims_per_second, "games_per_second": games_per_second }).to_string()
        } else {
            format!(
                "Added {added} games to {}, at {sims_per_second:.0} simulations a second.",
                text::printable(self.records.display())
            )
        });
        outcome
    }
}
