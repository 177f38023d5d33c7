//! Finds the model that a path stands for.

use std::path::{Path, PathBuf};

use super::folder::{Pick, RunFolder};
use crate::error::ensure;
use crate::{Model, Result};

/// The model in an exported bot's folder.
pub const BOT_MODEL: &str = "model.safetensors";

pub fn load(path: &Path, pick: Pick) -> Result<Model> {
    let folder = RunFolder(path.to_owned());
    if folder.is_run() {
        return folder.model(pick);
    }
    ensure!(pick == Pick::Latest, "@best and @iteration pick from a run folder, and {} is none", path.display());
    let file = model_file(path);
    ensure!(!path.is_dir() || file.exists(), "{} is neither a run folder nor a bot's folder", path.display());
    Model::read(&file)
}

/// The model of a path that is no run.
pub fn model_file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(BOT_MODEL) } else { path.to_owned() }
}

/// Whether a path stands for whatever a run has learned so far.
pub fn follows_a_run(path: &Path) -> bool {
    let beside = RunFolder(path.with_file_name(""));
    RunFolder(path.to_owned()).is_run()
        || beside.is_run() && [beside.latest(), beside.best()].contains(&path.to_owned())
}

impl Model {
    /// Reads a `.safetensors` model, the latest model of a run folder, or that of an exported bot's folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Model> {
        load(path.as_ref(), Pick::Latest)
    }
}
