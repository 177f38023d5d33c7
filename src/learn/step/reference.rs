//! A training step that is all LibTorch's, for a GPU.

use ndarray::Array2;
use nutcracker_engine::game::{FeatureKind, Game, MIRRORS};
use nutcracker_engine::network::Weights;
use nutcracker_engine::network::layers::{self, Axis, Parameter};
use nutcracker_engine::{Model, Result};
use tch::{Device, Tensor};

use super::adamw::AdamW;
use super::minibatch::Minibatch;
use crate::learn::Losses;
use crate::learn::OptimiserState;
use crate::libtorch::batch::InputBatch;
use crate::libtorch::pass::Pass;
use crate::libtorch::{device, network};

pub struct DeviceTrainer {
    /// Each tensor's weights and two moments.
    tensors: layers::Tensors<[Tensor; 3]>,
    parameters: layers::Tensors<Parameter>,
    device: Device,
    minibatch: Minibatch,
}

impl DeviceTrainer {
    pub fn new<G: Game>(
        game: &G,
        model: &Model,
        state: &OptimiserState,
        device: Device,
    ) -> Result<DeviceTrainer> {
        device::use_one_thread();
        let parameters = layers::parameters(&model.shape);
        let tensors = parameters.iter().zip(state.as_chunks::<3>().0);
        let tensors = parameters.with(&mut tensors.map(|(parameter, parts)| {
            parts
                .each_ref()
                .map(|part| network::shaped(part, &parameter.sizes).to(device))
        }));
        Ok(DeviceTrainer {
            tensors,
            parameters,
            device,
            minibatch: Minibatch::new(game, model)?,
        })
    }

    pub fn state(&self) -> OptimiserState {
        self.tensors
            .iter()
            .flatten()
            .map(|tensor| network::numbers(tensor).to_vec())
            .collect()
    }

    pub fn weights(&self, index: usize) -> Weights {
        network::numbers(
            &self
                .tensors
                .iter()
                .nth(index)
                .expect("the model has the same tensors")[0],
        )
    }

    pub fn step(
        &mut self,
        draw: &dyn Fn(&mut Minibatch),
        adamw: &AdamW,
        policy_weight: f64,
    ) -> Losses {
        self.minibatch.clear();
        draw(&mut self.minibatch);
        let Minibatch {
            inputs,
            values,
            policy_target,
        } = &self.minibatch;
        let weights = self
            .tensors
            .map(|[weights, ..]| weights.detach().set_requires_grad(true));
        let pass = Pass::new(inputs, self.device);
        let logits = layers::forward(&pass, &weights);
        let mut policies = vec![0.0; logits.policy.numel()];
        pass.turn_places()
            .zip(policy_target)
            .for_each(|(place, &probability)| policies[place as usize] = probability);
        let value_loss = network::cross_entropy(&logits.value, values) / adamw.batch_size as f64;
        let policy_loss =
            network::cross_entropy(&logits.policy, &policies) / adamw.batch_size as f64;
        let leaves: Vec<&Tensor> = weights.iter().collect();
        let gradients = Tensor::run_backward(
            &[&value_loss + &policy_loss * policy_weight],
            &leaves,
            false,
            false,
        );
        for ((parts, parameter), gradient) in self
            .tensors
            .iter_mut()
            .zip(self.parameters.iter())
            .zip(gradients)
        {
            let used_rows =
                used_rows(inputs, parameter).map(|is_used| network::tensor(&is_used, self.device));
            adamw.apply_on_device(parts, &gradient, used_rows.as_ref());
        }
        Losses {
            policy: policy_loss.double_value(&[]),
            value: value_loss.double_value(&[]),
        }
    }
}

/// A column of flags, for a table of which a batch uses only some rows.
fn used_rows(inputs: &InputBatch, parameter: &Parameter) -> Option<Array2<bool>> {
    let rows: Vec<usize> = match (parameter.axes[0], &inputs.cells) {
        (Axis::Features(FeatureKind::State), _) => inputs
            .states()
            .flatten()
            .map(|&entry| entry as usize / MIRRORS)
            .collect(),
        (Axis::WindowRows, Some(cells)) => cells
            .positions()
            .flat_map(|(stage, rows)| cells.windows().terms(stage.first_row, rows))
            .map(|(row, _)| row)
            .collect(),
        (Axis::BiasRows, _) => (0..parameter.sizes[0]).collect(),
        _ => return None,
    };
    let mut is_used = Array2::from_elem((parameter.sizes[0], 1), false);
    rows.into_iter().for_each(|row| is_used[(row, 0)] = true);
    Some(is_used)
}
