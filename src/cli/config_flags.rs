//! The flags that change a configuration.

use std::path::PathBuf;
use std::sync::OnceLock;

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
    /// Kept so that each file is read once. A pipe would be empty the second time.
    #[arg(skip)]
    sources: OnceLock<Vec<Overrides>>,
}

impl ConfigFlags {
    /// The settings that these flags give, in the order in which they apply.
    pub fn sources(&self, catalog: &Catalog) -> Result<Vec<Overrides>> {
        if let Some(sources) = self.sources.get() {
            return Ok(sources.clone());
        }
        let sources = self.read_sources(catalog)?;
        Ok(self.sources.get_or_init(|| sources).clone())
    }

    fn read_sources(&self, catalog: &Catalog) -> Result<Vec<Overrides>> {
        let file = match &self.config {
            Some(path) => Overrides::read(path)?,
            None => Overrides::default(),
        };
        let assignments = self.assignments()?;
        let mut sources = vec![file, self.rules.overrides(catalog)?, assignments.clone()];
        for (key, value, flag) in [
            ("training.seed", &self.seed, "--seed"),
            ("training.device", &self.device, "--device"),
        ] {
            if let Some(value) = value {
                ensure!(
                    !assignments.sets(key),
                    "give {flag} or --set {key}, not both"
                );
                sources.push(Overrides::setting(key, value, flag));
            }
        }
        Ok(sources)
    }

    /// What `--set` asks for. The user means each of these keys, whereas a file may list them all.
    pub fn assignments(&self) -> Result<Overrides> {
        Overrides::assignments(&self.set)
    }

    /// Prints a note for each key of `--set` that has no effect in any of these configurations.
    /// That is no error, because a script may set the keys of both architectures.
    pub fn note_idle_keys(&self, configs: &[&Config]) -> Result<()> {
        for key in self.assignments()?.keys() {
            let reasons: Vec<&str> = configs
                .iter()
                .filter_map(|config| config.why_idle(key))
                .collect();
            if reasons.len() == configs.len()
                && let Some(reason) = reasons.first()
            {
                output::note(format!("note: {key} has no effect while {reason}"));
            }
        }
        Ok(())
    }

    /// The catalog, with the rules that these flags give as its default.
    pub fn rules_in_force(&self, catalog: &Catalog) -> Result<Catalog> {
        let rules = Overrides::rules(catalog, &self.sources(catalog)?)?;
        Ok(catalog.with_default(rules))
    }

    /// The configuration of a new run before these flags apply: the defaults for its rules, with
    /// the network of its parent. That network gains any optional part that a fresh one would have.
    pub fn starting_point(&self, parent: Option<&Model>, catalog: &Catalog) -> Result<Config> {
        let Some(parent) = parent else {
            return Ok(Config::defaults(&self.rules_in_force(catalog)?));
        };
        let from_parent = catalog.with_default(parent.rules.clone());
        let mut config = Config::defaults(&self.rules_in_force(&from_parent)?);
        let parents_game = catalog.game(&parent.rules)?;
        let parents_network = parent.shape.config(&*parents_game);
        config.network = parents_network.with_parts_of(&config.network);
        Ok(config)
    }
}
