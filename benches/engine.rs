//! `cargo bench --no-default-features`: the rules, the network's kernels and the search, on the
//! positions of one game.
//!
//! `NUTCRACKER_SIMD=avx2` or `portable` picks another instruction set for the kernels and the
//! search.

use divan::{Bencher, black_box};
use nutcracker::Model;
use nutcracker::game::{Game, History, Nutcrackers};
use nutcracker::players::{Bot, Limit};
use nutcracker_engine::network::Native;
use nutcracker_engine::search::Evaluator;

const PRESETS: [&str; 2] = ["base", "full"];

fn main() {
    divan::main();
}

/// A preset, its model, and the game that the model plays against itself, at each stage before its
/// end.
fn stages(preset: &str) -> (Nutcrackers, Model, Vec<History<Nutcrackers>>) {
    let game = Nutcrackers::preset(preset).unwrap();
    let model = Model::builtin(&game.rules()).unwrap();
    let mut bot = Bot::new(&game, &model).unwrap();
    let mut history = History::new(&game);
    let mut stages = Vec::new();
    while history.ending().is_none() {
        stages.push(history.clone());
        let best = bot.analyze(&history, Limit::simulations(100)).unwrap().best;
        history.try_play(best).unwrap();
    }
    (game, model, stages)
}

/// Each counts positions.
mod rules {
    use super::*;

    #[divan::bench(args = PRESETS)]
    fn list_and_play_turns(bencher: Bencher, preset: &str) {
        let (game, _, stages) = stages(preset);
        let mut turns = Vec::new();
        bencher.counter(stages.len()).bench_local(|| {
            for position in stages.iter().map(History::position) {
                turns.clear();
                game.turns(position, &mut turns);
                for &turn in &turns {
                    black_box(game.play(position, turn));
                }
            }
        });
    }

    #[divan::bench(args = PRESETS)]
    fn features(bencher: Bencher, preset: &str) {
        let (game, _, stages) = stages(preset);
        bencher.counter(stages.len()).bench_local(|| {
            for position in stages.iter().map(History::position) {
                game.state_features(position, |group, index| _ = black_box(group + index));
            }
        });
    }
}

/// Each counts positions, and includes their features.
mod kernels {
    use super::*;

    fn evaluate(bencher: Bencher, preset: &str, with_policy: bool) {
        let (game, model, stages) = stages(preset);
        let mut native = Native::new(&game, &model).unwrap();
        let mut logits = Vec::new();
        let mut evaluate = |position, turns: &[_]| {
            let score = native.value(position, 0).score;
            logits.clear();
            if with_policy {
                native.policy(position, 0, turns, &mut logits);
            }
            score + logits.first().unwrap_or(&0.0)
        };
        let queries: Vec<_> = stages
            .iter()
            .map(|stage| (stage.position(), stage.legal_turns()))
            .collect();
        let answer_all = || {
            queries
                .iter()
                .map(|(position, turns)| evaluate(*position, turns))
                .sum::<f32>()
        };
        bencher.counter(stages.len()).bench_local(answer_all);
    }

    #[divan::bench(args = PRESETS)]
    fn value(bencher: Bencher, preset: &str) {
        evaluate(bencher, preset, false);
    }

    #[divan::bench(args = PRESETS)]
    fn value_and_policy(bencher: Bencher, preset: &str) {
        evaluate(bencher, preset, true);
    }
}

/// Counts simulations, in a fresh tree halfway through placement.
#[divan::bench(args = PRESETS, consts = [200, 50_000], sample_count = 20)]
fn search<const SIMULATIONS: u64>(bencher: Bencher, preset: &str) {
    let (game, model, stages) = stages(preset);
    bencher
        .counter(SIMULATIONS)
        .with_inputs(|| Bot::new(&game, &model).unwrap())
        .bench_local_refs(|bot| {
            bot.analyze(&stages[12], Limit::simulations(SIMULATIONS))
                .unwrap()
        });
}
