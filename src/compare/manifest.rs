//! `comparison.json`, which says what a folder compares and which of its runs are finished.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::{Error, Model, Result, limits};
use nutcracker_store::config::Overrides;
use nutcracker_store::{Config, files, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Budget;
use super::arms::Arm;

const VERSION: u32 = 1;
/// The entries of a definition that are not settings. They are also how an error names them.
const ARMS: &str = "the list of arms";
const BUDGET: &str = "the budget";
const INIT: &str = "the --init model";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    version: u64,
    /// All that decides how the runs go: the arms' names, the budget, the first model, and every
    /// setting of the first arm. The other arms' settings follow from their names.
    #[serde(rename = "question")]
    definition: BTreeMap<String, Value>,
    /// The threads of each run. They stay as they began, so that every run gets the same.
    pub threads: usize,
    /// The numbers of the runs that have spent their budget.
    pub finished: BTreeSet<usize>,
}

impl Manifest {
    pub fn new(arms: &[Arm], budget: Budget, init: Option<&Model>, threads: usize) -> Manifest {
        let names = arms.iter().map(|arm| arm.name.as_str()).collect();
        let mut definition = arms[0].config.flat();
        definition.insert(ARMS.to_owned(), names);
        definition.insert(BUDGET.to_owned(), budget.to_string().into());
        definition.insert(INIT.to_owned(), init_entry(init));
        Manifest {
            version: VERSION.into(),
            definition,
            threads,
            finished: BTreeSet::new(),
        }
    }

    /// Its path in a comparison's folder.
    pub fn path_in(folder: &Path) -> PathBuf {
        folder.join("comparison.json")
    }

    pub fn read(path: &Path) -> Result<Manifest> {
        let fields: Value = serde_json::from_str(&text::read(path, limits::CONFIG_FILE_BYTES)?)
            .map_err(Error::damaged_by)?;
        limits::check_version(
            "comparison",
            fields["version"].as_u64().unwrap_or(0),
            VERSION,
        )?;
        let manifest: Manifest = serde_json::from_value(fields).map_err(Error::damaged_by)?;
        nutcracker_parallel::check_threads(manifest.threads)?;
        Ok(manifest)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let bytes = serde_json::to_vec_pretty(self).map_err(Error::failure)?;
        files::write(path, &bytes)
    }

    pub fn began_from(&self, init: Option<&Model>) -> bool {
        self.definition.get(INIT) == Some(&init_entry(init))
    }

    /// Leaves the first model out of [`Manifest::differences`].
    pub fn forget_init(&mut self) {
        self.definition.remove(INIT);
    }

    /// The settings of the first arm. `None` if its rules are not those of `defaults`.
    pub fn config(&self, defaults: &Config, file: &Path) -> Result<Option<Config>> {
        let known = defaults.flat();
        let mut rules = RuleTable::default();
        let mut toml = String::new();
        for (key, value) in &self.definition {
            if let Some(rule) = key.strip_prefix("rules.") {
                rules.0.insert(rule.to_owned(), value.clone());
            } else if known.contains_key(key) {
                // The JSON of a number, a word or a list is also its TOML.
                toml += &format!("{key} = {value}\n");
            }
        }
        if rules != defaults.rules {
            return Ok(None);
        }
        let stored = Overrides::parse(&toml, &file.display().to_string())?;
        let catalog = defaults.catalog.with_default(rules);
        Config::stored(&catalog, stored).map(Some)
    }

    /// Takes a budget of the same kind that is no smaller. Any other remains a difference.
    pub fn raise_budget(&mut self, budget: Budget) {
        let written = budget.to_string();
        let stored = self.definition.get(BUDGET).and_then(Value::as_str);
        if let Some((old_flag, old)) = stored.and_then(Budget::parse)
            && let Some((new_flag, new)) = Budget::parse(&written)
            && old_flag == new_flag
            && old <= new
        {
            if old < new {
                self.finished.clear();
            }
            self.definition.insert(BUDGET.to_owned(), written.into());
        }
    }

    /// In words, how this stored comparison differs from the one that is asked for. A setting that
    /// only one of them has is newer than the other, and is no difference.
    pub fn differences(&self, asked: &Manifest) -> Vec<String> {
        let mut differences = Vec::new();
        for (key, old) in &self.definition {
            if let Some(new) = asked.definition.get(key)
                && new != old
            {
                differences.push(format!("{key} is {old} there and {new} here"));
            }
        }
        differences
    }
}

/// How the manifest names the model of `--init`.
fn init_entry(init: Option<&Model>) -> Value {
    match init {
        Some(model) => format!("{:016x}", model.fingerprint()).into(),
        None => "none".into(),
    }
}
