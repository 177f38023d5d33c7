//! Which iteration a resume goes on from.

use nutcracker_engine::{Error, Result};

use super::survey::{Entry, ModelFacts, Survey, sound};
use crate::train::checkpoint::RESUMABLE;
use crate::train::checkpoint::State;

/// A model, and the state that belongs to it if one is left.
pub struct ResumePoint<'a> {
    pub model: &'a ModelFacts,
    pub state: Option<(&'a Entry<State>, &'a State)>,
}

impl State {
    /// Whether a model can be one of the run that led to this state. A state of version 1 knows no
    /// hashes.
    pub(super) fn admits(&self, model: &ModelFacts) -> bool {
        let iteration = model.progress.iteration;
        model.rules == self.rules
            && (iteration < self.progress.iteration || model.progress == self.progress)
            && self
                .weights_hashes
                .get(&iteration)
                .is_none_or(|&hash| hash == model.weights_hash)
    }
}

/// `None` where no run has begun. Fails where one has, and nothing of what it learned is left.
pub fn find(survey: &Survey) -> Result<Option<ResumePoint<'_>>> {
    let alone = newest_model(survey).map(|model| ResumePoint { model, state: None });
    let trained = highest_iteration(survey);
    match (newest_pair(survey), alone) {
        // Playing again what a state of long ago led to would cost more than a new optimiser does.
        (Some(pair), Some(alone))
            if alone.model.progress.iteration >= pair.model.progress.iteration + RESUMABLE
                && survey.log.agrees_with(&alone.model.progress) == Some(true) =>
        {
            Ok(Some(alone))
        }
        (Some(pair), _) => Ok(Some(pair)),
        (None, Some(alone)) if alone.model.progress.iteration > 0 || trained == 0 => {
            Ok(Some(alone))
        }
        (None, _)
            if survey.files() == 0 && survey.log.text.is_empty() && !survey.is_report_foreign =>
        {
            Ok(None)
        }
        (None, _) => Err(Error::input(format!(
            "{} has no sound model left to go on from: not in checkpoints/, nor as latest or best. \
             Put one of its models back as latest.safetensors, or give --run a new folder",
            survey.folder.0.display()
        ))),
    }
}

/// The highest iteration that any file tells of.
pub fn highest_iteration(survey: &Survey) -> u64 {
    let named = survey.states.iter().map(|entry| entry.named);
    let named = named.chain(survey.models.iter().map(|entry| entry.named));
    let named = named.chain(survey.shards.iter().map(|entry| entry.named));
    let held = sound(&survey.models).map(|(_, model)| model.progress.iteration);
    let logged = survey.log.lines.iter().map(|line| line.metrics.iteration);
    named.flatten().chain(held).chain(logged).max().unwrap_or(0)
}

/// Files count by what they hold, whatever their names.
fn newest_pair(survey: &Survey) -> Option<ResumePoint<'_>> {
    let models = || sound(&survey.models).map(|(_, model)| model);
    // A pair from another run agrees with itself, but with few of the models around it.
    let is_outvoted = |state: &State| {
        let known =
            models().filter(|model| state.weights_hashes.contains_key(&model.progress.iteration));
        known
            .map(|model| if state.admits(model) { 1 } else { -1 })
            .sum::<i32>()
            < 0
    };
    let pairs = sound(&survey.states).filter_map(|(entry, state)| {
        let model =
            models().find(|model| model.progress == state.progress && state.admits(model))?;
        let iteration = state.progress.iteration;
        let merit = (
            !is_outvoted(state),
            iteration,
            entry.named == Some(iteration),
        );
        Some((
            merit,
            ResumePoint {
                model,
                state: Some((entry, state)),
            },
        ))
    });
    pairs
        .max_by_key(|(merit, _)| *merit)
        .map(|(_, point)| point)
}

fn newest_model(survey: &Survey) -> Option<&ModelFacts> {
    let merit = |model: &&ModelFacts| {
        let iteration = model.progress.iteration;
        // The untrained model has no line that could contradict it.
        (
            iteration > 0,
            survey.log.agrees_with(&model.progress) != Some(false),
            iteration,
        )
    };
    sound(&survey.models)
        .rev()
        .map(|(_, model)| model)
        .max_by_key(merit)
}
