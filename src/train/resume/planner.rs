//! The second step of a resume: deciding, from the survey alone, which files to keep, to restore
//! from a copy, or to set aside.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use nutcracker_engine::Result;
use nutcracker_store::lines;

use super::Plan;
use super::resume_point::{self, ResumePoint};
use super::survey::{Entry, ModelFacts, ShardFacts, Survey, sound};
use crate::train::checkpoint::State;
use crate::train::metrics::Line;

/// `None` if no run has begun. An error is a refusal to resume.
pub fn decide(survey: &Survey) -> Result<Option<Plan>> {
    if let Some(obstacle) = survey.obstacles.first() {
        return Err(obstacle.clone());
    }
    let Some(point) = resume_point::find(survey)? else {
        return Ok(None);
    };
    let mut planner = Planner::new(survey, &point);
    planner.check_states();
    let models = planner.check_checkpoints();
    planner.replace_lost_best_and_champion(&models);
    planner.check_copies(&models);
    planner.check_shards();
    planner.check_log(&models)?;
    if survey.is_report_foreign {
        planner.set_aside(
            &survey.folder.report(),
            "it is no report as training wrote it",
        );
    }
    Ok(Some(planner.plan))
}

/// One of the run's own models, with a file that holds it.
struct FoundModel<'a> {
    entry: &'a Entry<ModelFacts>,
    facts: &'a ModelFacts,
}

/// By iteration.
type Models<'a> = BTreeMap<u64, FoundModel<'a>>;

struct Planner<'a> {
    survey: &'a Survey,
    plan: Plan,
    /// The iteration that the run goes on from.
    iteration: u64,
    /// The next iteration, if a kill came while it was being saved. Its files stay, as playing it
    /// again makes the same ones.
    uncommitted: Option<u64>,
}

impl<'a> Planner<'a> {
    fn new(survey: &'a Survey, point: &ResumePoint) -> Planner<'a> {
        let iteration = point.model.progress.iteration;
        let mut plan = Plan::default();
        if let Some((entry, state)) = point.state {
            plan.state = state.clone();
            plan.optimiser = Some(entry.path.clone());
            plan.rewrites_state = entry.number != Some(iteration);
        } else {
            plan.state = rebuild_state(point.model, survey);
            plan.rewrites_state = true;
            if iteration > 0 {
                plan.warnings.push(format!(
                    "no training state fits; the run goes on from checkpoint {iteration} \
                     with a new optimiser and new ratings"
                ));
            }
        }
        plan.state
            .weights_hashes
            .insert(iteration, point.model.weights_hash);
        if plan.state.config.is_empty() && !survey.has_config && iteration > 0 {
            plan.warnings.push(format!(
                "{} is missing; the settings are the defaults",
                survey.folder.config().display()
            ));
        }
        let next = iteration + 1;
        let is_cut_short = resume_point::highest_iteration(survey) == next
            && !has_committed_after(survey, iteration);
        Planner {
            survey,
            plan,
            iteration,
            uncommitted: is_cut_short.then_some(next),
        }
    }

    fn set_aside(&mut self, path: &Path, reason: impl Display) {
        self.plan.warnings.push(format!(
            "{}: {reason}; it is set aside in damaged/",
            path.display()
        ));
        self.plan.set_aside.push(path.to_owned());
    }

    /// A file that is set aside has had its warning already.
    fn warn_missing(&mut self, path: &Path, consequence: impl Display) {
        if !self.plan.set_aside.iter().any(|aside| aside == path) {
            let warning = format!("{} is missing; {consequence}", path.display());
            self.plan.warnings.push(warning);
        }
    }

    fn restore(&mut self, target: PathBuf, source: &Path) {
        if target != source {
            self.warn_missing(&target, format!("it is restored from {}", source.display()));
            self.plan.restore.insert(target, source.to_owned());
        }
    }

    /// Sets aside the files that are damaged, or later than the resume. For each other numbered
    /// file, `objection` gets its number and content, and may give a reason to set it aside too.
    fn set_aside_unfit<T>(
        &mut self,
        entries: &[Entry<T>],
        objection: impl Fn(u64, &T) -> Option<String>,
    ) {
        for entry in entries {
            let content = match &entry.content {
                Ok(content) => content,
                Err(damage) => {
                    // The error names the file itself.
                    let warning = format!("{damage}; it is set aside in damaged/");
                    self.plan.warnings.push(warning);
                    self.plan.set_aside.push(entry.path.clone());
                    continue;
                }
            };
            let Some(number) = entry.number else {
                continue;
            };
            if number <= self.iteration {
                if let Some(reason) = objection(number, content) {
                    self.set_aside(&entry.path, reason);
                }
            } else if self.uncommitted != Some(number) {
                let reason = format!("the run goes back to iteration {}", self.iteration);
                self.set_aside(&entry.path, reason);
            }
        }
    }

    fn check_states(&mut self) {
        let own = self.plan.state.clone();
        let rewrites_state = self.plan.rewrites_state;
        self.set_aside_unfit(&self.survey.states, |number, state| {
            let has_same_model = match (
                own.weights_hashes.get(&number),
                state.weights_hashes.get(&number),
            ) {
                (Some(known), Some(held)) => known == held,
                _ => true,
            };
            let is_replaced = rewrites_state && number == own.progress.iteration;
            let is_own = state.rules == own.rules && has_same_model && !is_replaced;
            objection_to(number, state.progress.iteration, is_own)
        });
    }

    /// Returns the run's own models, in whichever files they are.
    fn check_checkpoints(&mut self) -> Models<'a> {
        let own = self.plan.state.clone();
        self.set_aside_unfit(&self.survey.models, |number, model| {
            objection_to(number, model.progress.iteration, own.admits(model))
        });
        let mut models = Models::new();
        for (entry, facts) in sound(&self.survey.models) {
            let iteration = facts.progress.iteration;
            let is_preferred = entry.number == Some(iteration) || !models.contains_key(&iteration);
            if is_preferred && own.admits(facts) {
                models.insert(iteration, FoundModel { entry, facts });
            }
        }
        for (&iteration, found) in &models {
            self.restore(self.survey.folder.checkpoint(iteration), &found.entry.path);
            let hash = found.facts.weights_hash;
            self.plan.state.weights_hashes.insert(iteration, hash);
        }
        self.plan.model = models[&self.iteration].entry.path.clone();
        models
    }

