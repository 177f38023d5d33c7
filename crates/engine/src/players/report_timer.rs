//! Paces the intermediate reports of a search.

use std::time::Duration;

use crate::Stop;

/// The pause before the next report is a quarter of the time so far, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Tells a search when to report what it has found so far.
pub struct ReportTimer {
    clock: Stop,
    started: Duration,
    next: Duration,
}

impl ReportTimer {
    /// For a search that begins now, by the clock of `stop`.
    pub fn new(stop: &Stop) -> ReportTimer {
        let started = stop.now();
        ReportTimer {
            clock: stop.clone(),
            started,
            next: started + SHORTEST_PAUSE,
        }
    }

    /// Whether a report is due. If so, the wait for the next one begins.
    pub fn is_due(&mut self) -> bool {
        let now = self.clock.now();
        if now < self.next {
            return false;
        }
        self.next =
            now + (now.saturating_sub(self.started) / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        true
    }
}
