//! The reference step: a forward pass, the loss, LibTorch's autograd, and the update.
//!
//! It runs on a GPU. It also defines what the fast path in `cpu/` must compute.

use std::borrow::Cow;

use ndarray::Array2;
use nutcracker_engine::game::{FeatureKind, Game, MIRRORS};
use nutcracker_engine::network::Weights;
use nutcracker_engine::network::layers::{self, Axis, Operations, Parameter, Tensors};
use nutcracker_engine::{Model, Result};
use nutcracker_store::config::TrainingConfig;
use tch::{Device, Kind, Tensor};

use super::adamw::{TableFlags, WithMoments};
use super::minibatch::Minibatch;
use super::muon::Muon;
use super::{Batch, Step, Update};
use crate::learn::OptimiserState;
use crate::learn::loss::{self, Losses, PerHead, Prediction};
use crate::learn::optimiser::LISTS_PER_TENSOR;
use crate::libtorch::batch::InputBatch;
use crate::libtorch::{convert, device, precision};

pub struct ReferenceStep {
    parameters: Tensors<Parameter>,
    /// All tensors, end to end. An update then takes a dozen of a GPU's kernels, not hundreds.
    flat: WithMoments<Tensor>,
    /// Which of those numbers belong to look-up tables.
    is_table: Tensor,
    device: Device,
    /// The kind of float that a residual tower computes in. Its weights stay `f32`.
    tower_kind: Kind,
    minibatch: Minibatch,
}

impl Step for ReferenceStep {
    fn take(&mut self, batch: &Batch, update: &Update, config: &TrainingConfig) -> Losses {
        let Update { adamw, muon } = update;
        self.minibatch.clear();
        for slice in 0..batch.slices {
            (batch.draw_slice)(slice, &mut self.minibatch);
        }
        let inputs = &self.minibatch.inputs;
        let _turn = device::take_turn(self.device);

        // The forward pass.
        let flat_weights = self.flat.weights.detach().set_requires_grad(true);
        let mut weights = split(&flat_weights, &self.parameters);
        precision::convert_tower(&mut weights, self.tower_kind);
        let pass = inputs.pass(self.device);
        let body = layers::body(&pass, &weights);
        let predicted = PerHead {
            policy: layers::policy(&pass, &weights, &body),
            value: body.heads.value,
        };

        // The loss.
        let target = self.minibatch.targets(predicted.policy.size()[1] as usize);
        let losses = loss::losses(&predicted, &target, batch.size);
        let mut total = losses.total(config.policy_weight);
        if let (Some(targets), Some(head)) = (&self.minibatch.margin_target, &weights.margin) {
            let sum = targets.loss(head, &pass.ungroup(&body.heads.inner));
            total += sum * (config.auxiliary_weight / batch.size as f64);
        }

        // The backward pass.
        let gradient = Tensor::run_backward(&[total], &[flat_weights], false, false).remove(0);

        // The update.
        let flags = TableFlags {
            is_table: &self.is_table,
            is_unused: &self.unused_numbers(),
        };
        let old_weights = self.flat.weights.shallow_clone();
        adamw.update_tensor(&mut self.flat, &gradient, flags);
        if let Some(muon) = muon {
            self.move_matrices(muon, &old_weights, &gradient);
        }

        let losses = convert::to_vec(&Tensor::stack(&[losses.value, losses.policy], 0));
        let policy_share = self.minibatch.policies().max(1) as f64 / batch.size as f64;
        Losses {
            value: losses[0].into(),
            policy: f64::from(losses[1]) / policy_share,
        }
    }

    fn weights(&self, index: usize) -> Cow<'_, Weights> {
        let _turn = device::take_turn(self.device);
        let earlier = self.parameters.iter().take(index);
        let first: usize = earlier.map(Parameter::weight_count).sum();
        let count = self.parameters.at(index).weight_count();
        let weights = self.flat.weights.narrow(0, first as i64, count as i64);
        Cow::Owned(convert::to_weights(&weights))
    }

    fn state(&self) -> Vec<Cow<'_, [f32]>> {
        let _turn = device::take_turn(self.device);
        let flat_lists = self.flat.each().map(convert::to_vec);
        let mut state = Vec::new();
        let mut first = 0;
        for parameter in self.parameters.iter() {
            let numbers = first..first + parameter.weight_count();
            for list in &flat_lists {
                state.push(list[numbers.clone()].to_vec().into());
            }
            first = numbers.end;
        }
        state
    }
}

