//! What `train` prints when it ends.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use nutcracker_cli::output::{self, say};
use nutcracker_cli::signals;
use nutcracker_store::config::Baseline;
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::text;
use serde_json::json;

use crate::cli::program_name;
use crate::train::Metrics;

/// What the summary says of a run apart from its figures.
#[derive(Clone)]
pub struct RunInfo {
    pub folder: PathBuf,
    pub baseline: Baseline,
}

/// The run's last saved iteration. It is shared with the thread that handles signals, as either
/// thread may be the one that ends the program.
#[derive(Clone)]
pub struct LastSaved {
    saved: Arc<Mutex<Option<(RunInfo, Metrics)>>>,
    is_json: bool,
}

impl LastSaved {
    pub fn new(is_json: bool) -> LastSaved {
        LastSaved {
            saved: Arc::default(),
            is_json,
        }
    }

    pub fn update(&self, run: &RunInfo, metrics: &Metrics) {
        let mut saved = self.saved.lock().unwrap_or_else(PoisonError::into_inner);
        *saved = Some((run.clone(), metrics.clone()));
    }

    /// Only the first call prints. A second one waits until that has finished.
    pub fn say_summary(&self) {
        let mut saved = self.saved.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((run, metrics)) = saved.take() else {
            return;
        };
        if self.is_json {
            let mut fields = json!(metrics);
            fields["run"] = run.folder.to_string_lossy().into();
            fields["signal"] = signals::cause().into();
            say(fields);
            return;
        }
        say_totals(&run, &metrics);
        if metrics.iteration == 0 {
            say("No iteration is finished yet. The same train command goes on from here.");
        } else {
            say_strength(&run, &metrics);
            say_next_steps(&run, &metrics);
        }
    }
}

fn say_totals(run: &RunInfo, metrics: &Metrics) {
    let Metrics {
        games,
        positions,
        seconds,
        ..
    } = metrics;
    let folder = output::shell_word(run.folder.display());
    let iterations = text::count(metrics.iteration, "iteration");
    say(format!(
        "{folder}: {iterations}, {games} games, {positions} positions in {seconds:.0} s"
    ));
}

fn say_strength(run: &RunInfo, metrics: &Metrics) {
    if let Some(rated) = metrics.rated_iteration
        && let Some(rating) = metrics.rating()
    {
        let baseline = run.baseline.name();
        say(format!(
            "Iteration {rated} is rated {rating} against the {baseline} baseline."
        ));
    }
    for sentence in metrics.progress_sentences() {
        say(sentence);
    }
    if let Some(losses) = metrics.held_out_losses() {
        say(format!(
            "On the held-out games, the policy loss is {:.4} and the value loss {:.4}.",
            losses.policy, losses.value
        ));
    }
    if metrics.has_earlier_best() {
        match metrics.best_iteration {
            0 => say("The best model is still the parent."),
            best => say(format!("The best model is that of iteration {best}.")),
        }
    }
}

fn say_next_steps(run: &RunInfo, metrics: &Metrics) {
    let mut model = run.folder.to_string_lossy().into_owned();
    if metrics.has_earlier_best() {
        model += "@best";
    }
    let model = output::shell_word(&model);
    let program = program_name();
    let opponent = match run.baseline {
        Baseline::Alphabeta => "alphabeta",
        Baseline::Uct => "uct",
    };
    let report = text::printable(RunFolder(run.folder.clone()).report().display());
    let lines = [
        "\nNext:".to_owned(),
        format!("  {program} serve {model}"),
        format!("  {program} arena {model} {opponent} --movetime 10"),
        format!("  {program} export {model} --format bot --out my-bot"),
        format!("The same train command goes on from here. The charts are in {report}."),
    ];
    say(lines.join("\n"));
}
