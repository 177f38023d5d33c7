//! Reads and writes model files, and finds the model that a run's or a bot's folder stands for.

use std::path::{Path, PathBuf};

use nutcracker_engine::network::FORMAT;
use nutcracker_engine::{Model, Result, ensure, limits};

use crate::run_folder::{Pick, RunFolder};
use crate::{files, output};

/// The model in an exported bot's folder.
pub const BOT_MODEL: &str = "model.safetensors";

/// Loads a model file, a bot's model, or the one that `pick` chooses from a run folder.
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

/// The model file of a path that is either that file or a bot's folder.
pub fn model_file(path: &Path) -> PathBuf {
    if path.is_dir() {
        path.join(BOT_MODEL)
    } else {
        path.to_owned()
    }
}

/// Whether the model at a path changes as a run goes on: the path is a run folder, or its latest or
/// best model.
pub fn follows_a_run(path: &Path) -> bool {
    if RunFolder(path.to_owned()).is_run() {
        return true;
    }
    let parent = RunFolder(path.with_file_name(""));
    parent.is_run() && (path == parent.latest() || path == parent.best())
}

/// Reads a model file.
pub fn read(path: &Path) -> Result<Model> {
    let bytes = files::read(path, limits::MODEL_FILE_BYTES)?;
    Model::from_bytes(&bytes).map_err(|error| error.at(path.display()))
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

/// Whether a file is one of our models, which name their format in their header.
pub fn is_stored_at(path: &Path) -> bool {
    const SEARCHED_BYTES: u64 = 1 << 16;
    let marker = format!("\"{FORMAT}\"");
    let head = files::head(path, SEARCHED_BYTES);
    head.windows(marker.len())
        .any(|bytes| bytes == marker.as_bytes())
}
