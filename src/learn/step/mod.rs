//! Gradient steps, on the CPU or on a device.

mod adamw;
mod check;
mod cpu;
mod minibatch;
mod reference;
#[cfg(test)]
pub mod tests;

use std::borrow::Cow;

use nutcracker_engine::game::Game;
use nutcracker_engine::network::Weights;
use nutcracker_engine::{Model, Result, random};
use nutcracker_selfplay::replay::ReplayBuffer;
use nutcracker_store::config::TrainingConfig;
use tch::Device;

use self::adamw::AdamW;
pub use self::check::check_device;
use self::cpu::CpuTrainer;
use self::minibatch::Minibatch;
use self::reference::DeviceTrainer;
use super::learner::slices;
use super::loss::Losses;
use super::optimiser::{Optimiser, OptimiserState, expect_state_fits};
use crate::libtorch::device::device;

enum Trainer {
    Cpu(Box<CpuTrainer>),
    Device(Box<DeviceTrainer>),
}

struct Steps<G> {
    game: G,
    config: TrainingConfig,
    trainer: Trainer,
}

/// On the configuration's device.
pub fn optimiser<G: Game>(
    game: &G,
    config: &TrainingConfig,
    model: &Model,
    state: &OptimiserState,
) -> Result<Box<dyn Optimiser<G>>> {
    let device =
        Some(device(&config.device, model.shape.kind)?).filter(|&device| device != Device::Cpu);
    optimiser_on(device, game, config, model, state)
}

/// With a device, all of a step is LibTorch's work there.
pub fn optimiser_on<G: Game>(
    device: Option<Device>,
    game: &G,
    config: &TrainingConfig,
    model: &Model,
    state: &OptimiserState,
) -> Result<Box<dyn Optimiser<G>>> {
    let fresh = |weights: &Weights| {
        [
            weights.to_vec(),
            vec![0.0; weights.len()],
            vec![0.0; weights.len()],
        ]
    };
    let state = if state.is_empty() {
        &model.tensors.iter().flat_map(fresh).collect()
    } else {
        state
    };
    expect_state_fits(state, model)?;
    let trainer = match device {
        None => Trainer::Cpu(CpuTrainer::new(game, model, state, slices(config))?.into()),
        Some(device) => Trainer::Device(DeviceTrainer::new(game, model, state, device)?.into()),
    };
    Ok(Box::new(Steps {
        game: game.clone(),
        config: config.clone(),
        trainer,
    }))
}

impl<G: Game> Optimiser<G> for Steps<G> {
    fn step(
        &mut self,
        replay_buffer: &ReplayBuffer<G>,
        positions: Option<&[u32]>,
        steps: u64,
        rate: f64,
    ) -> Result<Losses> {
        let TrainingConfig {
            seed,
            weight_decay,
            table_decay,
            policy_weight,
            ..
        } = self.config;
        let slices = slices(&self.config);
        // No slice may be empty.
        let batch_size = positions.map_or(self.config.batch_size, |positions| {
            positions.len().max(slices)
        });
        let draw = |slice: usize, minibatch: &mut Minibatch| {
            let places = batch_size * slice / slices..batch_size * (slice + 1) / slices;
            let mut random = random::stream("batch", &[seed, steps, slice as u64]);
            let indices = match positions {
                Some(positions) => places
                    .map(|place| positions[place % positions.len()] as usize)
                    .collect(),
                None => replay_buffer.draw(places.len(), &mut random),
            };
            minibatch.add(&self.game, replay_buffer, &indices, &mut random);
        };
        let adamw = AdamW::new(steps + 1, rate, [weight_decay, table_decay], batch_size);
        Ok(match &mut self.trainer {
            Trainer::Cpu(trainer) => trainer.step(&draw, &adamw, policy_weight)?,
            Trainer::Device(trainer) => trainer.step(
                &|minibatch| (0..slices).for_each(|slice| draw(slice, minibatch)),
                &adamw,
                policy_weight,
            ),
        })
    }

    fn weights(&self, index: usize) -> Cow<'_, Weights> {
        match &self.trainer {
            Trainer::Cpu(trainer) => Cow::Borrowed(trainer.weights(index)),
            Trainer::Device(trainer) => Cow::Owned(trainer.weights(index)),
        }
    }

    fn borrowed_state(&self) -> Vec<Cow<'_, [f32]>> {
        match &self.trainer {
            Trainer::Cpu(trainer) => trainer.state().map(Cow::Borrowed).collect(),
            Trainer::Device(trainer) => trainer.state().into_iter().map(Cow::Owned).collect(),
        }
    }
}
