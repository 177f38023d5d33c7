//! The command `openings`.

use std::path::PathBuf;

use nutcracker_arena::matches::openings::{OPENINGS_FILE, write_openings};
use nutcracker_arena::matches::sharp::{Judged, OpeningSearch, SHARP_CHANCES};
use nutcracker_arena::players::Entrant;
use nutcracker_arena::players::spec::Spec;
use nutcracker_cli::options::{self, LimitFlags, RulesFlag};
use nutcracker_cli::output::{self, Progress, say};
use nutcracker_cli::signals;
use nutcracker_engine::game::Game;
use nutcracker_engine::{GameList, Games, Result, Stop, Task, ensure, limits};
use nutcracker_store::output::expect_not_stopped;
use nutcracker_store::text;

use super::match_flags::{self, MATCH_LIMIT};

/// Write openings for --openings, from which the favoured side wins about half of the games.
#[derive(clap::Args)]
pub struct Args {
    /// The player who estimates the chances: a model file, a run folder or builtin
    player: String,
    /// Openings to write
    #[arg(long, value_name = "N", default_value = "600")]
    #[arg(value_parser = options::whole::<usize>(1, limits::OPENINGS))]
    count: usize,
    /// The file to write
    #[arg(long, value_name = "FILE", value_parser = options::output())]
    out: PathBuf,
    /// Random turns in an opening. It gets more if there are too few such openings
    #[arg(long, value_name = "N", default_value = "4")]
    #[arg(value_parser = options::whole::<u32>(1, limits::OPENING_TURNS.into()))]
    opening_turns: u32,
    #[command(flatten)]
    rules: RulesFlag,
    #[command(flatten)]
    limit: LimitFlags,
    /// Searches at once [default: all cores]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    threads: Option<usize>,
    /// The seed of the random turns
    #[arg(long, value_name = "N", default_value = "0", value_parser = options::seed)]
    seed: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let specs = [Spec::parse(&self.player, games)?];
        options::expect_limit_used(self.limit.limit(), &specs)?;
        OPENINGS_FILE.expect_replaceable(&self.out)?;
        let limit = self.limit.limit().or(MATCH_LIMIT);
        let (rules, entrants) = self.rules.entrants(&specs, limit, games)?;
        games.run(&rules, &self, &entrants[0])
    }

    fn say_summary<G: Game>(&self, openings: &[Judged<G>]) {
        let count = openings.len();
        let total: f64 = openings.iter().map(|judged| f64::from(judged.chance)).sum();
        let mean_chance = total / count as f64;
        if self.json {
            say(serde_json::json!({ "openings": count, "mean_chance": mean_chance }));
        } else {
            say(format!(
                "Wrote {count} openings to {}. The favoured side is expected to win {:.0}% of the \
                 games.",
                text::printable(self.out.display()),
                100.0 * mean_chance
            ));
        }
    }
}

impl Task<&Entrant> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, entrant: &Entrant) -> Result<()> {
        let judge = &entrant.prepared(game, &Stop::new())?;
        let stop = &signals::interruption();
        let search = OpeningSearch {
            game,
            judge,
            turns: self.opening_turns,
            seed: self.seed,
            threads: match_flags::games_at_once(std::slice::from_ref(judge), self.threads),
            stop,
        };
        let progress = Progress::new(self.count as u64, "openings");
        let openings = search.sharp(self.count, |found| {
            progress.advance(found as u64 - progress.bar.position(), "");
        })?;
        drop(progress);
        expect_not_stopped(stop)?;
        ensure!(
            !openings.is_empty(),
            "{} finds no opening from which the favoured side wins {:.0}% to {:.0}% of the games; \
             try a model that is trained for longer, fewer --sims, or other --opening-turns",
            self.player,
            100.0 * SHARP_CHANCES.start(),
            100.0 * SHARP_CHANCES.end()
        );
        if openings.len() < self.count {
            output::note(format!(
                "note: sharp openings are so rare that only {} were found",
                openings.len()
            ));
        }
        write_openings(
            game,
            &self.out,
            openings.iter().map(|judged| judged.opening.turns()),
        )?;
        self.say_summary(&openings);
        Ok(())
    }
}
