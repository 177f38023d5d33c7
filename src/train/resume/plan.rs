//! The second step of a resume: what to do, decided from the survey alone.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use nutcracker_engine::Result;
use nutcracker_store::lines;

use super::resume_point::{self, ResumePoint};
use super::survey::{Entry, ModelFacts, ShardFacts, Survey, sound};
use crate::train::Metrics;
use crate::train::checkpoint::State;
use crate::train::metrics::Line;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// What the run goes on from.
    pub state: State,
    pub model: PathBuf,
    /// The state file that has the optimiser. Without one, the optimiser starts anew.
    pub optimiser: Option<PathBuf>,
    pub history: Vec<Metrics>,
    /// The files that go to `damaged/`.
    pub set_aside: Vec<PathBuf>,
    /// The files to write, each with the one that has its content now.
    pub restore: BTreeMap<PathBuf, PathBuf>,
    pub rewrites_state: bool,
    /// The new content of the log, if it changes.
    pub log: Option<String>,
    /// None for a run that merely stopped, at whatever moment.
    pub warnings: Vec<String>,
}

impl Plan {
    /// `None` where no run has begun. An error is a refusal.
    pub fn decide(survey: &Survey) -> Result<Option<Plan>> {
        if let Some(obstacle) = survey.obstacles.first() {
            return Err(obstacle.clone());
        }
        let Some(point) = resume_point::find(survey)? else {
            return Ok(None);
        };
        let mut planner = Planner::new(survey, &point);
        planner.place_states();
        let models = planner.place_checkpoints();
        planner.fill_roles(&models);
        planner.place_copies(&models);
        planner.place_shards();
        planner.mend_log(&models)?;
        if survey.is_report_foreign {
            planner.set_aside(
                &survey.folder.report(),
                "it is no report as training wrote it",
            );
        }
        Ok(Some(planner.plan))
    }

    pub fn iteration(&self) -> u64 {
        self.state.progress.iteration
    }
}

/// The run's models by iteration, each with a file that holds it.
type Models<'a> = BTreeMap<u64, (&'a Entry<ModelFacts>, &'a ModelFacts)>;

struct Planner<'a> {
    survey: &'a Survey,
    plan: Plan,
    iteration: u64,
    /// The iteration whose commit a kill has cut short. Its files stay, as playing it again makes
    /// the same ones.
    uncommitted: Option<u64>,
}

impl<'a> Planner<'a> {
    fn new(survey: &'a Survey, point: &ResumePoint) -> Planner<'a> {
        let iteration = point.model.progress.iteration;
        let highest = resume_point::highest_iteration(survey);
        let is_told_of = survey
            .states
            .iter()
            .any(|entry| entry.named > Some(iteration))
            || sound(&survey.models).any(|(entry, model)| {
                entry.named.is_none() && model.progress.iteration > iteration
            })
            || survey
                .log
                .lines
                .iter()
                .any(|line| line.metrics.iteration > iteration);
        let uncommitted = (highest == iteration + 1 && !is_told_of).then_some(highest);
        let mut plan = Plan {
            state: point.state.map_or_else(
                || state_around(point.model, survey),
                |(_, state)| state.clone(),
            ),
            optimiser: point.state.map(|(entry, _)| entry.path.clone()),
            rewrites_state: point
                .state
                .is_none_or(|(entry, _)| entry.named != Some(iteration)),
            ..Plan::default()
        };
        plan.state
            .weights_hashes
            .insert(iteration, point.model.weights_hash);
        if point.state.is_none() && iteration > 0 {
            plan.warnings.push(format!(
                "no training state fits; the run goes on from checkpoint {iteration} with a new optimiser and new ratings"
            ));
        }
        if plan.state.config.is_empty() && !survey.has_config && iteration > 0 {
            plan.warnings.push(format!(
                "{} is missing; the settings are the defaults",
                survey.folder.config().display()
            ));
        }
        Planner {
            survey,
            plan,
            iteration,
            uncommitted,
        }
    }

    fn set_aside(&mut self, path: &Path, reason: impl Display) {
        self.plan.warnings.push(format!(
            "{}: {reason}; it is set aside in damaged/",
            path.display()
        ));
        self.plan.set_aside.push(path.to_owned());
    }

    fn warn_missing(&mut self, path: &Path, consequence: impl Display) {
        if !self.plan.set_aside.iter().any(|aside| aside == path) {
            self.plan
                .warnings
                .push(format!("{} is missing; {consequence}", path.display()));
        }
    }

    fn restore(&mut self, target: PathBuf, source: &Path) {
        if target != source {
            self.warn_missing(
                &target,
                format_args!("it is restored from {}", source.display()),
            );
            self.plan.restore.insert(target, source.to_owned());
        }
    }

    /// Sets aside the files of a series that are damaged, later than the resume, or that
    /// `objection` speaks against.
    fn sift<T>(&mut self, entries: &[Entry<T>], objection: impl Fn(u64, &T) -> Option<String>) {
        for entry in entries {
            match (entry.named, &entry.content) {
                (_, Err(damage)) => {
                    self.plan
                        .warnings
                        .push(format!("{damage}; it is set aside in damaged/"));
                    self.plan.set_aside.push(entry.path.clone());
                }
                (named, _) if named.is_none() || named == self.uncommitted => {}
                (Some(named), Ok(content)) if named <= self.iteration => {
                    objection(named, content)
                        .into_iter()
                        .for_each(|reason| self.set_aside(&entry.path, reason));
                }
                _ => self.set_aside(
                    &entry.path,
                    format!("the run goes back to iteration {}", self.iteration),
                ),
            }
        }
    }

    fn place_states(&mut self) {
        let own = self.plan.state.clone();
        let is_new = self.plan.rewrites_state;
        self.sift(&self.survey.states, |named, state| {
            let hashes = own
                .weights_hashes
                .get(&named)
                .zip(state.weights_hashes.get(&named));
            let is_own = state.rules == own.rules
                && hashes.is_none_or(|(known, held)| known == held)
                && !(is_new && named == own.progress.iteration);
            misfit(named, state.progress.iteration, is_own)
        });
    }

    fn place_checkpoints(&mut self) -> Models<'a> {
        let own = self.plan.state.clone();
        self.sift(&self.survey.models, |named, model| {
            misfit(named, model.progress.iteration, own.admits(model))
        });
        let mut models = Models::new();
        for (entry, model) in sound(&self.survey.models).filter(|(_, model)| own.admits(model)) {
            let iteration = model.progress.iteration;
            if entry.named == Some(iteration) || !models.contains_key(&iteration) {
                models.insert(iteration, (entry, model));
            }
        }
        for (&iteration, (entry, model)) in &models {
            self.restore(self.survey.folder.checkpoint(iteration), &entry.path);
            self.plan
                .state
                .weights_hashes
                .insert(iteration, model.weights_hash);
        }
        self.plan.model.clone_from(&models[&self.iteration].0.path);
        models
    }

