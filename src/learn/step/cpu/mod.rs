//! The fast path of the reference step (`../reference.rs`) on a CPU. It computes the same, and is
//! tested against it.
//!
//! Most of the network is look-ups in tables, and LibTorch spends more time on building index
//! tensors for those than on their arithmetic. So LibTorch's autograd does only the dense layers,
//! and hand-written kernels do the look-ups and their gradients.
//!
//! A step has two phases, and threads share each:
//!
//! 1. Each slice of the batch finds its gradients (`slice.rs`, with `policy.rs`, `cells.rs` and
//!    `mixing.rs`).
//! 2. Each part of the weights sums the slices' gradients and moves (`update.rs`, with `bands.rs`).
//!
//! The slices are always summed in the same order, so the result does not depend on the threads.

mod bands;
mod cells;
mod mixing;
mod policy;
mod products;
mod slice;
mod update;

use std::borrow::Cow;

use nutcracker_engine::game::Game;
use nutcracker_engine::network::Weights;
use nutcracker_engine::network::layers::{self, Parameter, Tensors};
use nutcracker_engine::{Model, Result};
use nutcracker_store::config::TrainingConfig;
use rayon::prelude::*;

use self::slice::{Scales, Slice};
use super::adamw::WithMoments;
use super::{Batch, Step, Update};
use crate::learn::{Losses, OptimiserState};

pub struct CpuStep {
    parameters: Tensors<Parameter>,
    tensors: Tensors<WithMoments<Weights>>,
    slices: Vec<Slice>,
}

impl CpuStep {
    pub fn new<G: Game>(
        game: &G,
        model: &Model,
        state: &OptimiserState,
        slices: usize,
    ) -> Result<CpuStep> {
        let parameters = layers::parameters(&model.shape);
        Ok(CpuStep {
            tensors: WithMoments::of_state(&parameters, state, |_, numbers| numbers.into()),
            parameters,
            slices: (0..slices)
                .map(|_| Slice::new(game, model))
                .collect::<Result<_>>()?,
        })
    }
}

impl Step for CpuStep {
    fn take(&mut self, batch: &Batch, update: &Update, config: &TrainingConfig) -> Losses {
        let per_position = 1.0 / batch.size as f64;
        let scales = Scales {
            value: per_position,
            policy: per_position * config.policy_weight,
            auxiliary: per_position * config.auxiliary_weight,
        };
        let weights = self.tensors.map(|tensor| &tensor.weights);
        let slices = self.slices.par_iter_mut().enumerate();
        slices.with_max_len(1).for_each(|(number, slice)| {
            slice.minibatch.clear();
            (batch.draw_slice)(number, &mut slice.minibatch);
            slice.find_gradients(&self.parameters, &weights, scales);
        });

        let parts = update::parts(&self.parameters, &mut self.tensors).into_par_iter();
        parts
            .with_max_len(1)
            .for_each(|part| part.update(&self.slices, update));

        let mut sums = Losses::default();
        let mut policies = 0;
        for slice in &self.slices {
            policies += slice.minibatch.policies();
            sums.value += slice.loss_sums.value;
            sums.policy += slice.loss_sums.policy;
        }
        Losses {
            value: sums.value * per_position,
            policy: sums.policy / policies.max(1) as f64,
        }
    }

    fn weights(&self, index: usize) -> Cow<'_, Weights> {
        Cow::Borrowed(&self.tensors.at(index).weights)
    }

    fn state(&self) -> Vec<Cow<'_, [f32]>> {
        let lists = self.tensors.iter().flat_map(WithMoments::each);
        lists.map(|numbers| Cow::Borrowed(&numbers[..])).collect()
    }
}
