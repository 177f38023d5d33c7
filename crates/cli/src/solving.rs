//! A solver that shows its progress, and heeds Ctrl-C.

use std::sync::{Arc, Mutex, PoisonError};

use nutcracker_solver::{Report, Solver};

use super::output::{self, Progress};
use super::signals;

pub fn watched(solver: Solver) -> Solver {
    let shown: Mutex<Option<Progress>> = Mutex::default();
    let stop = solver.stop.clone();
    let report = move |report: Report| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        match report {
            Report::Progress { stage, done, total } => {
                let progress = shown.get_or_insert_with(|| Progress::new(total, "positions"));
                progress.bar.set_length(total);
                progress.bar.set_position(done);
                progress.advance(0, stage);
            }
            Report::Finished => *shown = None,
            Report::Warning(words) => output::note(format!("warning: {words}")),
        }
        // Only a command that can end in good order outlives a signal.
        if signals::cause().is_some() {
            stop.request();
        }
    };
    Solver {
        report: Arc::new(report),
        ..solver
    }
}
