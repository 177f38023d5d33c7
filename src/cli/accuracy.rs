use std::path::PathBuf;

use nutcracker_arena::accuracy::{self, Accuracy, Mistakes};
use nutcracker_arena::players::Entrant;
use nutcracker_arena::players::spec::Spec;
use nutcracker_cli::options::{self, LimitFlags, RulesFlag};
use nutcracker_cli::output::{Progress, say};
use nutcracker_cli::signals;
use nutcracker_engine::game::{Game, History};
use nutcracker_engine::{Catalog, GameList, Games, Result, Stop, Task, ensure, limits};
use nutcracker_solver::Solved;
use nutcracker_store::text;
use serde_json::Value;

use super::match_flags::{self, MATCH_LIMIT};
use super::solve::SolverFlags;
use crate::report::table::Table;

/// Measure how often a player picks a turn with a worse result than the best, in solved positions.
#[derive(clap::Args)]
pub struct Args {
    /// A model file, a run folder, builtin, random, uct, alphabeta, perfect or ugi:COMMAND
    player: String,
    /// A file of solved positions [default: it solves the rules, and takes a sample]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["sample", "memory"])]
    positions: Option<PathBuf>,
    /// The size of that sample
    #[arg(long, value_name = "N", default_value = "2000", value_parser = options::whole::<usize>(1, limits::SOLVED_POSITIONS))]
    sample: usize,
    #[command(flatten)]
    rules: RulesFlag,
    #[command(flatten)]
    limit: LimitFlags,
    #[command(flatten)]
    solver: SolverFlags,
    /// The seed of the sample, and of a player that uses chance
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
        let lines = self
            .positions
            .as_ref()
            .map(|path| text::read_placed_lines(path, |line| Ok(line.to_owned())))
            .transpose()?;
        // A line that is wrong is refused later, with its place.
        let first = lines
            .iter()
            .flatten()
            .next()
            .and_then(|(line, _)| serde_json::from_str::<Value>(line).ok());
        let usual = first
            .and_then(|fields| games.of_record(&fields["rules"]).ok())
            .unwrap_or(games.rules.clone());
        let (rules, entrants) = self.rules.entrants_with_solver(
            &specs,
            self.limit.limit().or(MATCH_LIMIT),
            &games.with_default(usual),
            &self.solver.solver(&Stop::new()),
        )?;
        games.run(&rules, &self, (&entrants[0], lines, &games.catalog))
    }

    fn report(&self, entrant: &Entrant, Accuracy { all, parts }: &Accuracy) -> String {
        if self.json {
            let part = |(name, mistakes): &(String, Mistakes)| {
                let mut fields = mistakes.to_json();
                fields["name"] = name.as_str().into();
                fields
            };
            let mut fields = all.to_json();
            fields["player"] = self.player.as_str().into();
            fields["phases"] = parts.iter().map(part).collect();
            return fields.to_string();
        }
        let mut table = Table::new(["", "positions", "mistakes", "rate [95%]"]);
        let shown = parts
            .iter()
            .filter(|_| parts.len() > 1)
            .map(|(name, mistakes)| (name.as_str(), mistakes));
        for (name, mistakes) in shown.chain([("all", all)]) {
            let [low, high] = mistakes.interval().map(|end| 100.0 * end);
            let rate = format!("{:.2}% [{low:.2}, {high:.2}]", 100.0 * mistakes.rate());
            table.add([
                name.to_owned(),
                mistakes.positions.to_string(),
                mistakes.mistakes.to_string(),
                rate,
            ]);
        }
        format!(
            "{} at {} a turn\n{}",
            text::printable(&self.player),
            entrant.limit.describe(),
            table.to_string().trim_end()
        )
    }
}

/// Each line of the file, with its place.
type Lines = Option<Vec<(String, String)>>;

impl Task<(&Entrant, Lines, &Catalog)> for &Args {
    type Output = ();

    fn run_on<G: Game>(
        self,
        game: &G,
        (entrant, lines, catalog): (&Entrant, Lines, &Catalog),
    ) -> Result<()> {
        let entrant = &entrant.prepared(game, &Stop::new())?;
        let parse = |(line, place): &(String, String)| {
            Solved::parse(game, line, catalog).map_err(|error| error.at(place))
        };
        let positions = match lines {
            Some(lines) => lines.iter().map(parse).collect::<Result<_>>()?,
            None => {
                // `perfect` has solved the game already.
                let own_solver = self.solver.solver(&Stop::new());
                let solver = entrant.solver().unwrap_or(&own_solver);
                let solution = solver.solve(game, &game.start())?;
                nutcracker_solver::sample(&solution, &History::new(game), self.sample, self.seed)
            }
        };
        let cause = if self.positions.is_some() {
            "--positions: the file holds no position"
        } else {
            "under these rules, no mistake is possible"
        };
        ensure!(!positions.is_empty(), "{cause}");
        let threads =
            match_flags::games_at_once(std::slice::from_ref(entrant), self.solver.threads);
        let progress = Progress::new(positions.len() as u64, "positions");
        let advance = &|| progress.advance(1, "");
        let accuracy = accuracy::measure(
            game,
            entrant,
            &positions,
            self.seed,
            threads,
            &signals::interruption(),
            advance,
        )?;
        drop(progress);
        say(self.report(entrant, &accuracy));
        Ok(())
    }
}
