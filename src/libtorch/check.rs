//! Whether a device computes what the CPU does.

use nutcracker_engine::Result;
use nutcracker_engine::game::{Game, list_turns};
use nutcracker_engine::network::Native;
use nutcracker_engine::search::Evaluator;

use super::batch::InputBatch;
use super::device;
use super::network::Network;
use super::optimiser::optimiser_on;
use crate::bench::{Bench, Check};
use crate::learn::learner::Batch;

/// A GPU's convolutions round to ten bits (TF32).
const TOLERANCE: f32 = 0.02;

/// The length of the difference over that of the expected numbers. A NaN stays one.
fn difference(found: &[f32], expected: &[f32]) -> f32 {
    let gaps: f32 = found
        .iter()
        .zip(expected)
        .map(|(found, expected)| (found - expected).powi(2))
        .sum();
    (gaps / expected.iter().map(|number| number * number).sum::<f32>()).sqrt()
}

/// With `cpu`, this holds LibTorch's way against the native one.
pub fn check_device<G: Game>(bench: &Bench<G>, name: &str) -> Result<Vec<Check>> {
    let device = device::device(name, bench.model.shape.kind)?;
    device::guarded(|| {
        let check = |name, difference: f32, most: f32| Check {
            name,
            difference,
            passed: difference <= most,
        };
        let learner = |device, state| {
            optimiser_on(
                device,
                bench.game,
                &bench.config.training,
                bench.model,
                state,
            )
        };
        let fresh = Vec::new();
        let buffer = bench.replay_buffer()?;
        let rate = bench.learning_rate();
        let mut states = Vec::new();
        for device in [Some(device), None] {
            let mut learner = learner(device, &fresh)?;
            learner.step(Batch::drawn_from(&buffer), 0, rate)?;
            states.push(learner.state());
        }
        // After one step, the first moments are a multiple of the gradients.
        let part = |side: usize, part: usize| {
            Vec::from_iter(states[side].iter().skip(part).step_by(3).flatten().copied())
        };
        let reloaded = learner(Some(device), &states[0])?.state();
        Ok(vec![
            check("outputs", output_difference(bench, device)?, TOLERANCE),
            check(
                "gradients of one step",
                difference(&part(0, 1), &part(1, 1)),
                TOLERANCE,
            ),
            check(
                "weights after one step",
                difference(&part(0, 0), &part(1, 0)),
                TOLERANCE,
            ),
            check(
                "a state loaded and saved again",
                difference(&reloaded.concat(), &states[0].concat()),
                0.0,
            ),
        ])
    })
}

fn output_difference<G: Game>(bench: &Bench<G>, device: tch::Device) -> Result<f32> {
    let positions = &bench.positions[..bench.positions.len().min(200)];
    let mut batch = InputBatch::new(bench.game, bench.model)?;
    positions
        .iter()
        .for_each(|position| batch.push(bench.game, position, &list_turns(bench.game, position)));
    let outputs = Network::new(bench.model, device).evaluate(&batch);
    let mut native = Native::exact(bench.game, bench.model)?;
    let mut found = [Vec::new(), Vec::new()];
    let mut expected = [Vec::new(), Vec::new()];
    for (index, position) in positions.iter().enumerate() {
        found[0].extend(outputs.value(index).wdl());
        found[1].extend(&outputs.policy(index)[..batch.turn_counts[index]]);
        expected[0].extend(native.value(position, 0).wdl());
        native.policy(
            position,
            0,
            &list_turns(bench.game, position),
            &mut expected[1],
        );
    }
    Ok(difference(&found[0], &expected[0]) + difference(&found[1], &expected[1]))
}
