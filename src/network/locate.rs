//! Where models lie in a run folder and in a bot's folder.

use std::path::{Path, PathBuf};

use super::Model;
use crate::error::ensure;
use crate::io::files;
use crate::{Error, Result};

pub const LATEST: &str = "latest.safetensors";
pub const BEST: &str = "best.safetensors";
pub const CHECKPOINTS: &str = "checkpoints";
pub const BOT_MODEL: &str = "model.safetensors";

/// One of a run's models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    Latest,
    Best,
    Iteration(u64),
}

pub fn checkpoint(run: &Path, iteration: u64) -> PathBuf {
    run.join(CHECKPOINTS).join(format!("{iteration:06}.safetensors"))
}

/// The numbers of the files in a folder that are named by one, in rising order.
pub fn numbered(folder: &Path, extension: &str) -> Vec<u64> {
    let number = |name: &String| {
        let number: u64 = name.split('.').next()?.parse().ok()?;
        (*name == format!("{number:06}.{extension}")).then_some(number)
    };
    let mut numbers: Vec<u64> = files::names(folder).iter().filter_map(number).collect();
    numbers.sort_unstable();
    numbers
}

pub fn checkpoints(run: &Path) -> Vec<u64> {
    numbered(&run.join(CHECKPOINTS), "safetensors")
}

pub fn is_run(folder: &Path) -> bool {
    folder.join(CHECKPOINTS).is_dir()
}

pub fn load(path: &Path, pick: Pick) -> Result<Model> {
    if !is_run(path) {
        ensure!(pick == Pick::Latest, "@best and @iteration pick from a run folder, and {} is none", path.display());
        let file = if path.is_dir() { path.join(BOT_MODEL) } else { path.to_owned() };
        ensure!(!path.is_dir() || file.exists(), "{} is neither a run folder nor a bot's folder", path.display());
        return Model::read(&file);
    }
    let kept = checkpoints(path);
    let newest =
        || kept.last().ok_or_else(|| Error::input(format!("{} has no model yet; train it first", path.display())));
    Model::read(&match pick {
        Pick::Latest if path.join(LATEST).exists() => path.join(LATEST),
        Pick::Latest => checkpoint(path, *newest()?),
        Pick::Best => path.join(BEST),
        Pick::Iteration(iteration) => {
            ensure!(
                kept.contains(&iteration),
                "{} has no checkpoint of iteration {iteration}; it has {kept:?}",
                path.display()
            );
            checkpoint(path, iteration)
        }
    })
}
