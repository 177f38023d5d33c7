//! The command `analyze`.

use std::path::PathBuf;

use nutcracker_api::answers;
use nutcracker_arena::players::Entrant;
use nutcracker_engine::game::{Ending, Game, History, Mirrors, notation};
use nutcracker_engine::network::padded;
use nutcracker_engine::players::{Analysis, Candidate, Lines};
use nutcracker_engine::{GameList, Games, Result, Stop, Task, ensure, limits};
use nutcracker_store::text;
use serde_json::Value;

use crate::options::{self, SoloFlags};
use crate::output::say;

/// So many candidates are shown, or more if more have a line of their own.
const SHOWN_CANDIDATES: usize = 10;

/// Show the best turn, the chances and the candidates.
#[derive(clap::Args)]
pub struct Args {
    /// A model file, a run folder, builtin, random, uct, alphabeta, perfect or
    /// {ugi,uci,gtp}:COMMAND
    #[arg(default_value = "builtin")]
    player: String,
    /// The position [default: the start]
    #[arg(long, value_name = "P")]
    position: Option<String>,
    /// Turns played from that position
    #[arg(long, value_name = "TURNS")]
    turns: Option<String>,
    /// Analyse each line of a file: a position, or a list of turns
    #[arg(long, value_name = "FILE", conflicts_with_all = ["position", "turns"])]
    positions: Option<PathBuf>,
    /// Search only these turns
    #[arg(long, value_name = "TURNS")]
    only: Option<String>,
    /// Search the best N turns equally well, and show the line of each
    #[arg(long, value_name = "N", value_parser = options::whole::<usize>(1, limits::LINES as u64))]
    lines: Option<usize>,
    /// Add the network's inputs and outputs, as exported networks name them. Implies --json
    #[arg(long)]
    tensors: bool,
    /// Print one JSON object for each position
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: SoloFlags,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let (rules, entrant) = self.flags.entrant(&self.player, limits::cores(), games)?;
        ensure!(
            !self.tensors || entrant.as_model().is_some(),
            "--tensors needs a model, and `{}` is none",
            self.player
        );
        games.run(&rules, &self, &entrant)
    }

    fn is_json(&self) -> bool {
        self.json || self.tensors
    }

    /// The games whose last positions are to be analysed.
    fn histories<G: Game>(&self, game: &G) -> Result<Vec<History<G>>> {
        let Some(path) = &self.positions else {
            let turns = self.turns.as_deref().unwrap_or("");
            return Ok(vec![History::parse(game, self.position.as_deref(), turns)?]);
        };
        let histories = text::read_lines(path, |line| History::parse_line(game, line))?;
        ensure!(
            !histories.is_empty(),
            "--positions: the file holds no position"
        );
        Ok(histories)
    }

    /// What `--only` and `--lines` ask for in a position.
    fn lines<G: Game>(&self, history: &History<G>) -> Result<Lines<G::Turn>> {
        let only = self.only.as_deref().unwrap_or("");
        ensure!(
            self.only.is_none() || !history.game().split_turns(only).is_empty(),
            "--only needs a turn"
        );
        Lines::parse(history, only, self.lines).map_err(|error| error.at("--only"))
    }

    fn to_json<G: Game>(
        &self,
        entrant: &Entrant,
        history: &History<G>,
        analysis: &Analysis<G::Turn>,
    ) -> Result<Value> {
        let mut fields = answers::analysis(history, analysis);
        if self.tensors
            && let Some(model) = entrant.as_model()
        {
            for (name, tensor) in padded::describe(history.game(), model, history.position())? {
                fields[name] = tensor;
            }
        }
        Ok(fields)
    }
}

