//! The one way to write to a path that a user names. An output replaces only an output of its own
//! kind that is still as it was written. A file says so in a stamp, and a folder in a receipt.

mod folder;

use std::path::{Path, PathBuf};

pub use folder::Folder;
use nutcracker_engine::{Error, Result, limits};
use xxhash_rust::xxh3::Xxh3;

use crate::files;

const STAMP: &str = "Written by nutcracker: ";
const BLANK_HASH: &str = "0000000000000000";

/// A kind of output that is one file.
#[derive(Clone, Copy)]
pub struct Kind {
    /// As in "this is no …".
    pub name: &'static str,
}

/// What a path holds, as one kind of output sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Found {
    Nothing,
    AsWritten,
    Changed,
    Foreign,
}

impl Kind {
    /// The content has this somewhere that its format ignores. [`Kind::write`] fills the hash in.
    pub fn blank_stamp(self) -> String {
        self.stamp_start() + BLANK_HASH
    }

    fn stamp_start(self) -> String {
        format!("{STAMP}{} ", self.name)
    }

    /// Where the stamp's hash lies, and what it should be.
    fn hash_of(self, bytes: &[u8]) -> Option<(usize, String)> {
        let start = self.stamp_start();
        let place = rfind(bytes, &start)? + start.len();
        let mut hasher = Xxh3::new();
        hasher.update(&bytes[..place]);
        hasher.update(bytes.get(place + BLANK_HASH.len()..)?);
        Some((place, format!("{:016x}", hasher.digest())))
    }

    /// Whether it has this kind's stamp, and no longer fits it.
    pub fn is_changed(self, bytes: &[u8]) -> bool {
        self.hash_of(bytes)
            .is_some_and(|(place, hash)| !bytes[place..].starts_with(hash.as_bytes()))
    }

    fn look(self, path: &Path) -> Result<Found> {
        let Some(found) = files::reach(path)? else {
            return Ok(Found::Nothing);
        };
        if !found.is_file() || found.len() > limits::MODEL_FILE_BYTES {
            return Ok(Found::Foreign);
        }
        let bytes = files::read_whole(path)?;
        Ok(match self.hash_of(&bytes) {
            Some(_) if self.is_changed(&bytes) => Found::Changed,
            Some(_) => Found::AsWritten,
            None if bytes.is_empty() => Found::Nothing,
            None => Found::Foreign,
        })
    }

    /// Fails as [`Kind::write`] would, before the work is done.
    pub fn expect_replaceable(self, path: &Path) -> Result<()> {
        let objection = match self.look(path)? {
            Found::Changed => "was changed after it was written".to_owned(),
            Found::Foreign => format!("is no {}", self.name),
            Found::Nothing | Found::AsWritten => return Ok(()),
        };
        Err(Error::input(format!(
            "{} {objection}; move it away, or write to another path",
            path.display()
        )))
    }

    pub fn write(self, path: &Path, mut bytes: Vec<u8>) -> Result<()> {
        self.expect_replaceable(path)?;
        let (place, hash) = self
            .hash_of(&bytes)
            .expect("the content has its blank stamp");
        bytes[place..place + hash.len()].copy_from_slice(hash.as_bytes());
        files::write(&target(path), &bytes)
    }
}

/// The file that a path leads to, so that a link stays a link.
pub fn target(path: &Path) -> PathBuf {
    path.canonicalize()
        .ok()
        .filter(|_| path.is_symlink())
        .unwrap_or_else(|| path.to_owned())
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
        assert_eq!(NOTE.look(&path).unwrap(), Found::AsWritten);
        assert_eq!(Kind { name: "list" }.look(&path).unwrap(), Found::Foreign);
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
