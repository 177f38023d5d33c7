//! What can be seen from outside of an engine that does not say what it is.

use std::path::{Path, PathBuf};

use nutcracker_store::models::{self, BOT_MODEL};
use nutcracker_store::program::hash_of_file;
use nutcracker_store::run_folder::Pick;

/// A hash of the program, of the model beside it, and of each file or run that the command names.
pub fn hashes_of_files(command: &[String]) -> Vec<u64> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let program = std::env::split_paths(&folders)
        .map(|folder| folder.join(&command[0]))
        .find(|path| path.is_file());
    let program = program.unwrap_or_else(|| command[0].clone().into());
    let model = program
        .canonicalize()
        .ok()
        .map(|program| program.with_file_name(BOT_MODEL));
    // A path may have a flag before it and suffixes behind it, as in `--model=runs/base@best`.
    let named = command[1..]
        .iter()
        .flat_map(|word| word.split(['=', '@']).chain([word.as_str()]))
        .map(PathBuf::from);
    [program]
        .into_iter()
        .chain(model)
        .chain(named)
        .filter_map(|path| hash(&path))
        .collect()
}

fn hash(path: &Path) -> Option<u64> {
    if path.is_dir() {
        return models::load(path, Pick::Latest)
            .ok()
            .map(|model| model.fingerprint());
    }
    hash_of_file(path)
}
