//! A training step that is all LibTorch's, for a GPU.

use ndarray::Array2;
use nutcracker_engine::game::{Game, MIRRORS};
use nutcracker_engine::network::{Architecture, Weights, layers};
use nutcracker_engine::{Model, Result};
use tch::{Device, Tensor};

use super::adamw::AdamW;
use super::minibatch::Minibatch;
use super::pass::Pass;
use super::{device, network};
use crate::training::learner::Losses;
use crate::training::state::OptimiserState;

pub struct DeviceTrainer {
    /// Each tensor's weights and two moments.
    tensors: layers::Tensors<[Tensor; 3]>,
    is_sparse: bool,
    device: Device,
    minibatch: Minibatch,
}

impl DeviceTrainer {
    pub fn new<G: Game>(game: &G, model: &Model, state: &OptimiserState, device: Device) -> Result<DeviceTrainer> {
        device::use_one_thread();
        let parameters = layers::parameters(&model.shape);
        let tensors = parameters.iter().zip(state.as_chunks::<3>().0);
        let tensors = tensors
            .map(|(parameter, parts)| parts.each_ref().map(|part| network::shaped(part, &parameter.sizes).to(device)));
        let is_sparse = model.shape.kind == Architecture::Sparse;
        Ok(DeviceTrainer { tensors: tensors.collect(), is_sparse, device, minibatch: Minibatch::new(game, model)? })
    }

    pub fn state(&self) -> OptimiserState {
        self.tensors.iter().flatten().map(|tensor| network::numbers(tensor).to_vec()).collect()
    }

    pub fn weights(&self, index: usize) -> Weights {
        network::numbers(&self.tensors.iter().nth(index).expect("the model has the same tensors")[0])
    }

    pub fn step(&mut self, draw: &dyn Fn(&mut Minibatch), adamw: &AdamW, policy_weight: f64) -> Losses {
        self.minibatch.clear();
        draw(&mut self.minibatch);
        let Minibatch { inputs, values, shares } = &self.minibatch;
        let weights = self.tensors.iter().map(|[weights, ..]| weights.detach().set_requires_grad(true)).collect();
        let pass = Pass::new(inputs, self.device);
        let logits = layers::forward(&pass, &weights);
        let mut policies = vec![0.0; logits.policy.numel()];
        pass.turn_places().zip(shares).for_each(|(place, &share)| policies[place as usize] = share);
        let value_loss = network::cross_entropy(&logits.value, values) / adamw.batch_size as f64;
        let policy_loss = network::cross_entropy(&logits.policy, &policies) / adamw.batch_size as f64;
        let leaves: Vec<&Tensor> = weights.iter().collect();
        let gradients = Tensor::run_backward(&[&value_loss + &policy_loss * policy_weight], &leaves, false, false);
        let used_rows = self.is_sparse.then(|| {
            let mut is_used = Array2::from_elem((weights.trunk.size()[0] as usize, 1), false);
            inputs.states().flatten().for_each(|&entry| is_used[(entry as usize / MIRRORS, 0)] = true);
            network::tensor(&is_used, self.device)
        });
        for ((parts, leaf), gradient) in self.tensors.iter_mut().zip(leaves).zip(gradients) {
            adamw.apply_on_device(parts, &gradient, used_rows.as_ref().filter(|_| std::ptr::eq(leaf, &weights.trunk)));
        }
        Losses { policy: policy_loss.double_value(&[]), value: value_loss.double_value(&[]) }
    }
}
