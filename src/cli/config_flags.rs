//! The flags that change a configuration.

use std::path::PathBuf;

use clap::Args;
use nutcracker_cli::options::RulesFlag;
use nutcracker_cli::output;
use nutcracker_engine::{Catalog, Model, Result, ensure};
use nutcracker_store::Config;
use nutcracker_store::config::Overrides;

#[derive(Args, Clone, Debug)]
pub struct ConfigFlags {
    #[command(flatten)]
    pub rules: RulesFlag,
    /// A TOML file of settings; `nutcracker config` prints them all
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// One setting, as in search.simulations=64; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Short for --set training.seed=N
    #[arg(long, value_name = "N")]
    seed: Option<String>,
    /// Short for --set training.device=D: auto, cpu, cuda or mps
    #[arg(long, value_name = "D")]
    device: Option<String>,
}

impl ConfigFlags {
    /// In the order in which they apply.
    pub fn sources(&self, catalog: &Catalog) -> Result<Vec<Overrides>> {
        let file = self
            .config
            .as_deref()
            .map_or(Ok(Overrides::default()), Overrides::read)?;
        let assignments = self.assignments()?;
        let mut sources = vec![file, self.rules.overrides(catalog)?, assignments.clone()];
        for (key, value, flag) in [
            ("training.seed", &self.seed, "--seed"),
            ("training.device", &self.device, "--device"),
        ] {
            ensure!(
                value.is_none() || !assignments.sets(key),
                "give {flag} or --set {key}, not both"
            );
            sources.extend(
                value
                    .iter()
                    .map(|value| Overrides::setting(key, value, flag)),
            );
        }
        Ok(sources)
    }

    /// What `--set` asks for. Unlike a file, it has no keys that are merely there.
    pub fn assignments(&self) -> Result<Overrides> {
        Overrides::assignments(&self.set)
    }

    /// Tells of each key of `--set` that has no effect in any of these configurations. It is kept,
    /// for a script may set the keys of both architectures.
    pub fn note_idle_keys(&self, configs: &[&Config]) -> Result<()> {
        for key in self.assignments()?.keys() {
            let reasons: Option<Vec<&str>> =
                configs.iter().map(|config| config.why_idle(key)).collect();
            if let Some(reason) = reasons.as_ref().and_then(|reasons| reasons.first()) {
                output::note(format!("note: {key} has no effect while {reason}"));
            }
        }
        Ok(())
    }

    /// The catalog, with the rules that these flags give as its default.
    pub fn rules_in_force(&self, catalog: &Catalog) -> Result<Catalog> {
        Ok(catalog.with_default(Overrides::rules(catalog, &self.sources(catalog)?)?))
    }

    /// What a new run has before these flags apply: the defaults for its rules, with the network of
    /// its parent. That gets the squares and the cells' part if it lacks them, and a new network
    /// would have them.
    pub fn starting_point(&self, parent: Option<&Model>, catalog: &Catalog) -> Result<Config> {
        let Some(parent) = parent else {
            return Ok(Config::defaults(&self.rules_in_force(catalog)?));
        };
        let config =
            Config::defaults(&self.rules_in_force(&catalog.with_default(parent.rules.clone()))?);
        let network = parent
            .shape
            .config(&*catalog.game(&parent.rules)?)
            .with_parts_of(&config.network);
        Ok(Config { network, ..config })
    }
}