/// Logits, with a row for each position. Rows after the target's last are padding.
impl Prediction for Tensor {
    type Target = Array2<f32>;
    type Loss = Tensor;

    fn cross_entropy(&self, target: &Array2<f32>) -> Tensor {
        let target = convert::tensor(target.as_slice().expect("it is contiguous"), self.device());
        let log_probabilities = self.log_softmax(1, Kind::Float).view([-1]);
        -log_probabilities
            .narrow(0, 0, target.numel() as i64)
            .dot(&target)
    }
}

impl ReferenceStep {
    pub fn new<G: Game>(
        game: &G,
        model: &Model,
        state: &OptimiserState,
        device: Device,
        tower_kind: Kind,
    ) -> Result<ReferenceStep> {
        device::use_one_thread();
        let _turn = device::take_turn(device);
        let flat_list = |list: usize| {
            let of_tensors = state.iter().skip(list).step_by(LISTS_PER_TENSOR);
            convert::tensor(&Vec::from_iter(of_tensors.flatten().copied()), device)
        };
        let parameters = layers::parameters(&model.shape);
        let mut is_table = Vec::new();
        for parameter in parameters.iter() {
            let length = is_table.len() + parameter.weight_count();
            is_table.resize(length, is_look_up_table(parameter));
        }
        Ok(ReferenceStep {
            parameters,
            flat: WithMoments {
                weights: flat_list(0),
                first_moment: flat_list(1),
                second_moment: flat_list(2),
            },
            is_table: convert::tensor(&is_table, device),
            device,
            tower_kind,
            minibatch: Minibatch::new(game, model)?,
        })
    }

    /// Replaces AdamW's move of the hidden layers' matrices by Muon's.
    fn move_matrices(&self, muon: &Muon, old_weights: &Tensor, gradient: &Tensor) {
        let [old, gradients, momenta, mut new] = [
            old_weights,
            gradient,
            &self.flat.first_moment,
            &self.flat.weights,
        ]
        .map(|flat| split(flat, &self.parameters));
        for (index, new) in new.iter_mut().enumerate() {
            if self.parameters.at(index).is_hidden_matrix {
                new.copy_(&muon.moved(old.at(index), momenta.at(index), gradients.at(index)));
            }
        }
    }

    /// Flags the numbers in those rows of the look-up tables that the batch has not used.
    fn unused_numbers(&self) -> Tensor {
        let flags = self.is_table.zeros_like();
        let mut first = 0;
        for parameter in self.parameters.iter() {
            let count = parameter.weight_count() as i64;
            if let Some(is_unused) = unused_rows(&self.minibatch.inputs, parameter) {
                let rows = is_unused.nrows() as i64;
                let mut of_table = flags.narrow(0, first, count).view([rows, -1]);
                of_table.copy_(&convert::tensor(&is_unused, self.device));
            }
            first += count;
        }
        flags
    }
}

/// Views numbers that lie end to end as the network's tensors.
fn split(flat: &Tensor, parameters: &Tensors<Parameter>) -> Tensors<Tensor> {
    let counts = parameters
        .iter()
        .map(|parameter| parameter.weight_count() as i64);
    let parts = flat.split_with_sizes(Vec::from_iter(counts), 0);
    let parts = parameters.with(&mut parts.into_iter());
    parameters.zip_with(&parts, |parameter, part| {
        part.view(&convert::to_i64(&parameter.sizes)[..])
    })
}

fn is_look_up_table(parameter: &Parameter) -> bool {
    parameter.is_state_table() || matches!(parameter.axes[0], Axis::WindowRows | Axis::BiasRows)
}

/// For the two large tables, a column of flags. The table of the cells' biases is small, so all of
/// its rows move in every step.
fn unused_rows(inputs: &InputBatch, parameter: &Parameter) -> Option<Array2<bool>> {
    let all_rows = || Array2::from_elem((parameter.sizes[0], 1), true);
    match (parameter.axes[0], &inputs.cells) {
        (Axis::Features(FeatureKind::State), _) => {
            let mut is_unused = all_rows();
            for &entry in &inputs.state.items {
                is_unused[(entry as usize / MIRRORS, 0)] = false;
            }
            Some(is_unused)
        }
        (Axis::WindowRows, Some(cells)) => {
            let mut is_unused = all_rows();
            for (offsets, rows) in cells.positions() {
                for (row, _) in cells.windows().terms(offsets, rows) {
                    is_unused[(row, 0)] = false;
                }
            }
            Some(is_unused)
        }
        _ => None,
    }
}
