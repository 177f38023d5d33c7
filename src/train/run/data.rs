//! The same loop with stored games in the place of self-play.

use std::time::Instant;

use nutcracker_engine::game::Game;
use nutcracker_engine::{Model, Result, random};

use super::{Iteration, Run, StoredPart};
use crate::learn::Losses;
use crate::train::data::passes::{Shuffle, Window};
use crate::train::data::{Chunk, Data};
use crate::train::metrics::Metrics;

/// The average of the weights follows after every so many steps, which is about as often as in
/// self-play.
const STEPS_PER_AVERAGE: usize = 8;

impl<G: Game> Run<'_, G> {
    /// Learns from the data until the run has so many iterations, and gives its model. A stop drops
    /// the one in progress. The deadline lets it finish, as a call's last model is the one to rate.
    pub fn study(mut self, data: &mut Data<G>, iterations: u64) -> Result<Model> {
        while self.state.progress.iteration < iterations {
            self.stop = &self.setup.stop;
            let mut iteration = self.next_iteration();
            let chunk = data.take(self.setup.config.self_play.games)?;
            self.learn_portion(&chunk, &mut iteration.metrics)?;
            if self.stop.is_requested() {
                break;
            }
            if let Some(Losses { policy, value }) = data.held_out_losses(&self.learner.model)? {
                iteration.metrics.held_out_policy_loss = Some(policy);
                iteration.metrics.held_out_value_loss = Some(value);
            }
            let ends_call =
                iteration.metrics.iteration == iterations || self.setup.deadline.is_requested();
            self.close_portion(chunk, iteration, ends_call);
            if !self.rate_and_save()? || ends_call {
                break;
            }
        }
        self.observer.closed()?;
        Ok(self.saved)
    }

    fn learn_portion(&mut self, chunk: &Chunk, metrics: &mut Metrics) -> Result<()> {
        let config = self.setup.config;
        let added = self.count(&chunk.games);
        self.learner.model.progress.stored_games += chunk.games.len() as u64;
        self.replay_buffer.add(&chunk.games)?;
        self.grow_if_due()?;

        let size = self
            .setup
            .schedule
            .buffer_size(self.learner.age().positions);
        let window = Window {
            positions: self.replay_buffer.positions() as u64,
            added,
            staying: size.min(self.replay_buffer.capacity()),
            has_last_game: chunk.has_last_game,
        };
        let lessons = self.state.passes.advance(config.training.reuse, &window);
        self.learn_lessons(lessons, metrics)?;
        // Only now, as the passes had to go over the oldest positions first.
        self.replay_buffer.keep_newest(size);
        Ok(())
    }

    fn learn_lessons(&mut self, lessons: Vec<Shuffle>, metrics: &mut Metrics) -> Result<()> {
        let started = Instant::now();
        let mut random = random::stream(
            "lessons",
            &[self.setup.config.training.seed, metrics.iteration],
        );
        let batch_size = self.learner.config.batch_size;
        let count = lessons.len() as u64;
        let mut waiting = Vec::new();
        for (number, lesson) in (1..).zip(lessons) {
            waiting
                .extend(lesson.shuffled(|index| self.replay_buffer.importance(index), &mut random));
            // A batch and what does not fill another wait for the next lesson, so that no batch is
            // tiny.
            let full_batches = (waiting.len() / batch_size).saturating_sub(1);
            let due = if number == count {
                waiting.len()
            } else {
                full_batches * batch_size
            };
            self.learn_positions(&waiting[..due], metrics)?;
            waiting.drain(..due);
            self.observer.round(metrics.iteration, number, count);
        }
        metrics.learning_seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// Learns once from each of these positions, in batches of equal size that are as large as they
    /// may be.
    fn learn_positions(&mut self, positions: &[u32], metrics: &mut Metrics) -> Result<()> {
        let steps = positions.len().div_ceil(self.learner.config.batch_size);
        for step in (0..steps).take_while(|_| !self.stop.is_requested()) {
            let batch =
                &positions[positions.len() * step / steps..positions.len() * (step + 1) / steps];
            let rate = self.setup.schedule.learning_rate(&self.learner.model);
            let Losses { policy, value } =
                self.learner.step_on(&self.replay_buffer, batch, rate)?;
            metrics.policy_loss += policy;
            metrics.value_loss += value;
            let unaveraged = step % STEPS_PER_AVERAGE + 1;
            if unaveraged == STEPS_PER_AVERAGE || step + 1 == steps {
                self.learner.average(unaveraged as u64)?;
            }
        }
        Ok(())
    }

    fn close_portion(&mut self, chunk: Chunk, mut iteration: Iteration, ends_call: bool) {
        let Chunk {
            games,
            new_games,
            has_last_game,
            bookmark,
        } = chunk;
        let ends_new_games = has_last_game && !new_games.is_empty();
        iteration.games = games;
        iteration.stored = Some(StoredPart {
            new_games,
            is_last: ends_new_games || ends_call,
        });
        self.state.bookmark = Some(bookmark);
        self.measure(&mut iteration);
        self.unsaved = Some(iteration);
    }
}
