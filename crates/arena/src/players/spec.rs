//! A PLAYER as the command line names it: a source, and suffixes such as `@sims=800`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::players::{Clock, Level, Limit};
use nutcracker_engine::search::Tuning;
use nutcracker_engine::{Catalog, Error, Model, Result, ensure, limits};
use nutcracker_solver::Solver;
use nutcracker_store::run_folder::Pick;
use nutcracker_store::{models, text};

use super::{Entrant, Kind, Program, Protocol};

/// The players that are named by a word.
const NAMES: [&str; 5] = ["builtin", "random", "uct", "alphabeta", "perfect"];
/// The keys of the suffixes, apart from the constants of the search.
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
/// The suffixes that pick a checkpoint of a run.
const CHECKPOINT_SUFFIXES: [&str; 2] = ["best", "iteration"];
const SUFFIXES_WITHOUT_VALUE: [&str; 2] = ["best", "adapt"];
/// Begins a suffix that sets an option of an external engine.
const OPTION: &str = "option.";

fn suffixes() -> impl Iterator<Item = &'static str> {
    SUFFIXES.into_iter().chain(Tuning::NAMES.iter().copied())
}

/// What comes before the suffixes.
#[derive(Clone, Debug)]
pub enum Source {
    /// A model file, or a run folder.
    Stored(PathBuf),
    /// The shipped model for the rules in force.
    Builtin,
    /// The shipped model for these rules.
    Preset(RuleTable),
    Random,
    Uct,
    AlphaBeta,
    Perfect,
    External(Program),
}

impl Source {
    fn parse(base: &str, catalog: &Catalog) -> Result<Source> {
        if let Some((protocol, command)) = Protocol::split(base) {
            return Program::new(protocol, command).map(Source::External);
        }
        if let Some((name, preset)) = base.split_once(':')
            && name.eq_ignore_ascii_case("builtin")
        {
            let rules = catalog.preset(preset).map_err(|error| error.at(base))?;
            return Ok(Source::Preset(rules));
        }
        match base.to_lowercase().as_str() {
            "builtin" => Ok(Source::Builtin),
            "random" => Ok(Source::Random),
            "uct" => Ok(Source::Uct),
            "alphabeta" => Ok(Source::AlphaBeta),
            "perfect" => Ok(Source::Perfect),
            _ if Path::new(base).exists() => Ok(Source::Stored(base.into())),
            _ => Err(Error::input(format!(
                "there is no file, folder or player `{base}`{}",
                spelling_hint(base)
            ))),
        }
    }

    fn speaks_gtp(&self) -> bool {
        matches!(self, Source::External(program) if program.protocol == Protocol::Gtp)
    }

    fn is_model(&self) -> bool {
        matches!(
            self,
            Source::Stored(_) | Source::Builtin | Source::Preset(_)
        )
    }
}

/// Suggests the suffix or the name that was probably meant, or nothing.
fn spelling_hint(base: &str) -> String {
    if let Some((_, suffix)) = base.rsplit_once('@') {
        let (key, _) = suffix.split_once('=').unwrap_or((suffix, ""));
        text::suggestion(&format!("@{key}"), suffixes().map(|key| format!("@{key}")))
    } else if base.contains(['/', '.']) {
        String::new()
    } else {
        text::suggestion(base, NAMES)
    }
}

/// The rest of a suffix's key, if that begins with `option.`.
fn option_name(key: &str) -> Option<&str> {
    let (start, name) = key.split_at_checked(OPTION.len())?;
    start.eq_ignore_ascii_case(OPTION).then_some(name.trim())
}

/// The key of a known suffix, in any letter case.
fn known_key(written: &str) -> Option<&'static str> {
    let Some(name) = option_name(written) else {
        let key = written.replace('-', "_");
        return suffixes().find(|known| known.eq_ignore_ascii_case(&key));
    };
    // These options have suffixes of their own. A match needs to know the threads.
    let mut with_suffixes = ["threads", "hash"].iter().chain(Tuning::NAMES);
    let key = with_suffixes.find(|known| known.eq_ignore_ascii_case(name));
    Some(key.map_or("option", |key| key))
}

#[derive(Clone, Debug)]
struct Suffix {
    key: &'static str,
    /// As it was written, with its `@`.
    text: String,
}

