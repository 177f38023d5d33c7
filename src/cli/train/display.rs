//! The progress line that `train` shows while it runs.

use std::time::{Duration, Instant};

use nutcracker_cli::output::{self, Progress};
use nutcracker_engine::Result;
use nutcracker_engine::game::Game;

use super::summary::{LastSaved, RunInfo};
use crate::train::{Metrics, Observer, Trainer};

pub struct Display {
    pub progress: Progress,
    /// The figures of the last saved iteration, in words.
    status: String,
    run: RunInfo,
    last_saved: LastSaved,
    /// What ends the call, apart from a signal.
    time_limit: Option<Duration>,
    last_iteration: Option<u64>,
    /// When this call began, and how many iterations the run had then.
    started: Instant,
    first_iteration: u64,
}

impl Display {
    pub fn new<G: Game>(trainer: &Trainer<G>, last_saved: LastSaved) -> Display {
        Display {
            progress: Progress::new(trainer.config.self_play.rounds, "rounds"),
            status: String::new(),
            run: RunInfo {
                folder: trainer.folder.clone(),
                baseline: trainer.config.evaluation.baseline,
            },
            last_saved,
            time_limit: trainer.time,
            last_iteration: trainer.iterations,
            started: Instant::now(),
            first_iteration: 0,
        }
    }

    /// The line of a run that has finished so many iterations. What matters most comes first, as a
    /// terminal cuts it off.
    fn line(&self, iteration: u64, finished: u64) -> String {
        let mut line = format!("iteration {iteration}");
        if let Some(seconds) = self.seconds_left(finished) {
            line += &format!(", {} left", output::roughly(seconds));
        }
        line + &self.status
    }

    /// `None` if the call has no end, or its pace is not known yet.
    fn seconds_left(&self, finished: u64) -> Option<f64> {
        let elapsed = self.started.elapsed();
        let mut estimates = Vec::new();
        if let Some(limit) = self.time_limit {
            estimates.push(limit.saturating_sub(elapsed).as_secs_f64());
        }
        if let Some(last) = self.last_iteration
            && finished > self.first_iteration
        {
            let seconds_each = elapsed.as_secs_f64() / (finished - self.first_iteration) as f64;
            estimates.push(seconds_each * last.saturating_sub(finished) as f64);
        }
        estimates.into_iter().reduce(f64::min)
    }
}

impl Observer for Display {
    fn notice(&mut self, message: &str) {
        self.progress.note(message);
    }

    fn opened(&mut self, last: &Metrics, _: &[Metrics]) -> Result<()> {
        self.last_saved.update(&self.run, last);
        self.first_iteration = last.iteration;
        Ok(())
    }

    fn round(&mut self, iteration: u64, rounds_done: u64, rounds: u64) {
        let bar = &self.progress.bar;
        bar.set_length(rounds);
        bar.set_position(rounds_done);
        bar.set_message(format!("of {}", self.line(iteration, iteration - 1)));
    }

    fn committed(&mut self, metrics: &Metrics) -> Result<()> {
        self.last_saved.update(&self.run, metrics);
        self.status = status(metrics);
        let line = self.line(metrics.iteration, metrics.iteration);
        self.progress.now_and_then(line);
        Ok(())
    }
}

fn status(metrics: &Metrics) -> String {
    let Metrics {
        games,
        policy_loss,
        value_loss,
        ..
    } = metrics;
    let mut status = String::new();
    for phrase in metrics.progress_phrases() {
        status += &format!(", {phrase}");
    }
    status += &format!(", {games} games, loss {policy_loss:.3} + {value_loss:.3}");
    if let Some(losses) = metrics.held_out_losses() {
        status += &format!(", held out {:.3} + {:.3}", losses.policy, losses.value);
    } else if metrics.sims_per_second != 0.0 {
        status += &format!(", {:.0}k sims/s", metrics.sims_per_second / 1e3);
    }
    for (name, worker) in &metrics.workers {
        status += &format!(
            "; {name}: {:.0} games/s, {:.1} iterations stale",
            worker.games_per_second, worker.staleness
        );
    }
    for (reason, batches) in &metrics.dropped {
        status += &format!("; dropped {batches} {reason}");
    }
    status
}
