//! One progress bar for all the runs of a comparison.

use std::sync::{Mutex, PoisonError};

use nutcracker_cli::output::Progress;

use crate::compare::{Folder, Watcher};

pub struct TrainingProgress {
    progress: Progress,
    /// The share of its budget that each run has spent.
    shares: Mutex<Vec<f64>>,
}

impl TrainingProgress {
    pub fn new(folder: &Folder, runs: usize) -> TrainingProgress {
        let shares = (0..runs).map(|run| if folder.is_finished(run) { 1.0 } else { 0.0 });
        TrainingProgress {
            progress: Progress::new(100, "% trained"),
            shares: Mutex::new(shares.collect()),
        }
    }
}

impl Watcher for TrainingProgress {
    fn notice(&self, message: &str) {
        self.progress.note(message);
    }

    fn progress(&self, run: usize, share: f64) {
        let mut shares = self.shares.lock().unwrap_or_else(PoisonError::into_inner);
        shares[run] = share;
        let runs = shares.len();
        let finished = shares.iter().filter(|&&share| share == 1.0).count();
        let percent = 100.0 * shares.iter().sum::<f64>() / runs as f64;
        self.progress.bar.set_position(percent as u64);
        self.progress
            .advance(0, format!("({finished} of {runs} runs finished)"));
    }
}
