//! Reads with a limit on their size, and writes that survive a crash.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use nutcracker_engine::{Error, Result, ensure};
use tempfile::TempPath;

/// The suffix of a file that is still being written. No file of a user's is likely to have it.
const UNFINISHED: &str = ".nutcracker-unfinished";

/// The metadata of what is at a path, or `None` if nothing is. Something that is there but cannot
/// be reached, such as a link to a disk that is not mounted, is an error and never counts as
/// absent.
pub fn metadata(path: &Path) -> Result<Option<Metadata>> {
    let cause = match fs::metadata(path) {
        Ok(found) => return Ok(Some(found)),
        Err(cause) => cause,
    };
    expect_no_broken_link(path)?;
    if cause.kind() == io::ErrorKind::NotFound {
        Ok(None)
    } else {
        Err(Error::reading(path, cause))
    }
}

fn expect_no_broken_link(path: &Path) -> Result<()> {
    for part in path.ancestors() {
        if let Ok(target) = part.read_link() {
            ensure!(
                part.exists(),
                "{} is a link to {}, which is out of reach; mount its disk, or remove the link",
                part.display(),
                target.display()
            );
        }
    }
    Ok(())
}

/// Whether there is a file at a path. Anything else there is an error.
pub fn file_exists(path: &Path) -> Result<bool> {
    let found = metadata(path)?;
    ensure!(
        found.as_ref().is_none_or(Metadata::is_file),
        "{} should be a plain file; move it away",
        path.display()
    );
    Ok(found.is_some())
}

/// Fails unless a path holds nothing, or a folder that can be listed.
pub fn expect_folder_or_nothing(path: &Path) -> Result<()> {
    let Some(found) = metadata(path)? else {
        return Ok(());
    };
    ensure!(
        found.is_dir(),
        "{} should be a folder; move it away",
        path.display()
    );
    fs::read_dir(path).map_err(|cause| Error::reading(path, cause))?;
    Ok(())
}

/// Reads a file, and refuses one that is larger than `most_bytes`.
pub fn read(path: &Path, most_bytes: u64) -> Result<Vec<u8>> {
    let failed = |cause| Error::reading(path, cause);
    let file = File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    expect_within(path, size, most_bytes)?;
    let mut bytes = Vec::with_capacity(size as usize);
    // A pipe or a device has no size to check beforehand.
    file.take(most_bytes + 1)
        .read_to_end(&mut bytes)
        .map_err(failed)?;
    expect_within(path, bytes.len() as u64, most_bytes)?;
    Ok(bytes)
}

/// Refuses a file whose `size` is more than `most_bytes`.
pub(crate) fn expect_within(path: &Path, size: u64, most_bytes: u64) -> Result<()> {
    ensure!(
        size <= most_bytes,
        "{} is larger than the limit of {most_bytes} bytes",
        path.display()
    );
    Ok(())
}

/// Reads a file of any size.
pub fn read_whole(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Error::reading(path, cause))
}

/// The first bytes of a file, or none if it cannot be read.
pub fn head(path: &Path, length: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _: io::Result<usize> =
        File::open(path).and_then(|file| file.take(length).read_to_end(&mut bytes));
    bytes
}

/// Replaces a file atomically: after a crash it holds either the old content or the new. To write
/// to a path that a user has named, use [`super::output`], which does not overwrite their work.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(bytes))
}

/// The same, for content that `fill` writes piece by piece.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let mut staged = Staged::default();
    staged.add_with(path, fill)?;
    staged.commit()
}

/// Files that replace others together. Each is first written in full under another name, so if that
/// fails for any, or this is dropped, nothing has changed.
#[derive(Default)]
pub struct Staged(Vec<(TempPath, PathBuf)>);

