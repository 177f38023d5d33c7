//! Gradient steps on the replay buffer, and the average of the weights that they lead to.

use std::borrow::Cow;
use std::sync::Arc;

use nutcracker_engine::game::Game;
use nutcracker_engine::network::{Progress, Weights};
use nutcracker_engine::{Error, Model, Result};
use nutcracker_selfplay::replay::ReplayBuffer;
use nutcracker_store::config::TrainingConfig;

use crate::libtorch;
use crate::train::state::OptimiserState;

/// A batch is drawn in slices of about this many positions, which a CPU's threads share out. The
/// slices are the same for any number of threads, and so is the result.
const SLICE_POSITIONS: usize = 256;
const MOST_SLICES: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    pub policy: f64,
    pub value: f64,
}

/// What a step learns from.
#[cfg_attr(not(feature = "torch"), allow(dead_code))]
pub struct Batch<'a, G: Game> {
    pub replay_buffer: &'a ReplayBuffer<G>,
    /// Indices into the buffer. Without them, `training.batch_size` are drawn at random.
    pub positions: Option<&'a [u32]>,
}

impl<G: Game> Batch<'_, G> {
    pub fn drawn_from(replay_buffer: &ReplayBuffer<G>) -> Batch<'_, G> {
        Batch {
            replay_buffer,
            positions: None,
        }
    }
}

/// The weights before averaging, and what moves them.
pub trait Optimiser<G: Game>: Send {
    /// The step after so many. On a CPU, the idle threads of the caller's rayon pool help.
    fn step(&mut self, batch: Batch<G>, steps: u64, rate: f64) -> Result<Losses>;
    fn weights(&self, index: usize) -> Cow<'_, Weights>;
    /// Each tensor's weights and two moments, copied only where they are on a device.
    fn borrowed_state(&self) -> Vec<Cow<'_, [f32]>>;

    fn state(&self) -> OptimiserState {
        self.borrowed_state()
            .into_iter()
            .map(Cow::into_owned)
            .collect()
    }
}

pub struct Learner<G: Game> {
    pub config: TrainingConfig,
    pub optimiser: Box<dyn Optimiser<G>>,
    /// The exponential moving average (EMA) of the weights, which is what plays and is saved.
    pub model: Model,
}

/// The most threads that can share a step.
pub fn slices(config: &TrainingConfig) -> usize {
    (config.batch_size / SLICE_POSITIONS).clamp(1, MOST_SLICES)
}

impl<G: Game> Learner<G> {
    pub fn new(
        game: &G,
        config: &TrainingConfig,
        model: Model,
        state: &OptimiserState,
    ) -> Result<Learner<G>> {
        Ok(Learner {
            config: config.clone(),
            optimiser: libtorch::optimiser(game, config, &model, state)?,
            model,
        })
    }

    pub fn age(&self) -> Progress {
        self.model.age()
    }

    /// One step on random positions, at this learning rate.
    pub fn step(&mut self, replay_buffer: &ReplayBuffer<G>, rate: f64) -> Result<Losses> {
        self.take_step(Batch::drawn_from(replay_buffer), rate)
    }

    /// The same on the positions with these indices, of which there is at least one.
    pub fn step_on(
        &mut self,
        replay_buffer: &ReplayBuffer<G>,
        positions: &[u32],
        rate: f64,
    ) -> Result<Losses> {
        let batch = Batch {
            replay_buffer,
            positions: Some(positions),
        };
        self.take_step(batch, rate)
    }

    fn take_step(&mut self, batch: Batch<G>, rate: f64) -> Result<Losses> {
        let losses = self
            .optimiser
            .step(batch, self.model.progress.steps, rate)?;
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
        for (index, averages) in Arc::make_mut(&mut self.model.tensors)
            .iter_mut()
            .enumerate()
        {
            let weights = self.optimiser.weights(index);
            averages
                .iter_mut()
                .zip(weights.iter())
                .for_each(|(old, new)| *old += (new - *old) * share);
        }
        self.model
            .non_finite_tensor()
            .map_or(Ok(()), |name| Err(diverged(&format!("tensor `{name}`"))))
    }
}

fn diverged(what: &str) -> Error {
    Error::failure(format!(
        "training diverged: {what} is not finite. The last checkpoint is intact; resume with a lower training.learning_rate"
    ))
}
