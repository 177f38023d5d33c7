use std::path::PathBuf;

use nutcracker_api::answers;
use nutcracker_arena::players::Entrant;
use nutcracker_engine::game::{Game, History, notation};
use nutcracker_engine::network::padded;
use nutcracker_engine::players::{Analysis, Lines};
use nutcracker_engine::{GameList, Games, Result, Stop, Task, ensure, limits};
use nutcracker_store::text;

use crate::options::{self, SoloFlags};
use crate::output::say;

/// Show the best turn, the chances and the candidates.
#[derive(clap::Args)]
pub struct Args {
    /// A model file, a run folder, builtin, random, uct, alphabeta, perfect or ugi:COMMAND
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
}

impl Task<&Entrant> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, entrant: &Entrant) -> Result<()> {
        let histories = match &self.positions {
            Some(path) => text::read_lines(path, |line| History::parse_line(game, line))?,
            None => vec![History::parse(
                game,
                self.position.as_deref(),
                self.turns.as_deref().unwrap_or(""),
            )?],
        };
        ensure!(
            !histories.is_empty(),
            "--positions: the file holds no position"
        );
        let only = self.only.as_deref().unwrap_or("");
        ensure!(
            self.only.is_none() || !game.split_turns(only).is_empty(),
            "--only needs a turn"
        );
        let lines =
            |history| Lines::parse(history, only, self.lines).map_err(|error| error.at("--only"));
        let lines = histories.iter().map(lines).collect::<Result<Vec<_>>>()?;
        let mut player = entrant.new_player(game)?;
        let stop = Stop::new();
        let is_json = self.json || self.tensors;
        for (history, lines) in histories.iter().zip(lines) {
            let position = game.format_position(history.position());
            if let Some(ending) = history.ending() {
                let result = ending.outcome.text();
                say(if is_json {
                    answers::finished(history, ending).to_string()
                } else {
                    format!(
                        "{position}\nThe game is over: {result} ({}).",
                        ending.reason
                    )
                });
                continue;
            }
            player.new_game(self.flags.seed.unwrap_or(0), &stop)?;
            let analysis = lines.think(&mut *player, history, entrant.limit, &stop, &mut |_| {})?;
            let mut fields = answers::analysis(history, &analysis);
            if let (Some(model), Some(fields)) = (
                entrant.as_model().filter(|_| self.tensors),
                fields.as_object_mut(),
            ) {
                fields.extend(padded::describe(game, model, history.position())?);
            }
            say(if is_json {
                fields.to_string()
            } else {
                report(history, &position, &analysis)
            });
        }
        Ok(())
    }
}

fn report<G: Game>(history: &History<G>, position: &str, analysis: &Analysis<G::Turn>) -> String {
    let game = history.game();
    let value = analysis
        .known_value()
        .map_or(String::new(), |value| format!(", value {value:+.2}"));
    let mut report = format!(
        "{position}\nBest for {}: {}{value}{}, after {} simulations\n\
         Line: {}\n  turn       prior     visits   value",
        history.mover().name(),
        game.format_turn(analysis.best),
        chances(analysis),
        analysis.simulations,
        notation::format_turns(game, &analysis.variation),
    );
    let with_lines = analysis
        .candidates
        .iter()
        .filter(|candidate| !candidate.variation.is_empty())
        .count();
    for candidate in analysis.candidates.iter().take(with_lines.max(10)) {
        let prior = candidate
            .prior
            .map_or("-".to_owned(), |prior| format!("{:.1}%", 100.0 * prior));
        let value = candidate
            .value
            .map_or("-".to_owned(), |value| format!("{value:+.2}"));
        report += &format!(
            "\n  {:<9}{prior:>7}{:>11}{value:>8}",
            game.format_turn(candidate.turn),
            candidate.visits
        );
        report.extend(candidate.proven.map(|proven| format!("  {proven}")));
        if !candidate.variation.is_empty() {
            report += &format!("  {}", notation::format_turns(game, &candidate.variation));
        }
    }
    report
}

/// The proven result or else the chances, in brackets, to follow other words. Nothing for a player
/// that has neither.
pub fn chances<T: Copy>(analysis: &Analysis<T>) -> String {
    if let Some(proven) = analysis.proven {
        return format!(" (proven: {proven})");
    }
    analysis.known_chances().map_or(String::new(), |chances| {
        let [win, draw, loss] = chances.map(|chance| 100.0 * chance);
        format!(" (win {win:.0}%, draw {draw:.0}%, loss {loss:.0}%)")
    })
}
