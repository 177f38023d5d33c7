//! Bounded reads and atomic, synced writes.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::error::ensure;
use crate::{Error, Result};

pub fn read(path: &Path, most_bytes: u64) -> Result<Vec<u8>> {
    let failed = |cause| Error::reading(path, cause);
    let file = File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    let mut bytes = Vec::new();
    if size <= most_bytes {
        bytes.reserve(size as usize);
        // A pipe or a device has no size to check beforehand.
        file.take(most_bytes + 1).read_to_end(&mut bytes).map_err(failed)?;
    }
    ensure!(
        size.max(bytes.len() as u64) <= most_bytes,
        "{} is larger than the limit of {most_bytes} bytes",
        path.display()
    );
    Ok(bytes)
}

/// The first bytes of a file, or none if it cannot be read.
pub fn head(path: &Path, length: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _: io::Result<usize> = File::open(path).and_then(|file| file.take(length).read_to_end(&mut bytes));
    bytes
}

/// Replaces `path` whole: after a crash it holds either the old content or the new.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(bytes)?;
        file.commit()
    };
    attempt().map_err(|cause| Error::writing(path, cause))
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    write(to, &fs::read(from).map_err(|cause| Error::reading(from, cause))?)
}

pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || {
        let mut file = File::options().append(true).create(true).open(path)?;
        let length = file.metadata()?.len();
        // A full disk must not leave half a line behind.
        file.write_all(bytes).and_then(|()| file.sync_data()).inspect_err(|_| drop(file.set_len(length)))
    };
    attempt().map_err(|cause| Error::writing(path, cause))
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::writing(path, cause)),
        _ => Ok(()),
    }
}

/// The names in a folder, sorted; none if it cannot be read.
pub fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

/// Whether writing to `path` would destroy nothing: it is absent, or an empty file.
pub fn is_vacant(path: &Path) -> bool {
    fs::metadata(path).map_or(true, |found| found.is_file() && found.len() == 0)
}