impl Staged {
    pub fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.add_with(path, |file| file.write_all(bytes))
    }

    fn add_with(
        &mut self,
        path: &Path,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        let unfinished = write_beside(path, fill).map_err(|cause| Error::writing(path, cause))?;
        self.0.push((unfinished, path.to_owned()));
        Ok(())
    }

    /// Renames all the files, in the order in which they were added.
    pub fn commit(self) -> Result<()> {
        let mut folders = BTreeSet::new();
        for (unfinished, path) in self.0 {
            let failed = |error: tempfile::PathPersistError| Error::writing(&path, error.error);
            unfinished.persist(&path).map_err(failed)?;
            folders.insert(folder_of(&path).to_owned());
        }
        for folder in folders {
            sync_folder(&folder).map_err(|cause| Error::writing(&folder, cause))?;
        }
        Ok(())
    }
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

fn write_beside(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<TempPath> {
    let folder = folder_of(path);
    fs::create_dir_all(folder)?;
    // Made this way, the file gets the usual permissions, and not those of a temporary file.
    let mut unfinished = unfinished_name().make_in(folder, |name| File::create_new(name))?;
    if let Ok(old) = fs::metadata(path) {
        // Some file systems have no permissions to set.
        unfinished.as_file().set_permissions(old.permissions()).ok();
    }
    fill(unfinished.as_file_mut())?;
    unfinished.as_file().sync_all()?;
    Ok(unfinished.into_temp_path())
}

fn unfinished_name() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".").suffix(UNFINISHED);
    builder
}

/// A folder beside `path`, to be filled and then renamed to it.
pub fn unfinished_folder(path: &Path) -> io::Result<tempfile::TempDir> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent)?;
    unfinished_name().tempdir_in(parent)
}

/// Makes a rename survive a power cut. Windows and some network file systems have no such step.
fn sync_folder(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    if cfg!(windows) {
        return Ok(());
    }
    match File::open(folder)?.sync_all() {
        Err(cause) if matches!(cause.kind(), InvalidInput | Unsupported) => Ok(()),
        outcome => outcome,
    }
}

/// Removes the temporary files of interrupted writes. No other process may be writing to the
/// folder.
pub fn sweep(folder: &Path) -> Result<()> {
    for name in names(folder) {
        if name.ends_with(UNFINISHED) {
            remove(&folder.join(name))?;
        }
    }
    Ok(())
}

/// Whether a file of this name can be ignored: it was left by an interrupted write, or by a file
/// manager.
pub fn is_litter(name: &str) -> bool {
    name.ends_with(UNFINISHED) || name == ".DS_Store"
}

/// Adds bytes to the end of a file, and makes the file if there is none.
pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    let failed = |cause| Error::writing(path, cause);
    let mut file = File::options()
        .append(true)
        .create(true)
        .open(path)
        .map_err(failed)?;
    let old_length = file.metadata().map_err(failed)?.len();
    if let Err(cause) = file.write_all(bytes).and_then(|()| file.sync_data()) {
        // A full disk must not leave half a line behind.
        file.set_len(old_length).ok();
        return Err(failed(cause));
    }
    Ok(())
}

/// Removes a file, if there is one.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::writing(path, cause)),
        _ => Ok(()),
    }
}

/// The names in a folder, sorted; none if it cannot be read.
pub fn names(folder: &Path) -> Vec<String> {
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    let mut names = Vec::new();
    for entry in entries.flatten() {
        names.push(entry.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    names
}

/// Whether writing to `path` would destroy nothing: it is absent, or an empty file.
pub fn is_vacant(path: &Path) -> bool {
    match metadata(path) {
        Ok(Some(found)) => found.is_file() && found.len() == 0,
        Ok(None) => true,
        Err(_) => false,
    }
}

/// The canonical form of a path that need not exist yet: absolute, and with its links followed.
pub fn resolve(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut resolved = PathBuf::new();
    for part in absolute.components() {
        if part == std::path::Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

/// Where results are kept that can be computed again, such as solutions.
pub fn cache_folder() -> Option<PathBuf> {
    if let Some(folder) = path_from_environment("NUTCRACKER_CACHE") {
        return Some(folder);
    }
    let caches = match path_from_environment("XDG_CACHE_HOME") {
        Some(caches) => caches,
        None => std::env::home_dir()?.join(".cache"),
    };
    Some(caches.join("nutcracker"))
}

fn path_from_environment(variable: &str) -> Option<PathBuf> {
    let value = std::env::var_os(variable)?;
    (!value.is_empty()).then(|| value.into())
}
