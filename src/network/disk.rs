//! A model as a file on disk.

use std::path::Path;

use super::Model;
use super::file::FORMAT;
use crate::error::ensure;
use crate::io::{files, output};
use crate::{Result, limits};

impl Model {
    /// Writes the model to a new file, or over another model.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        ensure!(
            files::is_vacant(path) || Model::is_stored_at(path),
            "{} exists and is not a model; choose another path",
            path.display()
        );
        files::write(&output::target(path), &self.to_bytes(self.precision)?)
    }

    pub(crate) fn is_stored_at(path: &Path) -> bool {
        files::head(path, 1 << 16).windows(FORMAT.len() + 2).any(|bytes| bytes == format!("\"{FORMAT}\"").as_bytes())
    }

    pub(crate) fn read(path: &Path) -> Result<Model> {
        Model::from_bytes(&files::read(path, limits::MODEL_FILE_BYTES)?).map_err(|error| error.at(path.display()))
    }
}
