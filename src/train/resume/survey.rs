//! The first step of a resume: reading what the folder holds. Nothing here changes a file, or
//! compares one with another.

use std::path::{Path, PathBuf};

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::network::Progress;
use nutcracker_engine::{Error, ErrorKind, Result};
use nutcracker_selfplay::replay::Shard;
use nutcracker_store::run_folder::{CHECKPOINTS, RunFolder, SERIES, SHARDS, STATES, Series};
use nutcracker_store::{files, models};

use crate::train::checkpoint::{State, TRAINING_PAGE};
use crate::train::metrics::Log;

/// A shard's checksum lies within so many bytes of its beginning.
const HEAD_BYTES: u64 = 64;

/// One of the run's files.
pub struct Entry<T> {
    pub path: PathBuf,
    /// The iteration in its name, which may not be the one that it holds. `None` for `latest` and
    /// `best`.
    pub number: Option<u64>,
    /// An error says how it is damaged.
    pub content: Result<T>,
}

/// What identifies a model, without its weights.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelFacts {
    pub rules: RuleTable,
    pub progress: Progress,
    pub weights_hash: u64,
}

/// What identifies a shard, without its games.
#[derive(Clone, Debug, PartialEq)]
pub struct ShardFacts {
    pub rules: RuleTable,
    pub positions: u64,
    pub checksum: u64,
}

pub struct Survey {
    pub folder: RunFolder,
    pub states: Vec<Entry<State>>,
    /// The checkpoints, then `latest` and `best`.
    pub models: Vec<Entry<ModelFacts>>,
    pub shards: Vec<Entry<ShardFacts>>,
    pub log: Log,
    pub has_config: bool,
    /// Whether the report was edited, or something else lies in its place.
    pub is_report_foreign: bool,
    /// Files that cannot be reached, or are from a later release. They may well be sound, so a
    /// resume must not go on without them.
    pub obstacles: Vec<Error>,
}

/// The entries that are not damaged, each with its content.
pub fn sound<T>(entries: &[Entry<T>]) -> impl DoubleEndedIterator<Item = (&Entry<T>, &T)> {
    entries
        .iter()
        .filter_map(|entry| Some((entry, entry.content.as_ref().ok()?)))
}

impl Survey {
    pub fn of(folder: &RunFolder) -> Survey {
        let mut reader = Reader {
            folder,
            obstacles: Vec::new(),
        };
        reader.attempt(files::expect_folder_or_nothing(&folder.damaged()));
        reader.attempt(files::expect_folder_or_nothing(&folder.tensorboard()));
        reader.has_file(&folder.lock_file());

        let states = reader.series(STATES, state_without_optimiser);
        let mut models = reader.series(CHECKPOINTS, model_facts);
        for copy in [folder.latest(), folder.best()] {
            models.extend(reader.entry(copy, None, model_facts));
        }
        let shards = reader.series(SHARDS, shard_facts);
        let log = reader.attempt(Log::read(&folder.metrics()));
        let has_config = reader.has_file(&folder.config());
        let report = folder.report();
        let is_report_foreign =
            reader.has_file(&report) && TRAINING_PAGE.expect_replaceable(&report).is_err();
        Survey {
            folder: folder.clone(),
            states,
            models,
            shards,
            log: log.unwrap_or_default(),
            has_config,
            is_report_foreign,
            obstacles: reader.obstacles,
        }
    }

    /// The number of states, models and shards.
    pub fn files(&self) -> usize {
        self.states.len() + self.models.len() + self.shards.len()
    }

    /// What is wrong with single files, whatever the others hold.
    pub fn faults(&self) -> Vec<Error> {
        let mut faults = self.obstacles.clone();
        faults.extend(damage(&self.states));
        faults.extend(damage(&self.models));
        faults.extend(damage(&self.shards));
        faults
    }
}

fn damage<T>(entries: &[Entry<T>]) -> impl Iterator<Item = Error> {
    entries
        .iter()
        .filter_map(|entry| entry.content.as_ref().err().cloned())
}

/// Reads a folder's files, and collects the obstacles that it meets.
struct Reader<'a> {
    folder: &'a RunFolder,
    obstacles: Vec<Error>,
}

impl Reader<'_> {
    /// Records an error as an obstacle.
    fn attempt<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.obstacles.push(error)).ok()
    }

    fn has_file(&mut self, path: &Path) -> bool {
        self.attempt(files::file_exists(path)) == Some(true)
    }

    fn entry<T>(
        &mut self,
        path: PathBuf,
        number: Option<u64>,
        read: fn(&Path) -> Result<T>,
    ) -> Option<Entry<T>> {
        if !self.has_file(&path) {
            return None;
        }
        let content = read(&path);
        if let Err(error) = &content {
            // A live run may have deleted the file since it was listed.
            if matches!(files::metadata(&path), Ok(None)) {
                return None;
            }
            if error.kind() != ErrorKind::Damaged {
                self.obstacles.push(error.clone());
                return None;
            }
        }
        Some(Entry {
            path,
            number,
            content,
        })
    }

    fn series<T>(&mut self, series: Series, read: fn(&Path) -> Result<T>) -> Vec<Entry<T>> {
        let path = self.folder.0.join(series.folder);
        self.attempt(files::expect_folder_or_nothing(&path));
        let iterations = self.folder.iterations(series);
        if iterations.is_empty()
            && let Some(other) = SERIES
                .iter()
                .find(|other| !other.iterations_in(&path).is_empty())
        {
            self.obstacles.push(Error::input(format!(
                "{} holds the files of {}/; give each folder its name",
                path.display(),
                other.folder
            )));
        }
        let mut entries = Vec::new();
        for iteration in iterations {
            let file = self.folder.file(series, iteration);
            entries.extend(self.entry(file, Some(iteration), read));
        }
        entries
    }
}

fn state_without_optimiser(path: &Path) -> Result<State> {
    let (state, _) = State::read(path)?;
    Ok(state)
}

fn model_facts(path: &Path) -> Result<ModelFacts> {
    let model = models::read(path)?;
    Ok(ModelFacts {
        weights_hash: model.fingerprint(),
        rules: model.rules,
        progress: model.progress,
    })
}

fn shard_facts(path: &Path) -> Result<ShardFacts> {
    let shard = Shard::read(path)?;
    let rules = shard.rules().map_err(|error| error.at(path.display()))?;
    Ok(ShardFacts {
        rules,
        positions: shard.positions(),
        checksum: Shard::checksum(&files::head(path, HEAD_BYTES)),
    })
}
