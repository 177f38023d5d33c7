//! An engine's `info` lines, both ways.

use std::time::Duration;

use nutcracker_engine::game::{Game, notation};
use nutcracker_engine::players::{Analysis, Candidate, Insight, Proven};
use nutcracker_engine::search::Value;
use nutcracker_store::text;

/// The score of a value whose `atanh` is 1.
const CENTIPAWNS: f32 = 300.0;

/// One line, or with `MultiPV` so many.
pub fn lines<G: Game>(game: &G, analysis: &Analysis<G::Turn>, count: Option<usize>, elapsed: Duration) -> Vec<String> {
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
    let wdl = analysis.known_chances().map(|chances| chances.map(|chance| (1000.0 * chance).round() as u32));
    let wdl = wdl.map_or(String::new(), |[win, draw, loss]| format!(" wdl {win} {draw} {loss}"));
    let mut lines =
        Vec::from_iter((analysis.proven == Some(Proven::Draw)).then(|| "info string proven draw".to_owned()));
    let Some(count) = count else {
        lines.push(line(score(analysis.known_value(), analysis.proven) + &wdl, &analysis.variation));
        return lines;
    };
    for (place, Candidate { value, proven, variation, .. }) in (1..=count).zip(&analysis.candidates) {
        let wdl = if place == 1 { &wdl } else { "" };
        lines.push(line(format!(" multipv {place}{}{wdl}", score(*value, *proven)), variation));
    }
    lines
}

/// `mate` counts the player's own turns, as in chess.
fn score(value: Option<f32>, proven: Option<Proven>) -> String {
    match (proven, value) {
        (Some(Proven::Win(turns)), _) => format!(" score mate {}", turns.div_ceil(2)),
        (Some(Proven::Loss(turns)), _) => format!(" score mate -{}", turns.div_ceil(2)),
        (_, Some(value)) => format!(" score cp {}", (CENTIPAWNS * value.clamp(-0.9999, 0.9999).atanh()).round() as i32),
        (_, None) => String::new(),
    }
}

/// The latest figures of an engine's `info` lines.
#[derive(Default)]
pub struct Info {
    score: Option<f64>,
    proven: Option<Proven>,
    wdl: Option<[f64; 3]>,
    nodes: Option<f64>,
    depth: Option<f64>,
}

impl Info {
    pub fn read(&mut self, words: &[&str]) {
        let after = |key: &str, offset: usize| {
            text::number(words.get(words.iter().position(|&word| word == key)? + offset)?).ok()
        };
        if after("multipv", 1).is_some_and(|place| place > 1.0) {
            return;
        }
        let proven = after("mate", 1).map(|own_turns| match own_turns.clamp(-1e6, 1e6) as i32 {
            own_turns @ 1.. => Proven::Win(2 * own_turns as u32 - 1),
            own_turns => Proven::Loss(2 * own_turns.unsigned_abs()),
        });
        if words.contains(&"score") {
            self.proven = proven;
        }
        let mate = proven.map(|proven| f64::from(proven.sign()));
        self.score = after("cp", 1).map(|score| (score / f64::from(CENTIPAWNS)).tanh()).or(mate).or(self.score);
        let wdl = || Some([after("wdl", 1)?, after("wdl", 2)?, after("wdl", 3)?]);
        self.wdl =
            wdl().filter(|wdl| wdl.iter().all(|&share| share >= 0.0) && wdl.iter().sum::<f64>() > 0.0).or(self.wdl);
        self.nodes = after("nodes", 1).or(self.nodes);
        self.depth = after("depth", 1).or(self.depth);
    }

    pub fn analysis<T: Copy>(&self, best: T) -> Analysis<T> {
        let chances = self.wdl.map(|wdl| wdl.map(|share| (share / wdl.iter().sum::<f64>()) as f32));
        let score = self.score.map(|score| score as f32).or(chances.map(|[win, _, loss]| win - loss));
        let insight = chances.map(|_| Insight::Chances).or(score.map(|_| Insight::Value)).unwrap_or(Insight::Turn);
        let analysis =
            Analysis::new(best, Value { score: score.unwrap_or(0.0), draw: 0.0 }, insight).proving(self.proven);
        Analysis {
            chances: chances.unwrap_or(analysis.chances),
            simulations: (self.nodes.unwrap_or(0.0) as u64).min(nutcracker_engine::limits::SIMULATIONS),
            depth: self.depth.unwrap_or(0.0) as u32,
            ..analysis
        }
    }
}
