//! Other machines that play some of a run's games, as the training loop sees them.

use std::ops::Range;

use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use nutcracker_selfplay::Round;
use nutcracker_selfplay::replay::Experience;
use serde_json::Value;

use super::metrics::Metrics;

/// Each method's default is right for a run that has no workers. `iterations` is how many the run
/// has finished.
pub trait Workers<G: Game>: Send {
    /// Takes back what [`Workers::receipts`] returned when the resumed iteration was saved.
    fn resume(&mut self, _receipts: &Value) {}

    /// Adds the games that have arrived, and returns the numbers of the games that the trainer must
    /// play itself.
    fn begin_round(
        &mut self,
        round: &Round<G>,
        _iterations: u64,
        _games: &mut Vec<Experience>,
    ) -> Result<Range<u64>> {
        Ok(round.numbers.clone())
    }

    /// Waits until `games` has about as many as the round asks for.
    fn finish_round(
        &mut self,
        _round: &Round<G>,
        _iterations: u64,
        _games: &mut Vec<Experience>,
    ) -> Result<()> {
        Ok(())
    }

    /// Adds the workers' figures for an iteration that took `seconds`.
    fn describe(&mut self, _metrics: &mut Metrics, _seconds: f64) {}

    /// A record of the batches that have been counted, to be saved with their games. If it is
    /// `None`, nobody waits for a commit, and saving can overlap with the next round.
    fn receipts(&self) -> Option<Value> {
        None
    }

    /// Called when every game so far is safe on disk.
    fn committed(&mut self) -> Result<()> {
        Ok(())
    }
}

pub struct NoWorkers;

impl<G: Game> Workers<G> for NoWorkers {}
