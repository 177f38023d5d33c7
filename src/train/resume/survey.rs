//! The first step of a resume: what the folder holds. Nothing here changes a file, or judges one by
//! another.

use std::path::{Path, PathBuf};

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::network::Progress;
use nutcracker_engine::{Error, ErrorKind, Result};
use nutcracker_selfplay::replay::Shard;
use nutcracker_store::run_folder::{CHECKPOINTS, RunFolder, SERIES, SHARDS, STATES, Series};
use nutcracker_store::{files, models};

use crate::train::checkpoint::{State, TRAINING_PAGE};
use crate::train::metrics::Log;

/// A file that is there, and could be read.
pub struct Entry<T> {
    pub path: PathBuf,
    /// The iteration in its name.
    pub named: Option<u64>,
    /// An error says how it is damaged.
    pub content: Result<T>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModelFacts {
    pub rules: RuleTable,
    pub progress: Progress,
    pub weights_hash: u64,
}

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
    /// What is out of reach, or from a later release. It may well be sound.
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
        let mut obstacles = Obstacles::default();
        for path in [folder.damaged(), folder.tensorboard()] {
            obstacles.note(files::reach_folder(&path));
        }
        obstacles.note(files::reach_file(&folder.lock_file()));
        let states = obstacles.series(folder, STATES, |path| Ok(State::read(path)?.0));
        let mut models = obstacles.series(folder, CHECKPOINTS, model_facts);
        for copy in [folder.latest(), folder.best()] {
            models.extend(obstacles.entry(copy, None, model_facts));
        }
        Survey {
            folder: folder.clone(),
            states,
            models,
            shards: obstacles.series(folder, SHARDS, shard_facts),
            log: obstacles
                .note(Log::read(&folder.metrics()))
                .unwrap_or_default(),
            has_config: obstacles.note(files::reach_file(&folder.config())) == Some(true),
            is_report_foreign: obstacles.note(files::reach_file(&folder.report())) == Some(true)
                && TRAINING_PAGE.expect_replaceable(&folder.report()).is_err(),
            obstacles: obstacles.0,
        }
    }

    /// The number of states, models and shards.
    pub fn files(&self) -> usize {
        self.states.len() + self.models.len() + self.shards.len()
    }

    /// What is wrong with single files, whatever the others hold.
    pub fn faults(&self) -> Vec<Error> {
        let states = self.states.iter().map(|entry| entry.content.as_ref().err());
        let models = self.models.iter().map(|entry| entry.content.as_ref().err());
        let shards = self.shards.iter().map(|entry| entry.content.as_ref().err());
        self.obstacles
            .iter()
            .chain(states.chain(models).chain(shards).flatten())
            .cloned()
            .collect()
    }
}

#[derive(Default)]
struct Obstacles(Vec<Error>);

impl Obstacles {
    fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    fn entry<T>(
        &mut self,
        path: PathBuf,
        named: Option<u64>,
        read: fn(&Path) -> Result<T>,
    ) -> Option<Entry<T>> {
        if !self.note(files::reach_file(&path))? {
            return None;
        }
        let content = match read(&path) {
            // A live run may have thinned the file away since it was listed.
            Err(_) if matches!(files::reach(&path), Ok(None)) => return None,
            Err(error) if error.kind() != ErrorKind::Damaged => return self.note(Err(error)),
            content => content,
        };
        Some(Entry {
            path,
            named,
            content,
        })
    }

    fn series<T>(
        &mut self,
        folder: &RunFolder,
        series: Series,
        read: fn(&Path) -> Result<T>,
    ) -> Vec<Entry<T>> {
        let path = folder.0.join(series.folder);
        self.note(files::reach_folder(&path));
        let iterations = folder.iterations(series);
        if iterations.is_empty()
            && let Some(other) = SERIES
                .iter()
                .find(|other| !other.iterations_in(&path).is_empty())
        {
            let mistake = format!(
                "{} holds the files of {}/; give each folder its name",
                path.display(),
                other.folder
            );
            self.0.push(Error::input(mistake));
        }
        iterations
            .into_iter()
            .filter_map(|named| self.entry(folder.file(series, named), Some(named), read))
            .collect()
    }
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
        checksum: Shard::checksum(&files::head(path, 64)),
    })
}
