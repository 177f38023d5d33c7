//! Gradient steps on the replay buffer: their schedule, and the average of the weights that they lead to.

use std::sync::Arc;

use tch::Device;

use super::cpu_step::CpuTrainer;
use super::device_step::DeviceTrainer;
use super::minibatch::{Losses, Minibatch};
use super::optimiser::AdamW;
use super::state::{OptimiserState, expect_state_fits};
use crate::config::TrainingConfig;
use crate::game::Game;
use crate::network::{Progress, Weights, torch};
use crate::replay::ReplayBuffer;
use crate::{Error, Model, Result, random};

/// A batch is drawn in slices of about this many positions, which a CPU's threads share out. The slices are the same
/// for any number of threads, and so is the result.
const SLICE_POSITIONS: usize = 256;
const MOST_SLICES: usize = 16;
/// Over so many steps the rate rises from zero for trained weights, while a new optimiser learns their gradients' size.
const WARM_UP_STEPS: f64 = 300.0;
/// Other rules leave a parent more to learn, so its steps slow the rate only a quarter as much.
const RATE_DISCOUNT: u64 = 4;

enum Trainer {
    Cpu(Box<CpuTrainer>),
    Device(Box<DeviceTrainer>),
}

pub struct Learner<G: Game> {
    game: G,
    config: TrainingConfig,
    trainer: Trainer,
    /// The exponential moving average (EMA) of the weights, which is what plays and is saved.
    pub model: Model,
}

/// The most threads that can share a step.
pub fn slices(config: &TrainingConfig) -> usize {
    (config.batch_size / SLICE_POSITIONS).clamp(1, MOST_SLICES)
}

impl<G: Game> Learner<G> {
    pub fn new(game: &G, config: &TrainingConfig, model: Model, state: &OptimiserState) -> Result<Learner<G>> {
        let device = torch::device(&config.device, model.shape.kind)?;
        Learner::on(Some(device).filter(|&device| device != Device::Cpu), game, config, model, state)
    }

    /// With a device, all of a step is LibTorch's work there.
    pub fn on(
        device: Option<Device>,
        game: &G,
        config: &TrainingConfig,
        model: Model,
        state: &OptimiserState,
    ) -> Result<Learner<G>> {
        let fresh = |weights: &Weights| [weights.to_vec(), vec![0.0; weights.len()], vec![0.0; weights.len()]];
        let state = if state.is_empty() { &model.tensors.iter().flat_map(fresh).collect() } else { state };
        expect_state_fits(state, &model)?;
        let trainer = match device {
            None => Trainer::Cpu(CpuTrainer::new(game, &model, state, slices(config))?.into()),
            Some(device) => Trainer::Device(DeviceTrainer::new(game, &model, state, device)?.into()),
        };
        Ok(Learner { game: game.clone(), config: config.clone(), trainer, model })
    }

    pub fn optimiser_state(&self) -> OptimiserState {
        match &self.trainer {
            Trainer::Cpu(trainer) => trainer.state(),
            Trainer::Device(trainer) => trainer.state(),
        }
    }

    pub fn age(&self) -> Progress {
        self.model.age()
    }

    /// A model that was built on another goes on with that one's schedule.
    pub fn learning_rate(&self) -> f64 {
        let own_steps = self.model.progress.steps;
        let steps = self.model.lifetime(RATE_DISCOUNT).steps;
        let warmth = if steps > own_steps { ((own_steps + 1) as f64 / WARM_UP_STEPS).min(1.0) } else { 1.0 };
        warmth * self.config.learning_rate / (1.0 + steps as f64 / self.config.decay_steps as f64).sqrt()
    }

    /// One step, on up to so many threads.
    pub fn step(&mut self, replay_buffer: &ReplayBuffer<G>, threads: usize) -> Result<Losses> {
        let TrainingConfig { seed, batch_size, weight_decay, policy_weight, .. } = self.config;
        let steps = self.model.progress.steps;
        let slices = slices(&self.config);
        let draw = |slice: usize, minibatch: &mut Minibatch| {
            let count = batch_size * (slice + 1) / slices - batch_size * slice / slices;
            minibatch.draw(
                &self.game,
                replay_buffer,
                count,
                &mut random::stream("batch", &[seed, steps, slice as u64]),
            );
        };
        let adamw = AdamW::new(steps + 1, self.learning_rate(), weight_decay, batch_size);
        let losses = match &mut self.trainer {
            Trainer::Cpu(trainer) => trainer.step(&draw, &adamw, policy_weight, threads)?,
            Trainer::Device(trainer) => {
                trainer.step(&|minibatch| (0..slices).for_each(|slice| draw(slice, minibatch)), &adamw, policy_weight)
            }
        };
        if !(losses.policy + losses.value).is_finite() {
            return Err(diverged("the loss"));
        }
        self.model.progress.steps += 1;
        Ok(losses)
    }

    /// Moves the model towards the weights that the last `steps` have led to.
    pub fn average(&mut self, steps: u64) -> Result<()> {
        let horizon = self.config.averaging * self.age().steps as f64;
        let share = (steps as f64 / horizon.max(steps.max(1) as f64)) as f32;
        for (index, averages) in Arc::make_mut(&mut self.model.tensors).iter_mut().enumerate() {
            let weights = match &self.trainer {
                Trainer::Cpu(trainer) => trainer.weights(index),
                Trainer::Device(trainer) => &trainer.weights(index),
            };
            averages.iter_mut().zip(weights.iter()).for_each(|(old, new)| *old += (new - *old) * share);
        }
        self.model.non_finite_tensor().map_or(Ok(()), |name| Err(diverged(&format!("tensor `{name}`"))))
    }
}

fn diverged(what: &str) -> Error {
    Error::failure(format!(
        "training diverged: {what} is not finite. The last checkpoint is intact; resume with a lower training.learning_rate"
    ))
}
