//! Who plays a run's games.

use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use nutcracker_selfplay::replay::Experience;
use nutcracker_selfplay::{Batches, Round, ThreadPool};
use serde_json::Value;

use super::metrics::Metrics;
use crate::libtorch::LibTorch;

pub trait GameSource<G: Game> {
    /// The threads of this machine, which play and learn.
    fn pool(&self) -> &ThreadPool;

    /// Takes back what [`GameSource::ledger`] gave at the commit that the run goes on from.
    fn resume(&mut self, _ledger: &Value) {}

    /// Gets about as many games as the round asks for, and calls `meanwhile` once. The run has
    /// finished so many `iterations`.
    fn gather(
        &mut self,
        round: &Round<G>,
        iterations: u64,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<Experience>>;

    /// Adds what the source knows about an iteration that took `seconds`.
    fn describe(&mut self, _metrics: &mut Metrics, _seconds: f64) {}

    /// What is to be saved together with the games gathered so far. `None` from a source that needs
    /// no word of a commit.
    fn ledger(&self) -> Option<Value> {
        None
    }

    /// Every game gathered so far is safe on disk.
    fn committed(&mut self) -> Result<()> {
        Ok(())
    }
}

impl<G: Game> GameSource<G> for ThreadPool {
    fn pool(&self) -> &ThreadPool {
        self
    }

    fn gather(
        &mut self,
        round: &Round<G>,
        _: u64,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<Experience>> {
        self.play(round, LibTorch::or_native(round.config)?, meanwhile)
    }
}
