//! Tests whether a device computes what the CPU does, for `bench --check-device`.

use nutcracker_engine::game::{Game, list_turns};
use nutcracker_engine::network::Native;
use nutcracker_engine::search::Evaluator;
use nutcracker_engine::{Model, Result};
use nutcracker_selfplay::replay::ReplayBuffer;
use nutcracker_store::config::TrainingConfig;
use tch::Device;

use super::{Method, optimiser_with};
use crate::learn::DeviceCheck;
use crate::learn::loss::PerHead;
use crate::learn::optimiser::{LISTS_PER_TENSOR, OptimiserState};
use crate::libtorch::batch::InputBatch;
use crate::libtorch::device;
use crate::libtorch::network::Network;

/// This allows for a GPU's convolutions, which round to ten bits (TF32).
const TOLERANCE: f32 = 0.02;
/// The outputs are compared on at most this many positions.
const MOST_POSITIONS: usize = 200;
/// Places among the lists that a state has for each tensor.
const WEIGHTS: usize = 0;
const FIRST_MOMENT: usize = 1;

/// Compares LibTorch on the named device with the native evaluator, and the reference step there
/// with the CPU's fast path.
pub fn check_device<G: Game>(
    name: &str,
    game: &G,
    model: &Model,
    positions: &[G::Position],
    replay_buffer: &ReplayBuffer<G>,
    config: &TrainingConfig,
    learning_rate: f64,
) -> Result<Vec<DeviceCheck>> {
    let device = device::device(name, model.shape.kind)?;
    device::guarded(|| {
        let state_after_one_step = |method: Method| -> Result<OptimiserState> {
            let mut optimiser = optimiser_with(method, game, config, model, &Vec::new())?;
            optimiser.step(replay_buffer, None, 0, learning_rate)?;
            Ok(optimiser.state())
        };
        let on_device = Method::Reference(device);
        let found = state_after_one_step(on_device)?;
        let expected = state_after_one_step(Method::FastCpu)?;
        let reloaded = optimiser_with(on_device, game, config, model, &found)?.state();

        let positions = &positions[..positions.len().min(MOST_POSITIONS)];
        let outputs = output_difference(game, model, positions, device)?;
        // After one step, the first moments are a multiple of the gradients.
        let gradients = state_difference(&found, &expected, FIRST_MOMENT);
        let weights = state_difference(&found, &expected, WEIGHTS);
        let reloading = relative_difference(&reloaded.concat(), &found.concat());
        Ok(vec![
            check("outputs", outputs, TOLERANCE),
            check("gradients of one step", gradients, TOLERANCE),
            check("weights after one step", weights, TOLERANCE),
            check("a state loaded and saved again", reloading, 0.0),
        ])
    })
}

/// A difference that is NaN fails.
fn check(name: &'static str, difference: f32, tolerance: f32) -> DeviceCheck {
    DeviceCheck {
        name,
        difference,
        passed: difference <= tolerance,
    }
}

/// `|found − expected| / |expected|`, in the Euclidean norm.
fn relative_difference(found: &[f32], expected: &[f32]) -> f32 {
    let mut squared_gap = 0.0;
    for (found, expected) in found.iter().zip(expected) {
        squared_gap += (found - expected).powi(2);
    }
    let squared_length: f32 = expected.iter().map(|number| number * number).sum();
    (squared_gap / squared_length).sqrt()
}

/// Compares one of the lists that each tensor has.
fn state_difference(found: &OptimiserState, expected: &OptimiserState, list: usize) -> f32 {
    let of_all_tensors = |state: &OptimiserState| -> Vec<f32> {
        let lists = state.iter().skip(list).step_by(LISTS_PER_TENSOR);
        lists.flatten().copied().collect()
    };
    relative_difference(&of_all_tensors(found), &of_all_tensors(expected))
}

fn output_difference<G: Game>(
    game: &G,
    model: &Model,
    positions: &[G::Position],
    device: Device,
) -> Result<f32> {
    let mut batch = InputBatch::new(game, model)?;
    for position in positions {
        batch.push(game, position, &list_turns(game, position));
    }
    let outputs = Network::new(model, device).evaluate(&batch);
    let mut native = Native::exact(game, model)?;
    let mut found = PerHead::<Vec<f32>>::default();
    let mut expected = PerHead::<Vec<f32>>::default();
    for (index, position) in positions.iter().enumerate() {
        let turns = list_turns(game, position);
        found.value.extend(outputs.value(index).wdl());
        found.policy.extend(&outputs.policy(index)[..turns.len()]);
        expected.value.extend(native.value(position, 0).wdl());
        native.policy(position, 0, &turns, &mut expected.policy);
    }
    Ok(relative_difference(&found.value, &expected.value)
        + relative_difference(&found.policy, &expected.policy))
}
