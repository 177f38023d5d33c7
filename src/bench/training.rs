//! The speed of the learner's steps, and the check of a device.

use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use serde::Serialize;

use super::Bench;
use crate::learn::{self, DeviceCheck, Learner, learner};
use crate::libtorch;
use crate::train::Schedule;

#[derive(Serialize)]
pub struct TrainingRate {
    pub threads: usize,
    pub samples_per_second: f64,
}

impl<G: Game> Bench<'_, G> {
    pub(super) fn learner(&self) -> Result<Learner<G>> {
        Learner::new(
            self.game,
            &self.config.training,
            self.model.clone(),
            &Vec::new(),
        )
    }

    pub(super) fn learning_rate(&self) -> f64 {
        Schedule::new(&self.config).learning_rate(self.model)
    }

    /// The rates on one thread, on two, and on as many of `threads` as can share a step.
    pub(super) fn training(&self, threads: usize) -> Result<Vec<TrainingRate>> {
        let replay_buffer = self.replay_buffer()?;
        if !libtorch::IS_PRESENT || replay_buffer.positions() == 0 {
            return Ok(Vec::new());
        }
        let mut learner = self.learner()?;
        let learning_rate = self.learning_rate();
        let mut step = || {
            learner.step(&replay_buffer, learning_rate)?;
            Ok(self.config.training.batch_size as u64)
        };
        let most_threads = learner::slices(&self.config.training);
        let mut counts = vec![1, threads.min(2), threads.min(most_threads)];
        counts.dedup();
        let mut rates = Vec::new();
        for threads in counts {
            let samples_per_second = nutcracker_parallel::pool(threads)?.install(|| {
                // The first step sets things up, and is not timed.
                step()?;
                self.rate(&mut step)
            })?;
            rates.push(TrainingRate {
                threads,
                samples_per_second,
            });
        }
        Ok(rates)
    }

    /// Tests whether the named device computes what the CPU does.
    pub fn check_device(&self, name: &str) -> Result<Vec<DeviceCheck>> {
        learn::step::check_device(
            name,
            self.game,
            self.model,
            &self.positions,
            &self.replay_buffer()?,
            &self.config.training,
            self.learning_rate(),
        )
    }
}