impl Task<&Entrant> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, entrant: &Entrant) -> Result<()> {
        // Every position is checked before the first is searched.
        let mut questions = Vec::new();
        for history in self.histories(game)? {
            questions.push((self.lines(&history)?, history));
        }
        let mut player = entrant.new_player(game)?;
        let stop = Stop::new();
        for (lines, history) in &questions {
            if let Some(ending) = history.ending() {
                if self.is_json() {
                    say(answers::finished(history, ending));
                } else {
                    say(game_over(history, ending));
                }
                continue;
            }
            player.new_game(self.flags.seed.unwrap_or(0), &stop)?;
            let analysis = lines.think(&mut *player, history, entrant.limit, &stop, &mut |_| {})?;
            if self.is_json() {
                say(self.to_json(entrant, history, &analysis)?);
            } else {
                say(report(history, &analysis));
            }
        }
        Ok(())
    }
}

/// What is shown in the place of an analysis of a finished game.
pub fn game_over<G: Game>(history: &History<G>, ending: Ending) -> String {
    let position = history.game().format_position(history.position());
    let result = result_text(history, ending);
    format!("{position}\nThe game is over: {result}.")
}

/// The result with its reason and any margin, as in `1-0 by 10 (seeds)`.
pub(super) fn result_text<G: Game>(history: &History<G>, ending: Ending) -> String {
    let margin = margin_text(history.margin());
    format!("{}{margin} ({})", ending.outcome.text(), ending.reason)
}

/// The winner's lead, to follow a result. It is empty if there is none.
pub(super) fn margin_text(margin: Option<f64>) -> String {
    match margin {
        Some(margin) if margin != 0.0 => format!(" by {}", margin.abs()),
        _ => String::new(),
    }
}

fn report<G: Game>(history: &History<G>, analysis: &Analysis<G::Turn>) -> String {
    let game = history.game();
    let position = game.format_position(history.position());
    let value = match analysis.known_value() {
        Some(value) => format!(", value {value:+.2}"),
        None => String::new(),
    };
    let mut report = format!(
        "{position}\nBest for {}: {}{value}{}, after {} simulations\n\
         Line: {}\n  turn       prior     visits   value",
        history.mover().name(),
        game.format_turn(analysis.best),
        prospects(analysis),
        analysis.simulations,
        notation::format_turns(game, &analysis.variation),
    );
    let with_lines = analysis
        .candidates
        .iter()
        .filter(|candidate| !candidate.variation.is_empty())
        .count();
    let mirrors = Mirrors::of(history);
    for candidate in analysis
        .candidates
        .iter()
        .take(with_lines.max(SHOWN_CANDIDATES))
    {
        report += &format!("\n  {}", row(game, &mirrors, candidate));
    }
    report
}

fn row<G: Game>(game: &G, mirrors: &Mirrors, candidate: &Candidate<G::Turn>) -> String {
    let turn = game.format_turn(candidate.turn);
    let prior = match candidate.prior {
        Some(prior) => format!("{:.1}%", 100.0 * prior),
        None => "-".to_owned(),
    };
    let value = match candidate.value {
        Some(value) => format!("{value:+.2}"),
        None => "-".to_owned(),
    };
    let mut row = format!("{turn:<9}{prior:>7}{:>11}{value:>8}", candidate.visits);
    if let Some(proven) = candidate.proven {
        row += &format!("  {proven}");
    }
    let images = mirrors.images(game, candidate.turn);
    if !images.is_empty() {
        row += &format!("  (also {})", notation::format_turns(game, &images));
    }
    if !candidate.variation.is_empty() {
        row += &format!("  {}", notation::format_turns(game, &candidate.variation));
    }
    row
}

/// The proven result or else the WDL probabilities, in brackets, to follow other words. It is empty
/// for a player that has neither.
pub(super) fn prospects<T: Copy>(analysis: &Analysis<T>) -> String {
    if let Some(proven) = analysis.proven {
        return format!(" (proven: {proven})");
    }
    let Some(wdl) = analysis.known_chances() else {
        return String::new();
    };
    let [win, draw, loss] = wdl.map(|probability| 100.0 * probability);
    format!(" (win {win:.0}%, draw {draw:.0}%, loss {loss:.0}%)")
}