    /// Where the best checkpoint or the one that plays is gone, the newest stands in.
    fn fill_roles(&mut self, models: &Models) {
        let newest = self.iteration;
        let roles = [
            ("the best", Some(self.plan.state.ratings.best)),
            ("the one that plays", self.plan.state.champion),
        ];
        for (role, iteration) in roles {
            if let Some(gone) = iteration.filter(|iteration| !models.contains_key(iteration)) {
                self.warn_missing(
                    &self.survey.folder.checkpoint(gone),
                    format_args!("{newest} becomes {role}"),
                );
                self.plan.rewrites_state = true;
            }
        }
        let state = &mut self.plan.state;
        for role in state.champion.iter_mut().chain([&mut state.ratings.best]) {
            if !models.contains_key(role) {
                *role = newest;
            }
        }
    }

    /// Makes `latest` and `best` the copies that they should be.
    fn place_copies(&mut self, models: &Models) {
        let Survey { folder, log, .. } = self.survey;
        // The log's line is written after the copies, so without it they may lag behind through no
        // fault.
        let may_lag =
            log.lines.last().map_or(0, |line| line.metrics.iteration) + 1 == self.iteration;
        for (copy, iteration) in [
            (folder.latest(), self.iteration),
            (folder.best(), self.plan.state.ratings.best),
        ] {
            let (source, wanted) = models[&iteration];
            let held = sound(&self.survey.models)
                .find(|(entry, _)| entry.path == copy)
                .map(|(_, model)| model);
            let is_checkpoint = |model: &ModelFacts| {
                models.values().any(|(entry, kept)| {
                    *kept == model && entry.named == Some(model.progress.iteration)
                })
            };
            match held {
                Some(held)
                    if held == wanted
                        && (self.plan.optimiser.is_some() || iteration == self.iteration) =>
                {
                    continue;
                }
                // With the ratings gone, the next iteration would take the best one's place
                // unchallenged.
                Some(held) if held == wanted => self.set_aside(&copy, "its rating is lost"),
                Some(held) if !(may_lag && is_checkpoint(held)) => {
                    self.set_aside(
                        &copy,
                        format!("it is not the model of iteration {iteration}"),
                    );
                }
                _ => {}
            }
            self.plan.restore.insert(copy, source.path.clone());
        }
    }

