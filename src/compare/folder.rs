//! The folder of a comparison: its runs, the games between them, and `comparison.json`, which says
//! what it is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::network::Precision;
use nutcracker_engine::{Error, Model, Result, ensure, limits};
use nutcracker_store::config::Overrides;
use nutcracker_store::lock::{Lock, Terms};
use nutcracker_store::run_folder::{Pick, RunFolder, STATES};
use nutcracker_store::{Config, files, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arms::Arm;
use crate::report::COMPARISON_PAGE;
use crate::train::checkpoint::State;
use crate::train::resume::may_be_newer_release;

const VERSION: u32 = 1;
const MANIFEST: &str = "comparison.json";
const LOCK: &str = "comparison.lock";
const BUDGET: &str = "the budget";
const INIT: &str = "the --init model";

/// What each run may spend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    Time(Duration),
    Iterations(u64),
}

impl Budget {
    /// Reads what `Display` writes, as its flag and its amount.
    fn parse(written: &str) -> Option<(&str, f64)> {
        let (flag, amount) = written.split_once(' ')?;
        Some((flag, (amount.parse::<f64>().ok()? * 1e9).round() / 1e9))
    }
}

impl std::fmt::Display for Budget {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Budget::Time(time) => write!(
                f,
                "--minutes {}",
                (time.as_secs_f64() / 60.0 * 1e9).round() / 1e9
            ),
            Budget::Iterations(iterations) => write!(f, "--iterations {iterations}"),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u64,
    /// All that decides how the runs go: the arms, the budget, the first model and every setting.
    question: BTreeMap<String, Value>,
    /// Of each run. They stay as they began, so that every run gets the same.
    threads: usize,
    /// The numbers of the runs that have spent their budget.
    finished: BTreeSet<usize>,
}

pub struct Folder {
    path: PathBuf,
    manifest: Manifest,
    arms: usize,
    _lock: Lock,
}

/// How the manifest names the model of `--init`.
fn init_entry(init: Option<&Model>) -> Value {
    match init {
        Some(model) => format!("{:016x}", model.fingerprint()).into(),
        None => "none".into(),
    }
}

fn question(arms: &[Arm], budget: Budget, init: Option<&Model>) -> BTreeMap<String, Value> {
    let mut question = BTreeMap::from([
        (
            "the list of arms".to_owned(),
            arms.iter().map(|arm| arm.name.as_str()).collect(),
        ),
        (BUDGET.to_owned(), budget.to_string().into()),
        (INIT.to_owned(), init_entry(init)),
    ]);
    // What the other arms change follows from their names.
    question.extend(arms[0].config.flat());
    question
}

fn run_folder(path: &Path, arm: usize, seed: usize) -> RunFolder {
    RunFolder(path.join(format!("arm-{}-seed-{}", arm + 1, seed + 1)))
}

/// The model that a comparison's runs start from.
pub struct Parent {
    pub model: Model,
    /// Whether it is an arm's first checkpoint, in place of the `--init` model.
    pub is_stand_in: bool,
}

impl Parent {
    /// Usually that is `init`. But if the comparison began from an earlier release of a shipped
    /// model, its remaining runs must start from those weights too. The first checkpoint of the
    /// smallest arm has them, and every other arm can be grown from it.
    pub fn of(path: &Path, init: Model) -> Parent {
        let is_other_model = Manifest::read(&path.join(MANIFEST))
            .is_ok_and(|manifest| !manifest.began_from(Some(&init)));
        if is_other_model && let Some(model) = stand_in(path, &init) {
            return Parent {
                model,
                is_stand_in: true,
            };
        }
        Parent {
            model: init,
            is_stand_in: false,
        }
    }
}

/// The smallest first checkpoint among the arms that began from an earlier release of `init`.
fn stand_in(path: &Path, init: &Model) -> Option<Model> {
    let mut candidates = Vec::new();
    for arm in 0.. {
        let run = run_folder(path, arm, 0);
        let Ok(first) = run.model(Pick::Iteration(0)) else {
            break;
        };
        let state = newest_state(&run).unwrap_or_default();
        if let Some(parent) = first.parents.first()
            && may_be_newer_release(init, parent, &state)
        {
            candidates.push(first);
        }
    }
    candidates.into_iter().min_by_key(Model::weight_count)
}

fn newest_state(run: &RunFolder) -> Option<State> {
    let newest = run.iterations(STATES).pop()?;
    let (state, _) = State::read(&run.state(newest)).ok()?;
    Some(state)
}

impl Folder {
    /// The settings that the comparison at `path` has stored. They take the place of the defaults,
    /// which may have changed since it began.
    ///
    /// `None` if there is no comparison with the rules of `defaults` and this parent. If something
    /// else is there, [`Folder::open`] will say what.
    pub fn stored_config(
        path: &Path,
        defaults: &Config,
        parent: Option<&Parent>,
    ) -> Result<Option<Config>> {
        let file = path.join(MANIFEST);
        let Ok(manifest) = Manifest::read(&file) else {
            return Ok(None);
        };
        let is_stand_in = parent.is_some_and(|parent| parent.is_stand_in);
        if !is_stand_in && !manifest.began_from(parent.map(|parent| &parent.model)) {
            return Ok(None);
        }
        manifest.config(defaults, &file)
    }

