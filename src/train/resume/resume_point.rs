//! Picks the iteration that a resume goes on from. Files count by what they hold, whatever their
//! names.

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
    /// Whether a model could be a checkpoint of the run that led to this state. A state of version
    /// 1 has no hashes, and is checked by its counters alone.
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

/// `None` if no run has begun. Fails if one has, and nothing of what it learned is left.
pub fn find(survey: &Survey) -> Result<Option<ResumePoint<'_>>> {
    let pair = newest_pair(survey);
    if let Some(model) = newest_model(survey)
        && is_better_alone(model, pair.as_ref(), survey)
    {
        return Ok(Some(ResumePoint { model, state: None }));
    }
    if pair.is_some() {
        return Ok(pair);
    }
    if survey.files() == 0 && survey.log.text.is_empty() && !survey.is_report_foreign {
        return Ok(None);
    }
    Err(Error::input(format!(
        "{} has no sound model left to go on from: not in checkpoints/, nor as latest or best. \
         Put one of its models back as latest.safetensors, or give --run a new folder",
        survey.folder.0.display()
    )))
}

/// Whether to go on from this model without a state, and not from the newest pair of both.
fn is_better_alone(model: &ModelFacts, pair: Option<&ResumePoint>, survey: &Survey) -> bool {
    let iteration = model.progress.iteration;
    match pair {
        // Going back so many iterations would lose more than a new optimiser does.
        Some(pair) => {
            iteration >= pair.model.progress.iteration + RESUMABLE
                && survey.log.agrees_with(&model.progress) == Some(true)
        }
        // A run that has trained must not silently start again from its first model.
        None => iteration > 0 || highest_iteration(survey) == 0,
    }
}

/// The highest iteration that any file has in its name or in its content.
pub fn highest_iteration(survey: &Survey) -> u64 {
    let mut iterations = Vec::new();
    iterations.extend(survey.states.iter().filter_map(|entry| entry.number));
    iterations.extend(survey.models.iter().filter_map(|entry| entry.number));
    iterations.extend(survey.shards.iter().filter_map(|entry| entry.number));
    iterations.extend(sound_models(survey).map(|model| model.progress.iteration));
    iterations.extend(survey.log.lines.iter().map(|line| line.metrics.iteration));
    iterations.into_iter().max().unwrap_or(0)
}

fn sound_models(survey: &Survey) -> impl DoubleEndedIterator<Item = &ModelFacts> {
    sound(&survey.models).map(|(_, model)| model)
}

/// The newest state whose model is there too.
fn newest_pair(survey: &Survey) -> Option<ResumePoint<'_>> {
    let mut candidates = Vec::new();
    for (entry, state) in sound(&survey.states) {
        let is_its_model =
            |model: &&ModelFacts| model.progress == state.progress && state.admits(model);
        if let Some(model) = sound_models(survey).find(is_its_model) {
            candidates.push((entry, state, model));
        }
    }
    let (entry, state, model) = candidates.into_iter().max_by_key(|&(entry, state, _)| {
        let iteration = state.progress.iteration;
        let has_right_name = entry.number == Some(iteration);
        (!is_outvoted(state, survey), iteration, has_right_name)
    })?;
    Some(ResumePoint {
        model,
        state: Some((entry, state)),
    })
}

/// Whether most of the folder's checkpoints contradict the hashes in a state. A state and a model
/// that were copied from another run agree with each other, but not with those.
fn is_outvoted(state: &State, survey: &Survey) -> bool {
    let mut votes = 0;
    for model in sound_models(survey) {
        if state.weights_hashes.contains_key(&model.progress.iteration) {
            votes += if state.admits(model) { 1 } else { -1 };
        }
    }
    votes < 0
}

/// The newest model, preferring those that the log does not contradict.
fn newest_model(survey: &Survey) -> Option<&ModelFacts> {
    // In reverse, so that a checkpoint wins a tie with `latest` or `best`.
    sound_models(survey).rev().max_by_key(|model| {
        let iteration = model.progress.iteration;
        let is_contradicted = survey.log.agrees_with(&model.progress) == Some(false);
        // The first model has no line that could contradict it, which must not count for it.
        (iteration > 0, !is_contradicted, iteration)
    })
}
