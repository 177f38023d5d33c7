//! A PLAYER as the command line names it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::players::{Clock, Level, Limit};
use nutcracker_engine::search::Tuning;
use nutcracker_engine::{Catalog, Error, Model, Result, ensure, limits};
use nutcracker_solver::Solver;
use nutcracker_store::run_folder::Pick;
use nutcracker_store::{models, text};

use super::{Entrant, Kind, external};

const NAMES: [&str; 5] = ["builtin", "random", "uct", "alphabeta", "perfect"];
const SUFFIXES: [&str; 11] = [
    "level",
    "sims",
    "movetime",
    "depth",
    "clock",
    "threads",
    "hash",
    "timeout",
    "iteration",
    "best",
    "adapt",
];

fn suffixes() -> impl Iterator<Item = &'static str> {
    SUFFIXES.into_iter().chain(Tuning::NAMES.iter().copied())
}

#[derive(Clone, Debug)]
pub enum Source {
    Stored(PathBuf),
    /// The shipped model for the rules in force.
    Builtin,
    /// The shipped model for these rules.
    Preset(RuleTable),
    Random,
    Uct,
    AlphaBeta,
    Perfect,
    /// The words of the command that starts an engine.
    External(Vec<String>),
}

impl Source {
    pub fn is_model(&self) -> bool {
        matches!(
            self,
            Source::Stored(_) | Source::Builtin | Source::Preset(_)
        )
    }
}

#[derive(Clone, Debug)]
pub struct Spec {
    pub text: String,
    pub source: Source,
    /// The suffixes as they were written, each with its key.
    given: Vec<(&'static str, String)>,
    pub pick: Option<Pick>,
    /// Whether a model may play rules other than its own.
    pub adapts: bool,
    pub limit: Limit,
    pub level: Option<Level>,
    pub tuning: Tuning,
    pub threads: Option<usize>,
    pub megabytes: Option<usize>,
    pub timeout: Option<Duration>,
}

pub fn milliseconds(written: &str) -> Result<Duration> {
    text::whole(written, 1, limits::MILLISECONDS).map(Duration::from_millis)
}

/// `SECONDS+INCREMENT`, both in seconds.
pub fn clock(written: &str) -> Result<Clock> {
    let seconds = |written: &str, least: f64| {
        let seconds = text::number(written)?;
        let most = limits::MILLISECONDS as f64 / 1000.0;
        ensure!(
            (least..=most).contains(&seconds),
            "{} is not from {least} to {most} seconds",
            text::quoted(written)
        );
        Ok(Duration::from_secs_f64(seconds))
    };
    let (left, increment) = written.split_once('+').unwrap_or((written, "0"));
    Ok(Clock {
        left: seconds(left, 0.001)?,
        increment: seconds(increment, 0.0)?,
        turns_to_go: None,
    })
}

impl Spec {
    pub fn parse(written: &str, catalog: &Catalog) -> Result<Spec> {
        let limit = Limit::NONE;
        let source = Source::Builtin;
        let mut spec = Spec {
            text: written.to_owned(),
            source,
            given: Vec::new(),
            pick: None,
            adapts: false,
            limit,
            level: None,
            tuning: Tuning::PLAY,
            threads: None,
            megabytes: None,
            timeout: None,
        };
        let mut base = written;
        while let Some((rest, suffix)) = base.rsplit_once('@') {
            let (key, value) = suffix.split_once('=').unwrap_or((suffix, ""));
            let Some(key) =
                suffixes().find(|known| known.eq_ignore_ascii_case(&key.replace('-', "_")))
            else {
                break;
            };
            if !["best", "adapt"].contains(&key)
                && !suffix.contains('=')
                && base.starts_with("ugi:")
            {
                break;
            }
            ensure!(
                spec.given.iter().all(|given| given.0 != key),
                "{written}: @{key} is given twice"
            );
            spec.apply(key, value)
                .map_err(|error| error.at(format!("{written}: @{key}")))?;
            spec.given.insert(0, (key, format!("@{suffix}")));
            base = rest;
        }
        spec.source = Spec::source(base, catalog)?;
        spec.expect_used(|key| spec.objection_to(key))?;
        Ok(spec)
    }

