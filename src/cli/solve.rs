use std::path::PathBuf;

use nutcracker_api::answers;
use nutcracker_cli::options::{self, RulesFlag};
use nutcracker_cli::output::{self, say};
use nutcracker_cli::solving;
use nutcracker_engine::game::{Game, History, notation};
use nutcracker_engine::players::{Analysis, Candidate, Proven};
use nutcracker_engine::{Catalog, GameList, Games, Result, Stop, Task, ensure, limits};
use nutcracker_solver::{Solution, Solver};
use nutcracker_store::output::Kind;
use nutcracker_store::{lines, text};
use serde_json::json;

const SAMPLE: Kind = Kind {
    name: "list of solved positions",
};

/// Work out the exact result of a small game, and of each turn.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: RulesFlag,
    /// The position [default: the start]. A late one can be solved even in a large game
    #[arg(long, value_name = "P")]
    position: Option<String>,
    /// Turns played from that position
    #[arg(long, value_name = "TURNS")]
    turns: Option<String>,
    /// Write so many solved positions in which a mistake is possible, for accuracy
    #[arg(long, value_name = "N", requires = "out", value_parser = options::whole::<usize>(1, limits::SOLVED_POSITIONS))]
    sample: Option<usize>,
    /// The file for those
    #[arg(long, value_name = "FILE", requires = "sample", value_parser = options::output())]
    out: Option<PathBuf>,
    /// The seed of the sample [default: 0]
    #[arg(long, value_name = "N", requires = "sample", value_parser = options::seed)]
    seed: Option<u64>,
    #[command(flatten)]
    solver: SolverFlags,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct SolverFlags {
    /// The most memory that solving may take [default: 4096]
    #[arg(long, value_name = "MB", value_parser = options::whole::<usize>(1, limits::SOLVER_MEGABYTES))]
    pub memory: Option<usize>,
    /// Threads in all [default: all cores]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    pub threads: Option<usize>,
}

impl SolverFlags {
    /// A solver that shows its progress, and gives up when `stop` is requested.
    pub fn solver(&self, stop: &Stop) -> Solver {
        solving::watched(Solver {
            threads: self.threads.unwrap_or(limits::cores()),
            megabytes: self.memory.unwrap_or(nutcracker_solver::MEGABYTES),
            stop: stop.clone(),
            ..Solver::default()
        })
    }
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        self.out
            .iter()
            .try_for_each(|path| SAMPLE.expect_replaceable(path))?;
        games.run(&self.rules.table(games)?, &self, &games.catalog)
    }

    /// Gives how many positions it has written.
    fn write_sample<G: Game>(
        &self,
        solution: &Solution,
        history: &History<G>,
        catalog: &Catalog,
    ) -> Result<Option<usize>> {
        let (Some(count), Some(path)) = (self.sample, &self.out) else {
            return Ok(None);
        };
        let sample = nutcracker_solver::sample(solution, history, count, self.seed.unwrap_or(0));
        ensure!(
            !sample.is_empty(),
            "--sample: no position was found in which a mistake is possible"
        );
        if sample.len() < count {
            output::note(format!(
                "note: only {} were found in which a mistake is possible",
                text::count(sample.len() as u64, "position")
            ));
        }
        let mut objects = Vec::from_iter(sample.iter().map(|solved| solved.to_json(catalog)));
        objects[0]["stamp"] = SAMPLE.blank_stamp().into();
        SAMPLE
            .write(path, lines::encode(&objects)?.into())
            .map(|()| Some(sample.len()))
    }
}

impl Task<&Catalog> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, catalog: &Catalog) -> Result<()> {
        let history = History::parse(
            game,
            self.position.as_deref(),
            self.turns.as_deref().unwrap_or(""),
        )?;
        let position = game.format_position(history.position());
        if let Some(ending) = history.ending().filter(|_| self.sample.is_none()) {
            let outcome = ending.outcome.sign_for(history.mover());
            say(match self.json {
                true => json!({ "position": position, "outcome": outcome, "turns": [], "positions": 0, "reason": ending.reason }).to_string(),
                false => format!("{position}\nThe game is over: {} ({}).", ending.outcome.text(), ending.reason),
            });
            return Ok(());
        }
        history.expect_unfinished()?;
        let solution = self
            .solver
            .solver(&Stop::new())
            .solve(game, history.position())?;
        let analysis = solution.analysis(&history);
        let sampled = self.write_sample(&solution, &history, catalog)?;
        if !self.json {
            say(format!(
                "{position}\n{}",
                report(&history, &analysis, solution.positions())
            ));
            let written = sampled.zip(self.out.as_ref());
            written.inspect(|(count, path)| {
                say(format!(
                    "Wrote {} to {}.",
                    text::count(*count as u64, "position"),
                    text::printable(path.display())
                ))
            });
            return Ok(());
        }
        let proof_keys = ["outcome", "proven_turns"];
        let turn = |candidate: &Candidate<G::Turn>| {
            let mut fields = json!({ "turn": game.format_turn(candidate.turn) });
            Proven::write_json(candidate.proven, proof_keys, &mut fields);
            fields
        };
        let mut fields = json!({
            "position": position,
            "pv": answers::names(game, &analysis.variation),
            "turns": Vec::from_iter(analysis.candidates.iter().map(turn)),
            "positions": solution.positions(),
            "sampled": sampled,
        });
        Proven::write_json(analysis.proven, proof_keys, &mut fields);
        say(fields);
        Ok(())
    }
}

fn report<G: Game>(history: &History<G>, analysis: &Analysis<G::Turn>, positions: usize) -> String {
    let game = history.game();
    let words = |proven: Option<Proven>| proven.map_or(String::new(), |proven| proven.to_string());
    let mut report = format!(
        "With perfect play, {} has {}. The solution holds {}.\nLine: {}",
        history.mover().name(),
        words(analysis.proven),
        text::count(positions as u64, "position"),
        notation::format_turns(game, &analysis.variation),
    );
    for candidate in &analysis.candidates {
        report += &format!(
            "\n  {:<9}{}",
            game.format_turn(candidate.turn),
            words(candidate.proven)
        );
    }
    report
}
