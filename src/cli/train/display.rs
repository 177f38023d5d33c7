//! What `train` shows while it runs, and when it ends.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use nutcracker_cli::output::{self, Progress, say};
use nutcracker_cli::signals;
use nutcracker_engine::Result;
use nutcracker_store::config::Baseline;
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::{Config, text};
use serde_json::json;

use crate::cli::program_name;
use crate::train::{Metrics, Observer};

/// The run's folder and its last saved iteration, for whichever thread ends the program.
#[derive(Clone, Default)]
pub struct LastSaved(Arc<Mutex<Option<Saved>>>);

struct Saved {
    folder: PathBuf,
    metrics: Metrics,
    baseline: Baseline,
    has_page: bool,
}

impl LastSaved {
    fn update(&self, display: &Display, metrics: Metrics) {
        let saved = Saved {
            folder: display.folder.clone(),
            metrics,
            baseline: display.baseline,
            has_page: display.has_page,
        };
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(saved);
    }

    /// Only the first call speaks.
    pub fn say(&self, json: bool) {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(Saved {
            folder,
            metrics,
            baseline,
            has_page,
        }) = last.take()
        else {
            return;
        };
        if json {
            let mut fields = json!(metrics);
            fields["run"] = folder.to_string_lossy().into();
            fields["signal"] = signals::cause().into();
            return say(fields);
        }
        let run = text::printable(shell_words::quote(&folder.to_string_lossy()));
        let Metrics {
            iteration,
            games,
            positions,
            seconds,
            ..
        } = metrics;
        say(format!(
            "{run}: {}, {games} games, {positions} positions in {seconds:.0} s",
            text::count(iteration, "iteration")
        ));
        if iteration == 0 {
            return say("No iteration is finished yet. The same train command goes on from here.");
        }
        if let Some((rated, rating)) = metrics.rated_iteration.zip(metrics.rating()) {
            say(format!(
                "Iteration {rated} is rated {rating} against the {} baseline.",
                baseline.name()
            ));
        }
        metrics.progress_sentences().iter().for_each(say);
        if let Some((policy, value)) = metrics
            .held_out_policy_loss
            .zip(metrics.held_out_value_loss)
        {
            say(format!(
                "On the held-out games, the policy loss is {policy:.4} and the value loss {value:.4}."
            ));
        }
        let mut model = folder.to_string_lossy().into_owned();
        if metrics.has_earlier_best() {
            model += "@best";
            say(match metrics.best_iteration {
                0 => "The best model is still the parent.".to_owned(),
                best => format!("The best model is that of iteration {best}."),
            });
        }
        let run = text::printable(shell_words::quote(&model));
        let program = program_name();
        let opponent = if baseline == Baseline::Uct {
            "uct"
        } else {
            "alphabeta"
        };
        let play = if has_page { "serve" } else { "play" };
        say(format!(
            "\nNext:\n  {program} {play} {run}\n  {program} arena {run} {opponent} --movetime 10\n  \
             {program} export {run} --format bot --out my-bot\n\
             The same train command goes on from here. The charts are in {}.",
            text::printable(RunFolder(folder).report().display())
        ));
    }
}

pub struct Display {
    pub progress: Progress,
    status: String,
    folder: PathBuf,
    baseline: Baseline,
    has_page: bool,
    last_saved: LastSaved,
    ends: Ends,
    /// When this call began, and after which iteration.
    began: (Instant, u64),
}

/// What ends the call, beside a signal.
pub struct Ends {
    pub time: Option<Duration>,
    pub iterations: Option<u64>,
}

impl Display {
    pub fn new(
        folder: &Path,
        config: &Config,
        has_page: bool,
        last_saved: LastSaved,
        ends: Ends,
    ) -> Display {
        Display {
            progress: Progress::new(config.self_play.rounds, "rounds"),
            status: String::new(),
            folder: folder.to_owned(),
            baseline: config.evaluation.baseline,
            has_page,
            last_saved,
            ends,
            began: (Instant::now(), 0),
        }
    }

    /// The line of a run that has finished so many iterations. What matters most comes first, as a
    /// terminal cuts it off.
    fn line(&self, iteration: u64, finished: u64) -> String {
        let (started, first) = self.began;
        let pace = Some(finished.saturating_sub(first))
            .filter(|&done| done > 0)
            .map(|done| started.elapsed().as_secs_f64() / done as f64);
        let by_iterations = self
            .ends
            .iterations
            .zip(pace)
            .map(|(last, pace)| pace * last.saturating_sub(finished) as f64);
        let by_time = self
            .ends
            .time
            .map(|time| time.saturating_sub(started.elapsed()).as_secs_f64());
        let left = by_time.into_iter().chain(by_iterations).reduce(f64::min);
        let left = left.map_or(String::new(), |seconds| {
            format!(", {} left", output::roughly(seconds))
        });
        format!("iteration {iteration}{left}{}", self.status)
    }
}

impl Observer for Display {
    fn notice(&mut self, message: &str) {
        self.progress.note(message);
    }

    fn opened(&mut self, last: &Metrics, _: &[Metrics]) -> Result<()> {
        self.last_saved.update(self, last.clone());
        self.began.1 = last.iteration;
        Ok(())
    }

    fn round(&mut self, iteration: u64, rounds_done: u64, rounds: u64) {
        self.progress.bar.set_length(rounds);
        self.progress.bar.set_position(rounds_done);
        self.progress
            .bar
            .set_message(format!("of {}", self.line(iteration, iteration - 1)));
    }

    fn committed(&mut self, metrics: &Metrics) -> Result<()> {
        self.last_saved.update(self, metrics.clone());
        let Metrics {
            iteration,
            games,
            policy_loss,
            value_loss,
            sims_per_second,
            ..
        } = metrics;
        self.status = metrics
            .progress_phrases()
            .iter()
            .map(|phrase| format!(", {phrase}"))
            .collect();
        self.status += &format!(", {games} games, loss {policy_loss:.3} + {value_loss:.3}");
        self.status += &match metrics
            .held_out_policy_loss
            .zip(metrics.held_out_value_loss)
        {
            Some((policy, value)) => format!(", held out {policy:.3} + {value:.3}"),
            None if *sims_per_second == 0.0 => String::new(),
            None => format!(", {:.0}k sims/s", sims_per_second / 1e3),
        };
        for (name, worker) in &metrics.workers {
            self.status += &format!(
                "; {name}: {:.0} games/s, {:.1} iterations stale",
                worker.games_per_second, worker.staleness
            );
        }
        self.status.extend(
            metrics
                .dropped
                .iter()
                .map(|(reason, batches)| format!("; dropped {batches} {reason}")),
        );
        self.progress
            .now_and_then(self.line(*iteration, *iteration));
        Ok(())
    }
}
