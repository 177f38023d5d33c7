//! An output of several files, in a folder that may also hold the user's own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use nutcracker_engine::{Error, Result, Stop, ensure, limits};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::expect_not_stopped;
use crate::files;

const RECEIPT: &str = ".nutcracker-receipt";
const VERSION: u32 = 1;

/// The record of what was written to a folder. It is kept in that folder.
#[derive(Clone, Serialize, Deserialize)]
struct Receipt {
    version: u64,
    kind: String,
    /// The hashes that each file may have. While a file is being replaced, there are two.
    files: BTreeMap<String, BTreeSet<String>>,
}

fn hash(bytes: &[u8]) -> String {
    format!("{:016x}", xxh3_64(bytes))
}

impl Receipt {
    fn of(kind: &str, files: &[(String, Vec<u8>)]) -> Receipt {
        let files = files
            .iter()
            .map(|(name, content)| (name.clone(), [hash(content)].into()))
            .collect();
        Receipt {
            version: VERSION.into(),
            kind: kind.to_owned(),
            files,
        }
    }

    fn read(folder: &Path) -> Result<Option<Receipt>> {
        let path = folder.join(RECEIPT);
        if !files::file_exists(&path)? {
            return Ok(None);
        }
        let bytes = files::read(&path, limits::CONFIG_FILE_BYTES)?;
        let receipt = Receipt::parse(&bytes).map_err(|error| error.at(path.display()))?;
        Ok(Some(receipt))
    }

    fn parse(bytes: &[u8]) -> Result<Receipt> {
        let fields: serde_json::Value = serde_json::from_slice(bytes).map_err(Error::damaged_by)?;
        limits::check_version("receipt", fields["version"].as_u64().unwrap_or(0), VERSION)?;
        serde_json::from_value(fields).map_err(Error::damaged_by)
    }

    fn write(&self, folder: &Path) -> Result<()> {
        let bytes = serde_json::to_vec_pretty(self).map_err(Error::failure)?;
        files::write(&folder.join(RECEIPT), &bytes)
    }

    /// Whether the receipt lists a file of this name with exactly this content.
    fn covers(&self, name: &str, content: &[u8]) -> bool {
        self.files
            .get(name)
            .is_some_and(|hashes| hashes.contains(&hash(content)))
    }
}

/// A folder that is empty, or that holds an output of one kind.
pub struct Folder<'a> {
    path: &'a Path,
    old: Receipt,
}

impl<'a> Folder<'a> {
    /// Refuses a folder that is neither empty nor an earlier output of this `kind`. That is a noun,
    /// which goes into the receipt and into messages.
    pub fn open(path: &'a Path, kind: &str) -> Result<Folder<'a>> {
        files::expect_folder_or_nothing(path)?;
        let old = Receipt::read(path)?.filter(|old| old.kind == kind);
        let mut names = files::names(path);
        names.retain(|name| !files::is_litter(name));
        ensure!(
            old.is_some() || names.is_empty(),
            "{} is not a {kind} as an export leaves it, and holds {}. \
             Empty it, or choose another --out",
            path.display(),
            listed(&names)
        );
        Ok(Folder {
            path,
            old: old.unwrap_or_else(|| Receipt::of(kind, &[])),
        })
    }

    /// Replaces the old output by `contents`, which are names with their bytes. If any file is in
    /// the way or cannot be written, or `stop` is requested, nothing changes. `sources` are the
    /// files that the output was made from, which must stay.
    pub fn write(
        &self,
        contents: &[(String, Vec<u8>)],
        sources: &[PathBuf],
        stop: &Stop,
    ) -> Result<()> {
        let new = Receipt::of(&self.old.kind, contents);
        let outdated = self.outdated(&new)?;
        for path in outdated.keys().map(|name| self.path.join(name)) {
            let is_source = sources
                .iter()
                .any(|source| same_file::is_same_file(source, &path).unwrap_or(false));
            ensure!(
                !is_source,
                "{} is what is exported, and would be lost; choose another --out",
                path.display()
            );
        }

        let mut staged = files::Staged::default();
        for (name, content) in contents {
            staged.add(&super::target(&self.path.join(name)), content)?;
        }
        expect_not_stopped(stop)?;

        // After a crash between the renames, the next try must know both the old files and the new
        // ones as ours.
        let mut interim = new.clone();
        for (name, old_hash) in &outdated {
            let hashes = interim.files.entry(name.clone()).or_default();
            hashes.insert(old_hash.clone());
        }
        interim.write(self.path)?;
        staged.commit()?;
        for name in outdated.keys() {
            if !new.files.contains_key(name) {
                files::remove(&self.path.join(name))?;
            }
        }
        files::sweep(self.path)?;
        new.write(self.path)
    }

    /// The files of the old output that are to be replaced or removed, with their hashes. Fails if
    /// others are in the way.
    fn outdated(&self, new: &Receipt) -> Result<BTreeMap<String, String>> {
        let mut outdated = BTreeMap::new();
        let mut obstacles = Vec::new();
        for name in files::names(self.path) {
            let will_be_written = new.files.contains_key(&name);
            if !will_be_written && !self.old.files.contains_key(&name) {
                continue;
            }
            let path = self.path.join(&name);
            if path.is_file() {
                let content = files::read(&path, limits::EXECUTABLE_BYTES)?;
                if new.covers(&name, &content) {
                    continue;
                }
                if self.old.covers(&name, &content) && !path.is_symlink() {
                    outdated.insert(name, hash(&content));
                    continue;
                }
            }
            if will_be_written {
                obstacles.push(name);
            }
        }
        ensure!(
            obstacles.is_empty(),
            "{} has files that are not as the last export left them: {}. \
             Move them away, or choose another --out",
            self.path.display(),
            listed(&obstacles)
        );
        Ok(outdated)
    }
}

fn listed(names: &[String]) -> String {
    const MOST: usize = 40;
    if names.len() > MOST {
        names[..MOST].join(", ") + " and more"
    } else {
        names.join(", ")
    }
}
