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
    /// Takes back what [`Workers::ledger`] gave at the commit that the run goes on from.
    fn resume(&mut self, _ledger: &Value) {}

    /// Adds the games that have arrived, and gives the numbers of those that the trainer is to play
    /// itself.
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

    /// What is to be saved together with the games so far. `None` where nobody needs word of a
    /// commit.
    fn ledger(&self) -> Option<Value> {
        None
    }

    /// Every game so far is safe on disk.
    fn committed(&mut self) -> Result<()> {
        Ok(())
    }
}

pub struct NoWorkers;

impl<G: Game> Workers<G> for NoWorkers {}
