//! Flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use nutcracker_arena::players::Entrant;
use nutcracker_arena::players::spec::{self, Spec};
use nutcracker_engine::game::RuleTable;
use nutcracker_engine::players::Limit;
use nutcracker_engine::{Catalog, Model, Result, ensure, limits};
use nutcracker_solver::Solver;
use nutcracker_store::config::Overrides;
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::text;

use super::solving;

pub const ONE_SECOND: Limit = Limit {
    time: Some(Duration::from_secs(1)),
    ..Limit::NONE
};

/// Reads a whole number within bounds.
pub fn whole<T: TryFrom<u64> + Default>(
    least: u64,
    most: u64,
) -> impl Fn(&str) -> Result<T> + Clone {
    move |written| {
        Ok(text::whole(written, least, most)?
            .try_into()
            .unwrap_or_default())
    }
}

pub fn threads(written: &str) -> Result<usize> {
    whole(1, limits::THREADS as u64)(written)
}

pub fn seed(written: &str) -> Result<u64> {
    text::whole(written, 0, u64::MAX)
}

/// A path to write to.
pub fn output() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| RunFolder::expect_unclaimed(&path).map(|()| path))
}

pub fn minutes(written: &str) -> Result<Duration> {
    let minutes = text::number(written)?;
    ensure!(
        minutes > 0.0 && minutes <= 1e7,
        "minutes must be above 0, and at most 10000000"
    );
    Ok(Duration::from_secs_f64(60.0 * minutes))
}

#[derive(Args, Clone, Debug)]
pub struct RulesFlag {
    // Its help names the program's presets.
    #[arg(long, value_name = "RULES")]
    pub rules: Option<String>,
}

impl RulesFlag {
    pub fn overrides(&self, catalog: &Catalog) -> Result<Overrides> {
        self.rules
            .as_deref()
            .map_or(Ok(Overrides::default()), |rules| {
                Overrides::of_rules(rules, "--rules", catalog)
            })
    }

    pub fn table(&self, catalog: &Catalog) -> Result<RuleTable> {
        Overrides::rules(catalog, &[self.overrides(catalog)?])
    }

    /// Loads the players, and finds the one game that they and `--rules` agree on.
    pub fn entrants(
        &self,
        specs: &[Spec],
        limit: Limit,
        catalog: &Catalog,
    ) -> Result<(RuleTable, Vec<Entrant>)> {
        let solver = solving::watched(Solver::default());
        self.entrants_with_solver(specs, limit, catalog, &solver)
    }

    /// The same, for a command that has a solver of its own, which `perfect` then shares.
    pub fn entrants_with_solver(
        &self,
        specs: &[Spec],
        limit: Limit,
        catalog: &Catalog,
        solver: &Solver,
    ) -> Result<(RuleTable, Vec<Entrant>)> {
        let mut models = Vec::new();
        for spec in specs {
            models.push(spec.own_model(catalog)?);
        }
        let rules = self.agreed_rules(specs, &models, catalog)?;
        let mut entrants = Vec::new();
        for (spec, model) in specs.iter().zip(models) {
            entrants.push(spec.entrant(model, &rules, catalog, limit, solver)?);
        }
        Ok((catalog.complete(&rules)?, entrants))
    }

    /// The rules of the flag, or else of the first model. Fails if a model cannot play them.
    fn agreed_rules(
        &self,
        specs: &[Spec],
        models: &[Option<Model>],
        catalog: &Catalog,
    ) -> Result<RuleTable> {
        let mut with_models = Vec::new();
        for (spec, model) in specs.iter().zip(models) {
            if let Some(model) = model {
                with_models.push((spec, model));
            }
        }
        // A model that adapts decides the rules only if nothing else does.
        let deciding = with_models.iter().min_by_key(|(spec, _)| spec.adapts);
        let (origin, rules) = match deciding {
            Some((spec, model)) if self.rules.is_none() => {
                (spec.text.as_str(), model.rules.clone())
            }
            _ => ("--rules", self.table(catalog)?),
        };
        for (spec, model) in with_models {
            spec.expect_rules(model, &rules, origin)?;
        }
        Ok(rules)
    }

