//! Where a run's progress goes.

use nutcracker_engine::Result;

use super::metrics::Metrics;

pub trait Observer: Send {
    /// Something that the user should know of: a changed setting, a damaged file.
    fn notice(&mut self, _message: &str) {}

    /// The run is open, at its `last` iteration, with what is left of the lines of all.
    fn opened(&mut self, _last: &Metrics, _history: &[Metrics]) -> Result<()> {
        Ok(())
    }

    /// Another round of an iteration is played.
    fn round(&mut self, _iteration: u64, _rounds_done: u64, _rounds: u64) {}

    /// An iteration is safe on disk.
    fn committed(&mut self, _metrics: &Metrics) -> Result<()> {
        Ok(())
    }

    fn closed(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Observer for () {}

impl<A: Observer, B: Observer> Observer for (A, B) {
    fn notice(&mut self, message: &str) {
        self.0.notice(message);
        self.1.notice(message);
    }

    fn opened(&mut self, last: &Metrics, history: &[Metrics]) -> Result<()> {
        self.0
            .opened(last, history)
            .and_then(|()| self.1.opened(last, history))
    }

    fn round(&mut self, iteration: u64, rounds_done: u64, rounds: u64) {
        self.0.round(iteration, rounds_done, rounds);
        self.1.round(iteration, rounds_done, rounds);
    }

    fn committed(&mut self, metrics: &Metrics) -> Result<()> {
        self.0
            .committed(metrics)
            .and_then(|()| self.1.committed(metrics))
    }

    fn closed(&mut self) -> Result<()> {
        self.0.closed().and_then(|()| self.1.closed())
    }
}