    fn replace_lost_best_and_champion(&mut self, models: &Models) {
        let best = self.plan.state.ratings.best;
        self.plan.state.ratings.best = self.or_newest(best, "the best", models);
        if let Some(champion) = self.plan.state.champion {
            self.plan.state.champion = Some(self.or_newest(champion, "the one that plays", models));
        }
    }

    /// The iteration of a checkpoint that has some role, or the newest if that checkpoint is gone.
    fn or_newest(&mut self, iteration: u64, role: &str, models: &Models) -> u64 {
        if models.contains_key(&iteration) {
            return iteration;
        }
        let path = self.survey.folder.checkpoint(iteration);
        self.warn_missing(&path, format!("{} becomes {role}", self.iteration));
        self.plan.rewrites_state = true;
        self.iteration
    }

    /// Makes `latest` and `best` the copies that they should be.
    fn check_copies(&mut self, models: &Models) {
        let folder = &self.survey.folder;
        self.check_copy(folder.latest(), self.iteration, models);
        self.check_copy(folder.best(), self.plan.state.ratings.best, models);
    }

    fn check_copy(&mut self, copy: PathBuf, iteration: u64, models: &Models) {
        let wanted = &models[&iteration];
        if let Some((_, held)) = sound(&self.survey.models).find(|(entry, _)| entry.path == copy) {
            if held == wanted.facts {
                let has_ratings = self.plan.optimiser.is_some();
                if has_ratings || iteration == self.iteration {
                    return;
                }
                // With the ratings gone, the next iteration will replace it without a match.
                self.set_aside(&copy, "its rating is lost");
            } else if !self.is_lagging_copy(held, models) {
                self.set_aside(
                    &copy,
                    format!("it is not the model of iteration {iteration}"),
                );
            }
        }
        self.plan.restore.insert(copy, wanted.entry.path.clone());
    }

    /// Whether a copy is of an earlier checkpoint because a kill came before it was updated. The
    /// log's line is written after the copies, so that line is then missing too.
    fn is_lagging_copy(&self, held: &ModelFacts, models: &Models) -> bool {
        let last_line = self.survey.log.lines.last();
        let last_logged = last_line.map_or(0, |line| line.metrics.iteration);
        let iteration = held.progress.iteration;
        let is_checkpoint = models
            .get(&iteration)
            .is_some_and(|found| found.facts == held && found.entry.number == Some(iteration));
        is_checkpoint && last_logged + 1 == self.iteration
    }

    fn check_shards(&mut self) {
        let own = self.plan.state.clone();
        let listed_positions = BTreeMap::from_iter(own.shards.iter().copied());
        let fits = |iteration: u64, shard: &ShardFacts| {
            let positions = listed_positions.get(&iteration);
            let checksum = own.shard_checksums.get(&iteration);
            shard.rules == own.rules
                && positions.is_none_or(|&positions| positions == shard.positions)
                && checksum.is_none_or(|&checksum| checksum == shard.checksum)
        };
        self.set_aside_unfit(&self.survey.shards, |number, shard| {
            if fits(number, shard) {
                return None;
            }
            Some(format!(
                "it does not hold this run's games of iteration {number}"
            ))
        });
        for &iteration in listed_positions.keys() {
            // Only a checksum can identify a shard that has the wrong name.
            let has_checksum = own.shard_checksums.contains_key(&iteration);
            let has_right_name = |entry: &Entry<ShardFacts>| entry.number == Some(iteration);
            let found = sound(&self.survey.shards)
                .filter(|(entry, _)| has_checksum || has_right_name(entry))
                .filter(|(_, shard)| fits(iteration, shard))
                .max_by_key(|(entry, _)| has_right_name(entry));
            let path = self.survey.folder.shard(iteration);
            if let Some((entry, shard)) = found {
                self.restore(path, &entry.path);
                self.plan
                    .state
                    .shard_checksums
                    .insert(iteration, shard.checksum);
            } else {
                self.warn_missing(&path, "the run goes on without its games");
                self.plan
                    .state
                    .shards
                    .retain(|&(listed, _)| listed != iteration);
                self.plan.rewrites_state = true;
            }
        }
    }

