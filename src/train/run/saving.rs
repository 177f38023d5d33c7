//! The loop's step of saving an iteration, in an order that survives a kill at any moment.
//!
//! The shard and the checkpoint are written first. Writing the state then *commits* the iteration:
//! without it, a resume ignores the other two. All later files follow from those three, and a
//! resume writes any that are missing.

use std::time::Instant;

use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use nutcracker_engine::network::Precision;
use nutcracker_selfplay::replay::Shard;
use nutcracker_selfplay::stored::LearnedGames;
use nutcracker_store::{files, lines};

use super::{Iteration, Run};
use crate::train::Metrics;

impl<G: Game> Run<'_, G> {
    pub(super) fn save(&mut self, iteration: Iteration) -> Result<()> {
        let folder = &self.setup.folder;
        let model = &self.learner.model;
        let shard = Shard::new(&self.setup.config.rules, iteration.games);
        let shard_bytes = shard.to_bytes()?;
        let model_bytes = model.to_bytes(Precision::F32)?;

        let now = Instant::now();
        self.state.seconds += (now - self.last_save).as_secs_f64();
        self.last_save = now;
        let checksum = Shard::checksum(&shard_bytes);
        let buffered = iteration.metrics.replay_positions;
        self.state.add_shard(shard.positions(), checksum, buffered);
        self.state.add_checkpoint(model.fingerprint());
        let metrics = self.state.add_metrics(iteration.metrics);

        self.lock.expect_held()?;
        folder.write_keeping(&folder.shard(metrics.iteration), &shard_bytes)?;
        folder.write_keeping(&folder.checkpoint(metrics.iteration), &model_bytes)?;
        if let Some(data) = iteration.from_data {
            let before = self.saved_model.progress.stored_games;
            LearnedGames::log(
                &folder.learned(),
                before,
                metrics.stored_games,
                &data.new_games,
            )?;
        }
        let optimiser_state = self.learner.optimiser.borrowed_state();
        self.state
            .write(&folder.state(metrics.iteration), &optimiser_state)?;
        drop(optimiser_state);

        self.saved_model = model.clone();
        self.stop = &self.setup.deadline;
        self.write_derived_files(&model_bytes, &metrics)?;
        self.observer.committed(&metrics)
    }

    /// Updates `latest`, `best` and the log, and deletes the files that are no longer kept.
    fn write_derived_files(&mut self, model_bytes: &[u8], metrics: &Metrics) -> Result<()> {
        let folder = &self.setup.folder;
        files::write(&folder.latest(), model_bytes)?;
        let best = folder.checkpoint(metrics.best_iteration);
        if metrics.best_iteration != self.saved_best && best.exists() {
            files::write(&folder.best(), &files::read_whole(&best)?)?;
        }
        self.saved_best = metrics.best_iteration;
        lines::append(&folder.metrics(), std::slice::from_ref(metrics))?;
        self.state.retention().thin(folder)
    }
}
