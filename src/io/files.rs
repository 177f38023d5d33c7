//! Bounded reads and atomic, synced writes.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::error::ensure;
use crate::{Error, Result};

/// How the program's reports begin. A page that begins otherwise is somebody else's.
pub const HTML: &str = "<!doctype html>\n<html lang='en'><meta charset='utf-8'>";

/// What is at a path, or `None` if nothing is. What is there but out of reach is an error, and never counts as absent.
pub fn reach(path: &Path) -> Result<Option<Metadata>> {
    let cause = match fs::metadata(path) {
        Ok(found) => return Ok(Some(found)),
        Err(cause) => cause,
    };
    match path.ancestors().find_map(|part| Some((part, part.read_link().ok().filter(|_| !part.exists())?))) {
        Some((link, target)) => Err(Error::input(format!(
            "{} is a link to {}, which is out of reach; mount its disk, or remove the link",
            link.display(),
            target.display()
        ))),
        None if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        None => Err(Error::reading(path, cause)),
    }
}

/// Whether there is a file at a path. Anything else there is an error.
pub fn reach_file(path: &Path) -> Result<bool> {
    let found = reach(path)?;
    ensure!(found.as_ref().is_none_or(Metadata::is_file), "{} should be a plain file; move it away", path.display());
    Ok(found.is_some())
}

/// Fails unless a path holds nothing, or a folder that can be listed.
pub fn reach_folder(path: &Path) -> Result<()> {
    let Some(found) = reach(path)? else { return Ok(()) };
    ensure!(found.is_dir(), "{} should be a folder; move it away", path.display());
    fs::read_dir(path).map(drop).map_err(|cause| Error::reading(path, cause))
}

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

pub fn read_whole(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Error::reading(path, cause))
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
    reach(path).is_ok_and(|found| found.is_none_or(|found| found.is_file() && found.len() == 0))
}

pub fn is_vacant_or_begins(path: &Path, start: &str) -> bool {
    is_vacant(path) || head(path, start.len() as u64) == start.as_bytes()
}