    /// Begins a comparison with `threads` for each run, or goes on with the same one, whose budget
    /// may have grown.
    pub fn open(
        path: &Path,
        arms: &[Arm],
        budget: Budget,
        parent: Option<&Parent>,
        threads: usize,
    ) -> Result<Folder> {
        let name = path.display();
        let file = path.join(MANIFEST);
        let in_use =
            format!("another comparison is using {name}; stop it, or give --out another folder");
        let terms = Terms {
            folder: path.to_owned(),
            lock_file: path.join(LOCK),
            in_use,
        };
        ensure!(
            files::reach(path)?.is_none_or(
                |found| found.is_dir() && (Lock::is_otherwise_empty(&terms) || file.is_file())
            ),
            "{name} holds something else than a comparison; give --out a new or empty folder"
        );
        std::fs::create_dir_all(path).map_err(|cause| Error::writing(path, cause))?;
        let mut lock = Lock::take(terms)?;
        lock.mark()?;
        let mut manifest = Manifest {
            version: VERSION.into(),
            question: question(arms, budget, parent.map(|parent| &parent.model)),
            threads,
            finished: BTreeSet::new(),
        };
        if file.is_file() {
            let mut stored = Manifest::read(&file).map_err(|error| error.at(file.display()))?;
            stored.raise_budget(budget);
            if parent.is_some_and(|parent| parent.is_stand_in) {
                manifest.question.remove(INIT);
            }
            // A setting that a later version has added is not in an older file.
            let differences = stored.question.iter().filter_map(|(key, old)| {
                let new = manifest.question.get(key).filter(|&new| new != old)?;
                Some(format!("{key} is {old} there and {new} here"))
            });
            let differences = differences.collect::<Vec<_>>().join("; ");
            ensure!(
                differences.is_empty(),
                "{name} holds another comparison: {differences}. Give --out another folder"
            );
            manifest = stored;
        }
        let folder = Folder {
            path: path.to_owned(),
            manifest,
            arms: arms.len(),
            _lock: lock,
        };
        COMPARISON_PAGE.expect_replaceable(&folder.page())?;
        folder.save().map(|()| folder)
    }

    fn save(&self) -> Result<()> {
        files::write(
            &self.path.join(MANIFEST),
            &serde_json::to_vec_pretty(&self.manifest).map_err(Error::failure)?,
        )
    }

    /// Runs are numbered through the arms first, so that more seeds only add runs.
    pub fn run(&self, number: usize) -> RunFolder {
        run_folder(&self.path, number % self.arms, number / self.arms)
    }

    pub fn threads(&self) -> usize {
        self.manifest.threads
    }

    /// The run's model as it was at its budget. It stays, whatever becomes of the run.
    pub fn rated_model(&self, number: usize) -> PathBuf {
        self.run(number).0.join("compared.safetensors")
    }

    /// Whether the run has had its budget, even if its model was not kept then.
    pub fn has_spent(&self, number: usize) -> bool {
        self.manifest.finished.contains(&number) && self.run(number).is_run()
    }

    pub fn is_finished(&self, number: usize) -> bool {
        self.has_spent(number) && self.rated_model(number).is_file()
    }

    pub fn finish(&mut self, number: usize, model: &Model) -> Result<()> {
        files::write(&self.rated_model(number), &model.to_bytes(Precision::F32)?)?;
        self.manifest.finished.insert(number);
        self.save()
    }

    pub fn results(&self) -> PathBuf {
        self.path.join("results.jsonl")
    }

    pub fn page(&self) -> PathBuf {
        self.path.join("report.html")
    }
}

impl Manifest {
    fn began_from(&self, init: Option<&Model>) -> bool {
        self.question.get(INIT) == Some(&init_entry(init))
    }

    /// The settings of the first arm. `None` if its rules are not those of `defaults`.
    fn config(&self, defaults: &Config, file: &Path) -> Result<Option<Config>> {
        let known = defaults.flat();
        let mut rules = RuleTable::default();
        let mut toml = String::new();
        for (key, value) in &self.question {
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

    /// Takes a budget that is the same or larger. Any other stays a difference.
    fn raise_budget(&mut self, budget: Budget) {
        let written = budget.to_string();
        let old = self
            .question
            .get(BUDGET)
            .and_then(Value::as_str)
            .and_then(Budget::parse);
        let Some(((old_flag, old), (flag, new))) = old.zip(Budget::parse(&written)) else {
            return;
        };
        if old_flag == flag && old <= new {
            self.finished.retain(|_| old == new);
            self.question.insert(BUDGET.to_owned(), written.into());
        }
    }

    fn read(path: &Path) -> Result<Manifest> {
        let fields: Value = serde_json::from_str(&text::read(path, limits::CONFIG_FILE_BYTES)?)
            .map_err(Error::damaged)?;
        limits::check_version(
            "comparison",
            fields["version"].as_u64().unwrap_or(0),
            VERSION,
        )?;
        let manifest: Manifest = serde_json::from_value(fields).map_err(Error::damaged)?;
        ensure!(
            (1..=limits::THREADS).contains(&manifest.threads),
            "threads must be from 1 to {}",
            limits::THREADS
        );
        Ok(manifest)
    }
}