    /// The model of a player that has no suffix but those that pick it.
    pub fn model(&self, spec: &Spec, catalog: &Catalog) -> Result<Model> {
        self.model_with(spec, &[], catalog)
    }

    /// The same, for a command that heeds the suffixes in `also`.
    pub fn model_with(&self, spec: &Spec, also: &[&str], catalog: &Catalog) -> Result<Model> {
        spec.expect_bare_model(also)?;
        let (_, entrants) = self.entrants(std::slice::from_ref(spec), Limit::NONE, catalog)?;
        Ok(entrants[0]
            .as_model()
            .expect("it is no other kind of player")
            .clone())
    }
}

/// Refuses a limit of the command's that every player replaces by another of its own.
pub fn expect_heeded(limit: Limit, specs: &[Spec]) -> Result<()> {
    let is_heeded = limit == Limit::NONE || specs.iter().any(|spec| spec.limit.or(limit) == limit);
    ensure!(
        is_heeded,
        "the limit of {} would apply to no player, as each has its own; give one or the other",
        limit.describe()
    );
    Ok(())
}

#[derive(Args, Clone, Debug)]
pub struct LimitFlags {
    /// Simulations for each turn; nodes for a player without simulations; 0 plays a network's first
    /// choice
    #[arg(long, value_name = "N", value_parser = whole::<u64>(0, limits::SIMULATIONS), conflicts_with = "movetime")]
    pub sims: Option<u64>,
    /// Milliseconds for each turn
    #[arg(long, value_name = "MS", value_parser = spec::milliseconds)]
    pub movetime: Option<Duration>,
}

impl LimitFlags {
    pub fn limit(&self) -> Limit {
        Limit {
            simulations: self.sims,
            time: self.movetime,
            ..Limit::NONE
        }
    }
}

/// The flags of a command with one player.
#[derive(Args, Clone, Debug)]
pub struct SoloFlags {
    #[command(flatten)]
    pub rules: RulesFlag,
    #[command(flatten)]
    pub limit: LimitFlags,
    /// Threads of the search [default: all cores; one for ugi, and with a limit by simulations]
    #[arg(long, value_name = "N", value_parser = threads)]
    pub threads: Option<usize>,
    /// The seed of a player that uses chance [default: 0; a new one each time for play, serve and
    /// ugi]
    #[arg(long, value_name = "N", value_parser = seed)]
    pub seed: Option<u64>,
}

impl SoloFlags {
    /// For a command whose games must differ from call to call. A new seed is short enough to type.
    pub fn seed_or_new(&self) -> u64 {
        self.seed
            .unwrap_or_else(|| rand::random_range(0..1_000_000))
    }

    /// The rules of the player, or of `--rules`.
    pub fn rules_of(&self, player: &str, catalog: &Catalog) -> Result<RuleTable> {
        self.entrant(player, 1, catalog).map(|(rules, _)| rules)
    }

    /// `timed_threads` is the default for a search by time. One by simulations takes one, and so
    /// gives the same answer on any number of cores.
    pub fn entrant(
        &self,
        player: &str,
        timed_threads: usize,
        catalog: &Catalog,
    ) -> Result<(RuleTable, Entrant)> {
        let spec = Spec::parse(player, catalog)?;
        expect_heeded(self.limit.limit(), std::slice::from_ref(&spec))?;
        ensure!(
            spec.threads
                .zip(self.threads)
                .is_none_or(|(own, flag)| own == flag),
            "give --threads or @threads, not both"
        );
        let (rules, mut entrants) = self.rules.entrants(
            std::slice::from_ref(&spec),
            self.limit.limit().or(ONE_SECOND),
            catalog,
        )?;
        let entrant = entrants.remove(0);
        let threads = spec
            .threads
            .or(self.threads)
            .unwrap_or(if entrant.limit.time.is_some() {
                timed_threads
            } else {
                1
            });
        Ok((rules, Entrant { threads, ..entrant }))
    }
}
