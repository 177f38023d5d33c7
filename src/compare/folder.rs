//! The folder of a comparison: its runs, the games between them, and `comparison.json`, which says
//! what it is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nutcracker_engine::network::Precision;
use nutcracker_engine::{Error, Model, Result, ensure, limits};
use nutcracker_store::lock::{Lock, Terms};
use nutcracker_store::run_folder::{Pick, RunFolder};
use nutcracker_store::{Config, files, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arms::Arm;
use crate::report::COMPARISON_PAGE;
use crate::train::succession::has_replaced;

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

fn question(arms: &[Arm], budget: Budget, init: Option<&Model>) -> BTreeMap<String, Value> {
    let init = init.map_or("none".to_owned(), |model| {
        format!("{:016x}", model.fingerprint())
    });
    let mut question = BTreeMap::from([
        (
            "the list of arms".to_owned(),
            arms.iter().map(|arm| arm.name.as_str()).collect(),
        ),
        (BUDGET.to_owned(), budget.to_string().into()),
        (INIT.to_owned(), init.into()),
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
    /// Whether it is an arm's first checkpoint, in the place of the `--init` model.
    is_stand_in: bool,
}

impl Parent {
    /// That is `init`, unless the comparison began from a shipped model which `init` has replaced.
    /// Runs that are yet to begin must then start from the old weights, which the smallest arm has
    /// kept.
    pub fn of(path: &Path, init: Model) -> Parent {
        let first_models =
            (0..).map_while(|arm| run_folder(path, arm, 0).model(Pick::Iteration(0)).ok());
        let heirs = first_models.filter(|first| {
            first
                .parents
                .first()
                .is_some_and(|old| has_replaced(&init, old))
        });
        let stand_in = heirs.min_by_key(Model::weight_count);
        Parent {
            is_stand_in: stand_in.is_some(),
            model: stand_in.unwrap_or(init),
        }
    }
}

impl Folder {
    /// The settings that the arms begin from. An older comparison keeps the defaults that it began
    /// with.
    pub fn starting_point(path: &Path, usual: Config) -> Result<Config> {
        match Manifest::read(&path.join(MANIFEST)) {
            Ok(stored) => usual.as_of(&stored.question),
            // There is none yet, or opening it will tell what is wrong.
            Err(_) => Ok(usual),
        }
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
