//! An engine's `info` lines, both ways.

use std::time::Duration;

use nutcracker_engine::game::{Game, History, notation};
use nutcracker_engine::players::{Analysis, Candidate, Insight, Proven};
use nutcracker_engine::search::Value;
use nutcracker_store::text;

/// The score of a value whose `atanh` is 1.
const CENTIPAWNS: f32 = 300.0;

/// One line, or with `MultiPV` so many.
pub fn lines<G: Game>(
    game: &G,
    analysis: &Analysis<G::Turn>,
    count: Option<usize>,
    elapsed: Duration,
) -> Vec<String> {
    let nodes = analysis.simulations;
    let speed = nodes as f64 / elapsed.as_secs_f64().max(1e-6);
    let line = |verdict: String, variation: &[G::Turn]| {
        let pv = notation::format_turns(game, variation);
        format!(
            "info depth {}{verdict} time {} nodes {nodes} nps {speed:.0} pv {pv}",
            analysis.depth,
            elapsed.as_millis()
        )
    };
    let wdl = analysis
        .known_chances()
        .map(|chances| chances.map(|chance| (1000.0 * chance).round() as u32));
    let wdl = wdl.map_or(String::new(), |[win, draw, loss]| {
        format!(" wdl {win} {draw} {loss}")
    });
    let mut lines = Vec::from_iter(
        (analysis.proven == Some(Proven::Draw)).then(|| "info string proven draw".to_owned()),
    );
    let Some(count) = count else {
        lines.push(line(
            score(analysis.known_value(), analysis.proven) + &wdl,
            &analysis.variation,
        ));
        return lines;
    };
    for (
        place,
        Candidate {
            value,
            proven,
            variation,
            ..
        },
    ) in (1..=count).zip(&analysis.candidates)
    {
        let wdl = if place == 1 { &wdl } else { "" };
        lines.push(line(
            format!(" multipv {place}{}{wdl}", score(*value, *proven)),
            variation,
        ));
    }
    lines
}

/// `mate` counts the player's own turns, as in chess.
fn score(value: Option<f32>, proven: Option<Proven>) -> String {
    match (proven, value) {
        (Some(Proven::Win(turns)), _) => format!(" score mate {}", turns.div_ceil(2)),
        (Some(Proven::Loss(turns)), _) => format!(" score mate -{}", turns.div_ceil(2)),
        (_, Some(value)) => format!(
            " score cp {}",
            (CENTIPAWNS * value.clamp(-0.9999, 0.9999).atanh()).round() as i32
        ),
        (_, None) => String::new(),
    }
}

/// The words that begin a field of an `info` line.
const FIELDS: [&str; 18] = [
    "depth",
    "seldepth",
    "time",
    "nodes",
    "pv",
    "multipv",
    "score",
    "wdl",
    "currmove",
    "currmovenumber",
    "hashfull",
    "nps",
    "tbhits",
    "sbhits",
    "cpuload",
    "refutation",
    "currline",
    "string",
];

