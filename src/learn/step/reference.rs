//! The reference step: a forward pass, the loss, LibTorch's autograd, and AdamW.
//!
//! It runs on a GPU. It also defines what the fast path in `cpu/` must compute.

use std::borrow::Cow;

use ndarray::Array2;
use nutcracker_engine::game::{FeatureKind, Game, MIRRORS};
use nutcracker_engine::network::Weights;
use nutcracker_engine::network::layers::{self, Axis, Parameter, Tensors};
use nutcracker_engine::{Model, Result};
use tch::{Device, Kind, Tensor};

use super::adamw::{AdamW, WithMoments};
use super::minibatch::Minibatch;
use super::{Batch, Step};
use crate::learn::OptimiserState;
use crate::learn::loss::{self, Losses, PerHead, Prediction};
use crate::libtorch::batch::InputBatch;
use crate::libtorch::pass::Pass;
use crate::libtorch::{convert, device};

pub struct ReferenceStep {
    parameters: Tensors<Parameter>,
    tensors: Tensors<WithMoments<Tensor>>,
    device: Device,
    minibatch: Minibatch,
}

impl Step for ReferenceStep {
    fn take(&mut self, batch: &Batch, adamw: &AdamW, policy_weight: f64) -> Losses {
        self.minibatch.clear();
        for slice in 0..batch.slices {
            (batch.draw_slice)(slice, &mut self.minibatch);
        }
        let inputs = &self.minibatch.inputs;

        // The forward pass.
        let weights = self
            .tensors
            .map(|tensor| tensor.weights.detach().set_requires_grad(true));
        let logits = layers::forward(&Pass::new(inputs, self.device), &weights);

        // The loss.
        let target = self.minibatch.targets(logits.policy.size()[1] as usize);
        let predicted = PerHead {
            value: logits.value,
            policy: logits.policy,
        };
        let losses = loss::losses(&predicted, &target, batch.size);
        let total = losses.total(policy_weight);

        // The backward pass.
        let leaves: Vec<&Tensor> = weights.iter().collect();
        let gradients = Tensor::run_backward(&[total], &leaves, false, false);

        // The update.
        for (index, tensor) in self.tensors.iter_mut().enumerate() {
            let used_rows = used_rows(inputs, self.parameters.at(index), self.device);
            adamw.update_tensor(tensor, &gradients[index], used_rows.as_ref());
        }
        Losses {
            value: losses.value.double_value(&[]),
            policy: losses.policy.double_value(&[]),
        }
    }

    fn weights(&self, index: usize) -> Cow<'_, Weights> {
        Cow::Owned(convert::to_weights(&self.tensors.at(index).weights))
    }

    fn state(&self) -> Vec<Cow<'_, [f32]>> {
        let tensors = self.tensors.iter().flat_map(WithMoments::each);
        tensors
            .map(|tensor| convert::to_vec(tensor).into())
            .collect()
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
    ) -> Result<ReferenceStep> {
        device::use_one_thread();
        let parameters = layers::parameters(&model.shape);
        let tensors = WithMoments::of_state(&parameters, state, |parameter, numbers| {
            convert::shaped_tensor(numbers, &parameter.sizes).to(device)
        });
        Ok(ReferenceStep {
            parameters,
            tensors,
            device,
            minibatch: Minibatch::new(game, model)?,
        })
    }
}

/// For a look-up table, a column of flags that says which rows the batch used. `None` for any other
/// tensor. AdamW treats the two differently.
fn used_rows(inputs: &InputBatch, parameter: &Parameter, device: Device) -> Option<Tensor> {
    let mut is_used = Array2::from_elem((parameter.sizes[0], 1), false);
    match (parameter.axes[0], &inputs.cells) {
        (Axis::Features(FeatureKind::State), _) => {
            for &entry in &inputs.state.items {
                is_used[(entry as usize / MIRRORS, 0)] = true;
            }
        }
        (Axis::WindowRows, Some(cells)) => {
            for (offsets, rows) in cells.positions() {
                for (row, _) in cells.windows().terms(offsets, rows) {
                    is_used[(row, 0)] = true;
                }
            }
        }
        // This table is small, so all of its rows move in every step.
        (Axis::BiasRows, _) => is_used.fill(true),
        _ => return None,
    }
    Some(convert::tensor(&is_used, device))
}