/// A player as it was written, before the rules are known.
#[derive(Clone, Debug)]
pub struct Spec {
    pub text: String,
    pub source: Source,
    suffixes: Vec<Suffix>,
    pub pick: Option<Pick>,
    /// Whether a model may play rules other than its own.
    pub adapts: bool,
    pub limit: Limit,
    pub level: Option<Level>,
    /// The constants of the search that it sets, each with its value.
    constants: Vec<(&'static str, f32)>,
    pub threads: Option<usize>,
    pub megabytes: Option<usize>,
    pub timeout: Option<Duration>,
}

/// Reads a time in whole milliseconds.
pub fn milliseconds(written: &str) -> Result<Duration> {
    text::whole(written, 1, limits::MILLISECONDS).map(Duration::from_millis)
}

/// Reads a time control: `TIME+INCREMENT`, both in seconds.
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
        let mut spec = Spec {
            text: written.to_owned(),
            source: Source::Builtin,
            suffixes: Vec::new(),
            pick: None,
            adapts: false,
            limit: Limit::NONE,
            level: None,
            constants: Vec::new(),
            threads: None,
            megabytes: None,
            timeout: None,
        };
        // A path or a command may have an `@` too. So the suffixes are taken from the end, for as
        // long as they are known.
        let mut base = written;
        let mut options: Vec<(String, String)> = Vec::new();
        while let Some((rest, suffix)) = base.rsplit_once('@') {
            let (written_key, value) = suffix.split_once('=').unwrap_or((suffix, ""));
            let Some(key) = known_key(written_key) else {
                ensure!(
                    rest.split('@')
                        .skip(1)
                        .all(|part| option_name(part).is_none()),
                    "{written}: {} is no suffix{}",
                    text::quoted(&format!("@{suffix}")),
                    spelling_hint(base)
                );
                break;
            };
            // In `ugi:ssh user@clock`, the last word is a host.
            let lacks_value = !SUFFIXES_WITHOUT_VALUE.contains(&key) && !suffix.contains('=');
            if lacks_value && key != "option" && Protocol::split(base).is_some() {
                break;
            }
            if let ("option", Some(name)) = (key, option_name(written_key)) {
                // A line break would end the command that sets the option, and begin another.
                ensure!(
                    !name.is_empty() && !lacks_value && !suffix.contains(char::is_control),
                    "{written}: write @option.NAME=VALUE, on one line"
                );
                ensure!(
                    options
                        .iter()
                        .all(|(given, _)| !given.eq_ignore_ascii_case(name)),
                    "{written}: @option.{name} is given twice"
                );
                options.insert(0, (name.to_owned(), value.to_owned()));
            } else {
                ensure!(
                    spec.suffixes.iter().all(|given| given.key != key),
                    "{written}: @{key} is given twice"
                );
                spec.apply(key, value)
                    .map_err(|error| error.at(format!("{written}: @{key}")))?;
            }
            let text = format!("@{suffix}");
            spec.suffixes.insert(0, Suffix { key, text });
            base = rest;
        }
        spec.source = Source::parse(base, catalog)?;
        if let Source::External(program) = &mut spec.source {
            program.options = options;
        }
        for suffix in &spec.suffixes {
            let is_option = option_name(&suffix.text[1..]).is_some();
            let key = if is_option { "option" } else { suffix.key };
            if let Some(objection) = spec.objection_to(key) {
                return Err(spec.unused_suffix(key, objection));
            }
        }
        Ok(spec)
    }

    /// The player's limit, in a command whose limit for all players is `common`.
    pub fn limit_under(&self, common: Limit) -> Limit {
        let limit = self.limit.or(common);
        if !self.source.speaks_gtp() {
            return limit;
        }
        Limit {
            simulations: None,
            depth: None,
            ..limit
        }
    }

    /// The reason, if there is one, why this player has no use for a suffix.
    fn objection_to(&self, key: &str) -> Option<&'static str> {
        let is_model = self.source.is_model();
        let is_external = matches!(self.source, Source::External(_));
        let is_baseline = !is_model && !is_external;
        let has_fixed_memory = matches!(self.source, Source::Random | Source::AlphaBeta);
        let has_level_with_limit = self.level.is_some_and(Level::has_own_limit);
        match key {
            "best" | "iteration" if self.path().is_none() => {
                Some("only a run folder has checkpoints")
            }
            "adapt" if !is_model => Some("only a model can adapt"),
            "timeout" if !is_external => Some("only an outside engine is waited for"),
            "movetime" | "clock" | "timeout" if is_external => None,
            _ if self.source.speaks_gtp() => {
                Some("GTP can set only an engine's time; use the engine's own flags")
            }
            "option" if !is_external => Some("only a UGI or UCI engine has options"),
            "threads" if is_baseline && self.threads != Some(1) => {
                Some("this player has one thread")
            }
            "hash" if has_fixed_memory => Some("this player's memory is fixed"),
            "sims" | "depth" if has_level_with_limit => Some("levels 1 to 4 have their own limit"),
            _ if is_baseline && !SUFFIXES.contains(&key) => {
                Some("only a model's search has such constants")
            }
            _ => None,
        }
    }

    /// A suffix that would have no effect is an error, so that none is silently dropped.
    fn unused_suffix(&self, key: &str, objection: &str) -> Error {
        Error::input(format!("{}: @{key}: {objection}", self.text))
    }

    /// For a command that needs only a model, and does not play it. It accepts the suffixes that
    /// pick the model, and those in `also`.
    pub fn expect_bare_model(&self, also: &[&str]) -> Result<()> {
        ensure!(
            self.source.is_model(),
            "`{}` is no model; give a model file, a run folder or `builtin`",
            self.text
        );
        for &Suffix { key, .. } in &self.suffixes {
            let picks_model = CHECKPOINT_SUFFIXES.contains(&key) || key == "adapt";
            if !picks_model && !also.contains(&key) {
                let objection =
                    "it says how a player plays, and here only the model is taken; leave it out";
                return Err(self.unused_suffix(key, objection));
            }
        }
        Ok(())
    }

    /// The suffixes that say how the player plays, whichever checkpoint it has.
    pub fn manner(&self) -> String {
        self.suffixes
            .iter()
            .filter(|suffix| !CHECKPOINT_SUFFIXES.contains(&suffix.key))
            .map(|suffix| suffix.text.as_str())
            .collect()
    }

    /// The same player with one checkpoint of its run.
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
        if written.to_lowercase().starts_with("builtin:") {
            return false;
        }
        // Any `@` may begin the suffixes.
        let ends = written.match_indices('@').map(|(at, _)| at);
        ends.chain([written.len()])
            .all(|end| Source::parse(&written[..end], catalog).is_err())
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::Stored(path) => Some(path),
            _ => None,
        }
    }

    /// Whether it always names the same model, and not the latest one of a run.
    pub fn names_one_model(&self) -> bool {
        matches!(self.pick, Some(Pick::Iteration(_)))
            || !self.path().is_some_and(models::follows_a_run)
    }

    fn apply(&mut self, key: &'static str, value: &str) -> Result<()> {
        let positive = |most: usize| text::whole(value, 1, most as u64).map(|size| size as usize);
        if CHECKPOINT_SUFFIXES.contains(&key) {
            ensure!(self.pick.is_none(), "give @best or @iteration, not both");
        }
        if SUFFIXES_WITHOUT_VALUE.contains(&key) {
            ensure!(value.is_empty(), "it takes no value");
        }
        match key {
            "level" => self.level = Some(Level::parse(value)?),
            "sims" => self.limit.simulations = Some(text::whole(value, 0, limits::SIMULATIONS)?),
            "movetime" => self.limit.time = Some(milliseconds(value)?),
            "depth" => self.limit.depth = Some(text::whole(value, 1, limits::DEPTH.into())? as u32),
            "clock" => self.limit.clocks = Some([clock(value)?; 2]),
            "threads" => self.threads = Some(positive(limits::THREADS)?),
            "hash" => self.megabytes = Some(positive(limits::HASH_MEGABYTES)?),
            "timeout" => self.timeout = Some(milliseconds(value)?),
            "iteration" => self.pick = Some(Pick::Iteration(text::whole(value, 0, u64::MAX)?)),
            "best" => self.pick = Some(Pick::Best),
            "adapt" => self.adapts = true,
            constant => self
                .constants
                .push((constant, Tuning::parse(constant, value)?)),
        }
        Ok(())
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
        let Err(error) = rules.expect_same(name, &model.rules, &self.text) else {
            return Ok(());
        };
        if self.adapts {
            return Ok(());
        }
        if rules.preset() != model.rules.preset() {
            return Err(error);
        }
        Err(Error::input(format!(
            "{error}; on its own board, {}@adapt plays other rules",
            self.text
        )))
    }

    /// The player's model for these rules. `own` is as for [`Spec::entrant`].
    pub fn model(&self, own: Option<Model>, rules: &RuleTable, catalog: &Catalog) -> Result<Model> {
        let own = match own {
            Some(model) => Some(model),
            None => self.own_model(catalog)?,
        };
        let model = match own {
            Some(model) => model,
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
            Source::External(program) => Kind::External(program.clone()),
        };
        let defaults = Entrant::new(&self.text, kind, self.limit_under(limit));
        let mut tuning = defaults.tuning;
        for &(name, value) in &self.constants {
            tuning.set(name, value);
        }
        Ok(Entrant {
            level: self.level,
            tuning,
            threads: self.threads.unwrap_or(defaults.threads),
            megabytes: self.megabytes.unwrap_or(defaults.megabytes),
            timeout: self.timeout,
            suffix_keys: self.suffixes.iter().map(|suffix| suffix.key).collect(),
            ..defaults
        })
    }
}
