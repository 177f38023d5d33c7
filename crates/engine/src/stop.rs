use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::clock::{self, Now};

/// Asks long work to end early. Clones share the request, so one can be handed to another thread.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    requested: Arc<AtomicBool>,
    outer: Option<Arc<Stop>>,
    deadline: Option<Duration>,
    /// In place of the system's.
    clock: Option<Now>,
}

impl Stop {
    /// A signal that nobody has given yet.
    pub fn new() -> Stop {
        Stop::default()
    }

    /// The same, for work that is to tell the time by `now`, which counts from any fixed moment.
    /// WebAssembly has no other clock.
    pub fn with_clock(now: fn() -> Duration) -> Stop {
        Stop {
            clock: Some(now),
            ..Stop::default()
        }
    }

    pub fn has_clock(&self) -> bool {
        self.clock.or(clock::SYSTEM).is_some()
    }

    /// Without a clock, time stands still.
    pub fn now(&self) -> Duration {
        self.clock
            .or(clock::SYSTEM)
            .map_or(Duration::ZERO, |now| now())
    }

    /// Gives the signal.
    pub fn request(&self) {
        self.requested.store(true, Ordering::Relaxed);
    }

    /// Whether the work should end.
    pub fn is_requested(&self) -> bool {
        self.requested.load(Ordering::Relaxed)
            || self.deadline.is_some_and(|deadline| self.now() >= deadline)
            || self
                .outer
                .as_ref()
                .is_some_and(|outer| outer.is_requested())
    }

    /// A signal that follows this one, and can also be given alone or by the passing of `time`.
    pub fn inner(&self, time: Option<Duration>) -> Stop {
        let deadline = time.and_then(|time| self.now().checked_add(time));
        Stop {
            requested: Arc::default(),
            outer: Some(Arc::new(self.clone())),
            deadline,
            clock: self.clock,
        }
    }

    /// What is left of the time that [`Stop::inner`] gave it, if any was given.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.deadline
            .map(|deadline| deadline.saturating_sub(self.now()))
    }

    /// Sleeps, but no longer than until the signal is given.
    pub fn sleep(&self, time: Duration) {
        let nap = self.inner(Some(time));
        while !nap.is_requested() {
            std::thread::sleep(time.min(Duration::from_millis(10)));
        }
    }
}
