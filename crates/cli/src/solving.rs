//! The solver's progress on the terminal.

use std::sync::{Arc, Mutex, PoisonError};

use nutcracker_solver::{Report, Solver};

use super::output::{self, Progress};
use super::signals;

/// The same solver with a progress bar. Ctrl-C stops it.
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
            Report::Warning(words) => output::warn(words.to_owned()),
        }
        // A signal has a cause only if the command handles it. Otherwise it has ended the program.
        if signals::cause().is_some() {
            stop.request();
        }
    };
    Solver {
        report: Arc::new(report),
        ..solver
    }
}
