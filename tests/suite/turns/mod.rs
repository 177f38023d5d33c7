//! Games in which a player may move several times in a row, and games with a margin.

#[allow(dead_code)]
#[path = "../../../examples/kalah.rs"]
pub mod kalah;
mod learning;
mod margin;
mod playing;
mod proofs;
mod repetition;

use nutcracker::game::{Game, History, Side};
use nutcracker::players::{Analysis, Limit, Player};
use nutcracker_engine::search::{Evaluator, Value};
use nutcracker_engine::{Stop, random};
use rand::seq::IndexedRandom;

use self::kalah::Kalah;

const STANDARD: Kalah = Kalah { pits: 6, seeds: 4 };

/// Gives every position the same score for White, and every turn the same prior.
#[derive(Clone)]
struct Constant<G>(G, f32);

impl<G: Game> Evaluator<G> for Constant<G> {
    fn value(&mut self, position: &G::Position, _: usize) -> Value {
        let score = match self.0.mover(position) {
            Side::White => self.1,
            Side::Black => -self.1,
        };
        Value { score, draw: 0.0 }
    }

    fn policy(&mut self, _: &G::Position, _: usize, turns: &[G::Turn], logits: &mut Vec<f32>) {
        logits.extend(turns.iter().map(|_| 0.0));
    }
}

fn think<G: Game>(
    player: &mut dyn Player<G>,
    history: &History<G>,
    limit: Limit,
) -> Analysis<G::Turn> {
    let analysis = player.think(history, limit, &Stop::new(), &mut |_| {});
    analysis.unwrap()
}

/// A seeded random game before each of its turns.
fn stages(game: &Kalah, seed: u64) -> Vec<History<Kalah>> {
    let mut random = random::stream("stages", &[seed]);
    let mut history = History::new(game);
    let mut stages = Vec::new();
    while let Some(&turn) = history.legal_turns().choose(&mut random) {
        stages.push(history.clone());
        history.play(turn);
    }
    stages
}