    /// Keeps the run's own lines as they were written, and adds the last one if it is missing.
    fn check_log(&mut self, models: &Models) -> Result<()> {
        let Survey { folder, log, .. } = self.survey;
        let kept = self.own_lines(models);
        let mut text = String::new();
        let mut last_logged = 0;
        for line in &kept {
            text += &line.text;
            text.push('\n');
            last_logged = last_logged.max(line.metrics.iteration);
            self.plan.history.push(line.metrics.clone());
        }
        if last_logged < self.iteration
            && let Some(newest) = &self.plan.state.metrics
        {
            text += &lines::encode(std::slice::from_ref(newest))?;
            self.plan.history.push(newest.clone());
        }

        if kept.len() < log.lines.len() || log.is_damaged {
            let reason = format!(
                "only {} of its lines are sound and of the run up to here, and those stay",
                kept.len()
            );
            self.set_aside(&folder.metrics(), reason);
        } else if last_logged + 1 < self.iteration && self.plan.optimiser.is_some() {
            self.plan.warnings.push(format!(
                "{} has no lines after iteration {last_logged}",
                folder.metrics().display()
            ));
        }
        if text != log.text || log.is_damaged {
            self.plan.log = Some(text);
        }
        Ok(())
    }

    /// The log's lines up to the resumed iteration, without those that another file contradicts.
    fn own_lines(&self, models: &Models) -> Vec<&'a Line> {
        let mut kept = Vec::new();
        let mut confirmed = 0;
        let mut contradicted = 0;
        for line in &self.survey.log.lines {
            match self.confirms(line, models) {
                Some(true) => confirmed += 1,
                Some(false) => {
                    contradicted += 1;
                    continue;
                }
                None => {}
            }
            if line.metrics.iteration <= self.iteration {
                kept.push(line);
            }
        }
        // A single line that disagrees is damaged. If most do, the log is another run's.
        if contradicted > confirmed + 1 {
            kept.clear();
        }
        kept
    }

    /// Whether the state or a checkpoint agrees with a line. `None` if none is of its iteration.
    fn confirms(&self, line: &Line, models: &Models) -> Option<bool> {
        if let Some(newest) = &self.plan.state.metrics
            && newest.iteration == line.metrics.iteration
        {
            return Some(*newest == line.metrics);
        }
        let found = models.get(&line.metrics.iteration)?;
        Some(found.facts.progress == line.metrics.progress())
    }
}

/// Whether any file shows that a later iteration was committed: its state, or one of the files that
/// are written after that.
fn has_committed_after(survey: &Survey, iteration: u64) -> bool {
    let has_state = survey
        .states
        .iter()
        .any(|entry| entry.number > Some(iteration));
    let has_copy = sound(&survey.models)
        .any(|(entry, model)| entry.number.is_none() && model.progress.iteration > iteration);
    let lines = &survey.log.lines;
    let has_line = lines.iter().any(|line| line.metrics.iteration > iteration);
    has_state || has_copy || has_line
}

/// The reason to set aside a file with this number in its name, if there is one.
fn objection_to(number: u64, held_iteration: u64, is_own: bool) -> Option<String> {
    if held_iteration != number {
        Some(format!("it holds iteration {held_iteration}"))
    } else if !is_own {
        Some("it does not agree with the run's other files".to_owned())
    } else {
        None
    }
}

/// As much of a lost state as follows from its model and the files around it.
fn rebuild_state(model: &ModelFacts, survey: &Survey) -> State {
    let iteration = model.progress.iteration;
    let mut state = State {
        rules: model.rules.clone(),
        progress: model.progress,
        ..State::default()
    };
    if let Some((_, other)) = sound(&survey.states).rfind(|(_, other)| other.rules == model.rules) {
        state.config = other.config.clone();
        state.has_shipped_parent = other.has_shipped_parent;
    }
    let lines = &survey.log.lines;
    if let Some(line) = lines
        .iter()
        .rfind(|line| line.metrics.iteration <= iteration)
    {
        state.seconds = line.metrics.seconds;
    }
    for (entry, shard) in sound(&survey.shards) {
        if let Some(number) = entry.number
            && number <= iteration
            && shard.rules == model.rules
        {
            state.shards.push((number, shard.positions));
        }
    }
    let best = sound(&survey.models).find(|(entry, _)| entry.path == survey.folder.best());
    state.ratings.best = match best {
        Some((_, best)) if state.admits(best) => best.progress.iteration,
        _ => iteration,
    };
    state
}
