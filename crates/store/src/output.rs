//! Writes to paths that a user names, without ever destroying the user's work.
//!
//! An output may replace only an earlier output of the same kind that nobody has changed since. To
//! tell that, a file contains a *stamp* with its kind and a hash of the rest of the file. A folder
//! contains a *receipt* with the hash of each file.

mod folder;

use std::path::{Path, PathBuf};

pub use folder::Folder;
use nutcracker_engine::{Error, Result, Stop, limits};
use xxhash_rust::xxh3::Xxh3;

use crate::files;

const STAMP: &str = "Written by nutcracker: ";
const BLANK_HASH: &str = "0000000000000000";

/// A kind of output that is one file.
#[derive(Clone, Copy)]
pub struct Kind {
    /// Its name in the stamp and in messages, such as `report`.
    pub name: &'static str,
}

/// What a path holds, as one kind of output sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Found {
    Nothing,
    /// An output of this kind that nobody has changed.
    AsWritten,
    /// An output of this kind that was changed later.
    Changed,
    /// Anything else.
    Foreign,
}

impl Kind {
    /// The stamp without its hash, which [`Kind::write`] fills in. The content must have it in a
    /// place that its format ignores, such as a comment.
    pub fn blank_stamp(self) -> String {
        self.stamp_start() + BLANK_HASH
    }

    fn stamp_start(self) -> String {
        format!("{STAMP}{} ", self.name)
    }

    /// The offset of the stamp's hash, and the hash that belongs there. `None` without a stamp.
    fn expected_hash(self, bytes: &[u8]) -> Option<(usize, String)> {
        let start = self.stamp_start();
        let place = rfind(bytes, &start)? + start.len();
        let mut hasher = Xxh3::new();
        hasher.update(&bytes[..place]);
        hasher.update(bytes.get(place + BLANK_HASH.len()..)?);
        Some((place, format!("{:016x}", hasher.digest())))
    }

    /// Whether a file has this kind's stamp, and was changed after it got it.
    pub fn is_changed(self, bytes: &[u8]) -> bool {
        self.classify(bytes) == Found::Changed
    }

    fn classify(self, bytes: &[u8]) -> Found {
        match self.expected_hash(bytes) {
            Some((place, hash)) if bytes[place..].starts_with(hash.as_bytes()) => Found::AsWritten,
            Some(_) => Found::Changed,
            None if bytes.is_empty() => Found::Nothing,
            None => Found::Foreign,
        }
    }

    fn inspect(self, path: &Path) -> Result<Found> {
        let Some(found) = files::metadata(path)? else {
            return Ok(Found::Nothing);
        };
        if !found.is_file() || found.len() > limits::MODEL_FILE_BYTES {
            return Ok(Found::Foreign);
        }
        Ok(self.classify(&files::read_whole(path)?))
    }

    /// Fails if [`Kind::write`] would refuse the path, so that a command can find out before it
    /// works.
    pub fn expect_replaceable(self, path: &Path) -> Result<()> {
        let objection = match self.inspect(path)? {
            Found::Changed => "was changed after it was written".to_owned(),
            Found::Foreign => format!("is no {}", self.name),
            Found::Nothing | Found::AsWritten => return Ok(()),
        };
        Err(Error::input(format!(
            "{} {objection}; move it away, or write to another path",
            path.display()
        )))
    }

    /// Completes the stamp in `bytes`, and writes them unless something else is in the way.
    pub fn write(self, path: &Path, mut bytes: Vec<u8>) -> Result<()> {
        self.expect_replaceable(path)?;
        let (place, hash) = self
            .expected_hash(&bytes)
            .expect("the content has its blank stamp");
        bytes[place..place + hash.len()].copy_from_slice(hash.as_bytes());
        files::write(&target(path), &bytes)
    }
}

/// Ends a command whose output would be incomplete.
pub fn expect_not_stopped(stop: &Stop) -> Result<()> {
    if stop.is_requested() {
        return Err(Error::failure("it was stopped, and nothing was written"));
    }
    Ok(())
}

/// The file to write in place of `path`. For a link that is its target, so that it stays a link.
pub fn target(path: &Path) -> PathBuf {
    if path.is_symlink()
        && let Ok(target) = path.canonicalize()
    {
        return target;
    }
    path.to_owned()
}

fn rfind(bytes: &[u8], part: &str) -> Option<usize> {
    bytes
        .windows(part.len())
        .rposition(|window| window == part.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTE: Kind = Kind { name: "note" };

    #[test]
    fn any_change_to_a_file_protects_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("note");
        NOTE.write(&path, format!("Dear all # {}\n", NOTE.blank_stamp()).into())
            .unwrap();
        let written = files::read_whole(&path).unwrap();
        assert_eq!(NOTE.inspect(&path).unwrap(), Found::AsWritten);
        assert_eq!(
            Kind { name: "list" }.inspect(&path).unwrap(),
            Found::Foreign
        );
        for place in 1..written.len() {
            let mut flipped = written.clone();
            flipped[place] ^= 1;
            for changed in [
                &flipped[..],
                &written[..place],
                &[&written[..], &written[place..]].concat(),
            ] {
                std::fs::write(&path, changed).unwrap();
                assert!(
                    NOTE.expect_replaceable(&path).is_err(),
                    "{}",
                    String::from_utf8_lossy(changed)
                );
            }
        }
    }
}