/// The words of one field. All that follows `string` is free text.
fn field<'a>(words: &'a [&'a str], name: &str) -> Option<&'a [&'a str]> {
    let fields = words.split(|&word| word == "string").next()?;
    let rest = &fields[fields.iter().position(|&word| word == name)? + 1..];
    rest.split(|word| FIELDS.contains(word)).next()
}

/// The latest figures of an engine's `info` lines.
#[derive(Default)]
pub struct Info {
    score: Option<f64>,
    proven: Option<Proven>,
    wdl: Option<[f64; 3]>,
    variation: Vec<String>,
    nodes: Option<f64>,
    depth: Option<f64>,
}

impl Info {
    /// Takes the words of any line that the engine prints.
    pub fn read(&mut self, line: &[&str]) {
        let ["info", words @ ..] = line else { return };
        let number = |name: &str, place: usize| text::number(field(words, name)?.get(place)?).ok();
        self.nodes = number("nodes", 0).or(self.nodes);
        if number("multipv", 0).is_some_and(|place| place > 1.0) {
            return;
        }
        self.depth = number("depth", 0).or(self.depth);
        if let Some(score) = field(words, "score") {
            self.read_score(score);
        }
        if let (Some(win), Some(draw), Some(loss)) =
            (number("wdl", 0), number("wdl", 1), number("wdl", 2))
        {
            let wdl = [win, draw, loss];
            self.wdl =
                (wdl.iter().all(|&share| share >= 0.0) && win + draw + loss > 0.0).then_some(wdl);
        }
        if let Some(turns) = field(words, "pv") {
            self.variation = turns.iter().map(|&turn| turn.to_owned()).collect();
        }
    }

    fn read_score(&mut self, words: &[&str]) {
        let [unit, number, bound @ ..] = words else {
            return;
        };
        let Ok(number) = text::number(number) else {
            return;
        };
        let (score, proven) = match *unit {
            "cp" => ((number / f64::from(CENTIPAWNS)).tanh(), None),
            // The game is not over, so there is no mate in 0.
            "mate" if number.abs() >= 1.0 => {
                let own_turns = number.abs().min(1e6) as u32;
                let proven = if number > 0.0 {
                    Proven::Win(2 * own_turns - 1)
                } else {
                    Proven::Loss(2 * own_turns)
                };
                (number.signum(), Some(proven))
            }
            _ => return,
        };
        // "At most a win" and "at least a loss" hold for any position.
        let empty_bound = if number > 0.0 {
            "upperbound"
        } else {
            "lowerbound"
        };
        if !bound.contains(&empty_bound) {
            (self.score, self.proven, self.wdl) = (Some(score), proven, None);
        }
    }

    pub fn analysis<G: Game>(&self, history: &History<G>, best: G::Turn) -> Analysis<G::Turn> {
        let chances = self
            .wdl
            .map(|wdl| wdl.map(|share| (share / wdl.iter().sum::<f64>()) as f32));
        let score = self
            .score
            .map(|score| score as f32)
            .or(chances.map(|[win, _, loss]| win - loss));
        let insight = chances
            .map(|_| Insight::Chances)
            .or(score.map(|_| Insight::Value))
            .unwrap_or(Insight::Turn);
        let mut analysis = Analysis::new(
            best,
            Value {
                score: score.unwrap_or(0.0),
                draw: 0.0,
            },
            insight,
        );
        analysis.chances = chances.unwrap_or(analysis.chances);
        analysis.simulations =
            (self.nodes.unwrap_or(0.0) as u64).min(nutcracker_engine::limits::SIMULATIONS);
        analysis.depth = self.depth.unwrap_or(0.0) as u32;

        let (line, is_whole) = self.line(history, best);
        // An engine need not give its whole line. But where the rules can check its claim, that
        // must hold.
        let ends_at_once = self
            .proven
            .and_then(Proven::turns)
            .is_some_and(|turns| turns <= 2);
        analysis.variation = line;
        analysis.proven = self.proven;
        if is_whole || ends_at_once {
            analysis = analysis.with_proof(history, self.proven);
        }
        analysis.candidates[0].proven = analysis.proven;
        analysis
    }

    /// As much of its `pv` as is legal and begins with `best`, and whether that ends the game.
    fn line<G: Game>(&self, history: &History<G>, best: G::Turn) -> (Vec<G::Turn>, bool) {
        let mut game = history.clone();
        game.play(best);
        if self
            .variation
            .first()
            .is_some_and(|first| history.parse_turn(first).is_ok_and(|first| first == best))
        {
            for word in &self.variation[1..] {
                let Ok(turn) = game.parse_turn(word) else {
                    break;
                };
                game.play(turn);
            }
        }
        (
            game.turns()[history.turns().len()..].to_vec(),
            game.ending().is_some(),
        )
    }
}
