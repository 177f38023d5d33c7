//! The callbacks through which the terminal, the report and TensorBoard follow a run.

use nutcracker_engine::Result;

use super::metrics::Metrics;

pub trait Observer: Send {
    /// Something that the user should know of: a changed setting, a damaged file.
    fn notice(&mut self, _message: &str) {}

    /// The run is open. `last` is its newest iteration, and `history` is what its log holds.
    fn opened(&mut self, _last: &Metrics, _history: &[Metrics]) -> Result<()> {
        Ok(())
    }

    /// Another round of an iteration has been played.
    fn round(&mut self, _iteration: u64, _rounds_done: u64, _rounds: u64) {}

    /// An iteration is safe on disk.
    fn committed(&mut self, _metrics: &Metrics) -> Result<()> {
        Ok(())
    }

    /// Training has ended without an error.
    fn closed(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Observes nothing.
impl Observer for () {}

/// Tells both, in order.
impl<A: Observer, B: Observer> Observer for (A, B) {
    fn notice(&mut self, message: &str) {
        let (first, second) = self;
        first.notice(message);
        second.notice(message);
    }

    fn opened(&mut self, last: &Metrics, history: &[Metrics]) -> Result<()> {
        let (first, second) = self;
        first.opened(last, history)?;
        second.opened(last, history)
    }

    fn round(&mut self, iteration: u64, rounds_done: u64, rounds: u64) {
        let (first, second) = self;
        first.round(iteration, rounds_done, rounds);
        second.round(iteration, rounds_done, rounds);
    }

    fn committed(&mut self, metrics: &Metrics) -> Result<()> {
        let (first, second) = self;
        first.committed(metrics)?;
        second.committed(metrics)
    }

    fn closed(&mut self) -> Result<()> {
        let (first, second) = self;
        first.closed()?;
        second.closed()
    }
}