    fn place_shards(&mut self) {
        let own = self.plan.state.clone();
        let listed = BTreeMap::from_iter(own.shards.iter().copied());
        let fits = |iteration: u64, shard: &ShardFacts| {
            shard.rules == own.rules
                && listed
                    .get(&iteration)
                    .is_none_or(|&positions| positions == shard.positions)
                && own
                    .shard_checksums
                    .get(&iteration)
                    .is_none_or(|&checksum| checksum == shard.checksum)
        };
        self.sift(&self.survey.shards, |named, shard| {
            (!fits(named, shard))
                .then(|| format!("it does not hold this run's games of iteration {named}"))
        });
        for &iteration in listed.keys() {
            let is_known = own.shard_checksums.contains_key(&iteration);
            let found = sound(&self.survey.shards)
                .filter(|(entry, shard)| {
                    (is_known || entry.named == Some(iteration)) && fits(iteration, shard)
                })
                .max_by_key(|(entry, _)| entry.named == Some(iteration));
            let path = self.survey.folder.shard(iteration);
            if let Some((entry, shard)) = found {
                self.restore(path, &entry.path);
                self.plan
                    .state
                    .shard_checksums
                    .insert(iteration, shard.checksum);
            } else {
                self.warn_missing(&path, "the run goes on without its games");
                self.plan.state.shards.retain(|shard| shard.0 != iteration);
                self.plan.rewrites_state = true;
            }
        }
    }

    /// Keeps the lines that are sound and the run's own, as they were written.
    fn mend_log(&mut self, models: &Models) -> Result<()> {
        let Survey { folder, log, .. } = self.survey;
        let newest = self.plan.state.metrics.as_ref();
        let verdict = |line: &Line| match newest {
            Some(newest) if newest.iteration == line.metrics.iteration => {
                Some(*newest == line.metrics)
            }
            _ => models
                .get(&line.metrics.iteration)
                .map(|(_, model)| line.metrics.progress() == model.progress),
        };
        // One line that disagrees is damaged; if most do, the log is another run's.
        let is_foreign = log
            .lines
            .iter()
            .filter_map(verdict)
            .map(|agrees| if agrees { 1 } else { -1 })
            .sum::<i32>()
            < -1;
        let is_kept = |line: &&Line| {
            !is_foreign && line.metrics.iteration <= self.iteration && verdict(line) != Some(false)
        };
        let kept: Vec<&Line> = log.lines.iter().filter(is_kept).collect();
        let mut text: String = kept.iter().map(|line| format!("{}\n", line.text)).collect();
        let mut history: Vec<Metrics> = kept.iter().map(|line| line.metrics.clone()).collect();
        let logged = history
            .iter()
            .map(|metrics| metrics.iteration)
            .max()
            .unwrap_or(0);
        if let Some(newest) = newest.filter(|_| logged < self.iteration) {
            text += &lines::encode(std::slice::from_ref(newest))?;
            history.push(newest.clone());
        }
        if kept.len() < log.lines.len() || log.is_damaged {
            let reason = format!(
                "only {} of its lines are sound and of the run up to here, and those stay",
                kept.len()
            );
            self.set_aside(&folder.metrics(), reason);
        } else if logged + 1 < self.iteration && self.plan.optimiser.is_some() {
            self.plan.warnings.push(format!(
                "{} has no lines after iteration {logged}",
                folder.metrics().display()
            ));
        }
        self.plan.log = (text != log.text || log.is_damaged).then_some(text);
        self.plan.history = history;
        Ok(())
    }
}

fn misfit(named: u64, held: u64, is_own: bool) -> Option<String> {
    if held != named {
        return Some(format!("it holds iteration {held}"));
    }
    (!is_own).then(|| "it does not agree with the run's other files".to_owned())
}

/// What can be told of a run's state from a model and the files around it.
fn state_around(model: &ModelFacts, survey: &Survey) -> State {
    let iteration = model.progress.iteration;
    let line = survey
        .log
        .lines
        .iter()
        .rfind(|line| line.metrics.iteration <= iteration);
    let related = sound(&survey.states).rfind(|(_, state)| state.rules == model.rules);
    let shards = sound(&survey.shards)
        .filter(|(entry, shard)| entry.named <= Some(iteration) && shard.rules == model.rules);
    let best = sound(&survey.models).find(|(entry, _)| entry.path == survey.folder.best());
    let mut state = State {
        rules: model.rules.clone(),
        config: related
            .map(|(_, state)| state.config.clone())
            .unwrap_or_default(),
        has_shipped_parent: related.and_then(|(_, state)| state.has_shipped_parent),
        progress: model.progress,
        seconds: line.map_or(0.0, |line| line.metrics.seconds),
        shards: shards
            .filter_map(|(entry, shard)| Some((entry.named?, shard.positions)))
            .collect(),
        ..State::default()
    };
    state.ratings.best = best
        .filter(|(_, best)| state.admits(best))
        .map_or(iteration, |(_, best)| best.progress.iteration);
    state
}
