//! A cancellation token, which can also have a deadline.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::clock::{self, Now};

/// How often a sleeping thread checks for a request to stop.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Asks long work to end early. Clones share the request, so one can be handed to another thread.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    requested: Arc<AtomicBool>,
    /// The signal that this one was derived from. A request to that one also stops this one.
    outer: Option<Arc<Stop>>,
    /// A time of [`Stop::now`].
    deadline: Option<Duration>,
    /// A clock to use in place of the system's.
    clock: Option<Now>,
}

impl Stop {
    /// A signal on which no stop has been requested yet.
    pub fn new() -> Stop {
        Stop::default()
    }

    /// A new signal that reads the time from `now`, which may count from any fixed moment. This is
    /// for WebAssembly, which has no system clock.
    pub fn with_clock(now: fn() -> Duration) -> Stop {
        Stop {
            clock: Some(now),
            ..Stop::default()
        }
    }

    /// Whether time can be measured, and so whether a deadline can pass.
    pub fn has_clock(&self) -> bool {
        self.clock.or(clock::SYSTEM).is_some()
    }

    /// The time since some fixed moment. It is always zero if there is no clock.
    pub fn now(&self) -> Duration {
        match self.clock.or(clock::SYSTEM) {
            Some(now) => now(),
            None => Duration::ZERO,
        }
    }

    /// Asks the work to end.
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

    /// A signal for a part of the work. It stops when this one does, when it is itself asked to, or
    /// once `time` has passed.
    pub fn inner(&self, time: Option<Duration>) -> Stop {
        let deadline = time.and_then(|time| self.now().checked_add(time));
        Stop {
            requested: Arc::default(),
            outer: Some(Arc::new(self.clone())),
            deadline,
            clock: self.clock,
        }
    }

    /// The time until this signal's own deadline, if it has one.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.deadline
            .map(|deadline| deadline.saturating_sub(self.now()))
    }

    /// Sleeps for `time`, or until a stop is requested.
    pub fn sleep(&self, time: Duration) {
        let timer = self.inner(Some(time));
        while !timer.is_requested() {
            std::thread::sleep(time.min(POLL_INTERVAL));
        }
    }
}
