//! Models on disk, and which of them a path stands for.

use std::path::{Path, PathBuf};

use nutcracker_engine::network::FORMAT;
use nutcracker_engine::{Model, Result, ensure, limits};

use crate::run_folder::{Pick, RunFolder};
use crate::{files, output};

/// The model in an exported bot's folder.
pub const BOT_MODEL: &str = "model.safetensors";

pub fn load(path: &Path, pick: Pick) -> Result<Model> {
    let folder = RunFolder(path.to_owned());
    if folder.is_run() {
        return folder.model(pick);
    }
    ensure!(
        pick == Pick::Latest,
        "@best and @iteration pick from a run folder, and {} is none",
        path.display()
    );
    let file = model_file(path);
    ensure!(
        !path.is_dir() || file.exists(),
        "{} is neither a run folder nor a bot's folder",
        path.display()
    );
    read(&file)
}

/// The model of a path that is no run.
pub fn model_file(path: &Path) -> PathBuf {
    if path.is_dir() {
        path.join(BOT_MODEL)
    } else {
        path.to_owned()
    }
}

/// Whether a path stands for whatever a run has learned so far.
pub fn follows_a_run(path: &Path) -> bool {
    let beside = RunFolder(path.with_file_name(""));
    RunFolder(path.to_owned()).is_run()
        || beside.is_run() && [beside.latest(), beside.best()].contains(&path.to_owned())
}

pub fn read(path: &Path) -> Result<Model> {
    Model::from_bytes(&files::read(path, limits::MODEL_FILE_BYTES)?)
        .map_err(|error| error.at(path.display()))
}

/// Writes a model to a new file, or over another model.
pub fn save(model: &Model, path: &Path) -> Result<()> {
    ensure!(
        files::is_vacant(path) || is_stored_at(path),
        "{} exists and is not a model; choose another path",
        path.display()
    );
    files::write(&output::target(path), &model.to_bytes(model.precision)?)
}

pub fn is_stored_at(path: &Path) -> bool {
    files::head(path, 1 << 16)
        .windows(FORMAT.len() + 2)
        .any(|bytes| bytes == format!("\"{FORMAT}\"").as_bytes())
}