    /// Why this player has no use for a suffix, if it has none.
    fn objection_to(&self, key: &str) -> Option<&'static str> {
        let is_outside = matches!(self.source, Source::External(_));
        let is_plain = !self.source.is_model();
        let is_baseline = is_plain && !is_outside;
        let (is_used, objection) = match key {
            "best" | "iteration" => (self.path().is_some(), "only a run folder has checkpoints"),
            "adapt" => (!is_plain, "only a model can adapt"),
            "timeout" => (is_outside, "only an outside engine is waited for"),
            "threads" => (
                !is_baseline || self.threads == Some(1),
                "this player has one thread",
            ),
            "hash" => (
                !is_baseline || matches!(self.source, Source::Uct | Source::Perfect),
                "this player's memory is fixed",
            ),
            "sims" | "depth" => (
                !self.level.is_some_and(Level::has_own_limit),
                "levels 1 to 4 have their own limit",
            ),
            "level" | "movetime" | "clock" => return None,
            _ => (!is_baseline, "only a model's search has such constants"),
        };
        (!is_used).then_some(objection)
    }

    /// Refuses the first suffix that there is an objection to, so that none is dropped.
    fn expect_used<'a>(&self, objection_to: impl Fn(&str) -> Option<&'a str>) -> Result<()> {
        let unused = self
            .given
            .iter()
            .find_map(|(key, _)| Some((key, objection_to(key)?)));
        unused.map_or(Ok(()), |(key, objection)| {
            Err(Error::input(format!("{}: @{key}: {objection}", self.text)))
        })
    }

    /// For a command that takes the model and leaves the player. It has a use for the suffixes in
    /// `also`.
    pub fn expect_bare_model(&self, also: &[&str]) -> Result<()> {
        let text = &self.text;
        ensure!(
            self.source.is_model(),
            "`{text}` is no model; give a model file, a run folder or `builtin`"
        );
        self.expect_used(|key| {
            let is_used = ["best", "iteration", "adapt"].contains(&key) || also.contains(&key);
            (!is_used).then_some(
                "it says how a player plays, and here only the model is taken; leave it out",
            )
        })
    }

    /// The suffixes that say how the player plays, whichever model it has.
    pub fn manner(&self) -> String {
        let given = self
            .given
            .iter()
            .filter(|given| !["best", "iteration"].contains(&given.0));
        given.map(|given| given.1.as_str()).collect()
    }

    pub fn at_iteration(&self, iteration: u64) -> Spec {
        let text = format!("{}@iteration={iteration}", self.text);
        Spec {
            text,
            pick: Some(Pick::Iteration(iteration)),
            ..self.clone()
        }
    }

    /// Whether a player is written as a path at which there is nothing.
    pub fn is_gone(written: &str, catalog: &Catalog) -> bool {
        let mut ends = written
            .match_indices('@')
            .map(|(at, _)| at)
            .chain([written.len()]);
        ends.all(|end| Spec::source(&written[..end], catalog).is_err())
            && !written.to_lowercase().starts_with("builtin:")
    }

    pub fn path(&self) -> Option<&Path> {
        if let Source::Stored(path) = &self.source {
            Some(path)
        } else {
            None
        }
    }

    /// Whether it is one model for good, and not whatever a run has learned so far.
    pub fn names_one_model(&self) -> bool {
        matches!(self.pick, Some(Pick::Iteration(_)))
            || !self.path().is_some_and(models::follows_a_run)
    }

    fn apply(&mut self, key: &str, value: &str) -> Result<()> {
        if Tuning::NAMES.contains(&key) {
            return self.tuning.set(key, value);
        }
        match key {
            "level" => self.level = Some(Level::parse(value)?),
            "sims" => self.limit.simulations = Some(text::whole(value, 0, limits::SIMULATIONS)?),
            "movetime" => self.limit.time = Some(milliseconds(value)?),
            "depth" => self.limit.depth = Some(text::whole(value, 1, limits::DEPTH.into())? as u32),
            "clock" => self.limit.clocks = Some([clock(value)?; 2]),
            "threads" => {
                self.threads = Some(text::whole(value, 1, limits::THREADS as u64)? as usize)
            }
            "hash" => {
                self.megabytes =
                    Some(text::whole(value, 1, limits::HASH_MEGABYTES as u64)? as usize)
            }
            "timeout" => self.timeout = Some(milliseconds(value)?),
            "adapt" => {
                ensure!(value.is_empty(), "it takes no value");
                self.adapts = true;
            }
            _ => {
                ensure!(self.pick.is_none(), "give @best or @iteration, not both");
                ensure!(key != "best" || value.is_empty(), "it takes no value");
                self.pick = Some(if key == "best" {
                    Pick::Best
                } else {
                    Pick::Iteration(text::whole(value, 0, u64::MAX)?)
                });
            }
        }
        Ok(())
    }

    fn source(base: &str, catalog: &Catalog) -> Result<Source> {
        if let Some(command) = base.strip_prefix("ugi:") {
            let words = external::words(command, cfg!(windows)).map_err(|error| error.at(base))?;
            ensure!(
                !words.is_empty(),
                "`ugi:` needs a command, as in ugi:./engine"
            );
            return Ok(Source::External(words));
        }
        if let Some((_, preset)) = base
            .split_once(':')
            .filter(|parts| parts.0.eq_ignore_ascii_case("builtin"))
        {
            return Ok(Source::Preset(
                catalog.preset(preset).map_err(|error| error.at(base))?,
            ));
        }
        Ok(match base.to_lowercase().as_str() {
            "builtin" => Source::Builtin,
            "random" => Source::Random,
            "uct" => Source::Uct,
            "alphabeta" => Source::AlphaBeta,
            "perfect" => Source::Perfect,
            _ if Path::new(base).exists() => Source::Stored(base.into()),
            _ => {
                let hint = match base.rsplit_once('@') {
                    Some((_, suffix)) => text::suggestion(
                        &format!("@{}", suffix.split('=').next().unwrap_or("")),
                        suffixes().map(|key| format!("@{key}")),
                    ),
                    None if base.contains(['/', '.']) => String::new(),
                    None => text::suggestion(base, NAMES),
                };
                return Err(Error::input(format!(
                    "there is no file, folder or player `{base}`{hint}"
                )));
            }
        })
    }

    /// The model that the player names whatever the rules: by a path, or by a preset.
    pub fn own_model(&self, catalog: &Catalog) -> Result<Option<Model>> {
        match &self.source {
            Source::Stored(path) => {
                let model = models::load(path, self.pick.unwrap_or(Pick::Latest))?;
                catalog
                    .expect_game(&model.rules)
                    .map_err(|error| error.at(path.display()))?;
                Ok(Some(model))
            }
            Source::Preset(rules) => catalog.builtin(rules).map(Some),
            _ => Ok(None),
        }
    }

    /// Refuses a model of other rules, unless it may adapt to them. `name` says whose rules they
    /// are.
    pub fn expect_rules(&self, model: &Model, rules: &RuleTable, name: &str) -> Result<()> {
        rules
            .expect_same(name, &model.rules, &self.text)
            .or_else(|error| match self.adapts {
                true => Ok(()),
                false if rules.preset() != model.rules.preset() => Err(error),
                false => Err(Error::input(format!(
                    "{error}; on its own board, {}@adapt plays other rules",
                    self.text
                ))),
            })
    }

    pub fn model(&self, own: Option<Model>, rules: &RuleTable, catalog: &Catalog) -> Result<Model> {
        let model = match own.map_or_else(|| self.own_model(catalog), |own| Ok(Some(own)))? {
            Some(own) => own,
            None if self.adapts => catalog.nearest_builtin(rules)?,
            None => catalog.builtin(rules)?,
        };
        self.expect_rules(&model, rules, "the game")?;
        model
            .adapted(rules, catalog)
            .map_err(|error| error.at(&self.text))
    }

    /// The player for these rules.
    ///
    /// `own` is the result of [`Spec::own_model`], if it is at hand. `limit` and the memory of
    /// `solver`, which only `perfect` uses, hold unless a suffix replaces them.
    pub fn entrant(
        &self,
        own: Option<Model>,
        rules: &RuleTable,
        catalog: &Catalog,
        limit: Limit,
        solver: &Solver,
    ) -> Result<Entrant> {
        let kind = match &self.source {
            Source::Stored(_) | Source::Builtin | Source::Preset(_) => {
                Kind::Model(self.model(own, rules, catalog)?)
            }
            Source::Random => Kind::Random,
            Source::Uct => Kind::Uct,
            Source::AlphaBeta => Kind::AlphaBeta,
            Source::Perfect => Kind::Perfect(Solver {
                megabytes: self.megabytes.unwrap_or(solver.megabytes),
                ..solver.clone()
            }),
            Source::External(command) => Kind::External(command.clone()),
        };
        let defaults = Entrant::new(&self.text, kind, self.limit.or(limit));
        Ok(Entrant {
            level: self.level,
            tuning: self.tuning,
            threads: self.threads.unwrap_or(defaults.threads),
            megabytes: self.megabytes.unwrap_or(defaults.megabytes),
            timeout: self.timeout,
            suffix_keys: self.given.iter().map(|given| given.0).collect(),
            ..defaults
        })
    }
}
