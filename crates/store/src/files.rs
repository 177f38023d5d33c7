//! Bounded reads and atomic, synced writes.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use nutcracker_engine::{Error, Result, ensure};

/// Ends the name of a file that is still being written, which no file of a user's does.
const UNFINISHED: &str = ".nutcracker-unfinished";

/// What is at a path, or `None` if nothing is. What is there but out of reach is an error, and
/// never counts as absent.
pub fn reach(path: &Path) -> Result<Option<Metadata>> {
    let cause = match fs::metadata(path) {
        Ok(found) => return Ok(Some(found)),
        Err(cause) => cause,
    };
    match path
        .ancestors()
        .find_map(|part| Some((part, part.read_link().ok().filter(|_| !part.exists())?)))
    {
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
    ensure!(
        found.as_ref().is_none_or(Metadata::is_file),
        "{} should be a plain file; move it away",
        path.display()
    );
    Ok(found.is_some())
}

/// Fails unless a path holds nothing, or a folder that can be listed.
pub fn reach_folder(path: &Path) -> Result<()> {
    let Some(found) = reach(path)? else {
        return Ok(());
    };
    ensure!(
        found.is_dir(),
        "{} should be a folder; move it away",
        path.display()
    );
    fs::read_dir(path)
        .map(drop)
        .map_err(|cause| Error::reading(path, cause))
}

pub fn read(path: &Path, most_bytes: u64) -> Result<Vec<u8>> {
    let failed = |cause| Error::reading(path, cause);
    let file = File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    let mut bytes = Vec::new();
    if size <= most_bytes {
        bytes.reserve(size as usize);
        // A pipe or a device has no size to check beforehand.
        file.take(most_bytes + 1)
            .read_to_end(&mut bytes)
            .map_err(failed)?;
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
    let _: io::Result<usize> =
        File::open(path).and_then(|file| file.take(length).read_to_end(&mut bytes));
    bytes
}

/// Replaces `path` whole: after a crash it holds either the old content or the new. A path that a
/// user names is written through [`super::output`].
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(bytes))
}

/// The same, for content that `fill` writes to a new file bit by bit.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let create = |name: &Path| File::create_new(name);
        let mut unfinished = tempfile::Builder::new()
            .prefix(".")
            .suffix(UNFINISHED)
            .make_in(folder, create)?;
        if let Ok(old) = fs::metadata(path) {
            // Some file systems have no permissions to set.
            unfinished.as_file().set_permissions(old.permissions()).ok();
        }
        fill(unfinished.as_file_mut())?;
        unfinished.as_file().sync_all()?;
        unfinished.persist(path)?;
        sync_folder(folder)
    };
    attempt().map_err(|cause| Error::writing(path, cause))
}

/// A folder beside `path`, to be filled and then renamed to it.
pub fn unfinished_folder(path: &Path) -> io::Result<tempfile::TempDir> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent)?;
    tempfile::Builder::new()
        .prefix(".")
        .suffix(UNFINISHED)
        .tempdir_in(parent)
}

/// Makes a new name last. Windows and some network file systems have no such step.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    File::open(folder)?
        .sync_all()
        .or_else(|cause| match cause.kind() {
            io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported => Ok(()),
            _ => Err(cause),
        })
}

/// Removes what killed writes have left in a folder that nobody else is writing to.
pub fn sweep(folder: &Path) -> Result<()> {
    names(folder)
        .iter()
        .filter(|name| name.ends_with(UNFINISHED))
        .try_for_each(|name| remove(&folder.join(name)))
}

/// Whether a file of this name is nobody's work: a killed write, or a file manager's note.
pub fn is_litter(name: &str) -> bool {
    name.ends_with(UNFINISHED) || name == ".DS_Store"
}

pub fn read_whole(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Error::reading(path, cause))
}

pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || {
        let mut file = File::options().append(true).create(true).open(path)?;
        let length = file.metadata()?.len();
        // A full disk must not leave half a line behind.
        file.write_all(bytes)
            .and_then(|()| file.sync_data())
            .inspect_err(|_| drop(file.set_len(length)))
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
    let mut names: Vec<String> = entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
}

/// Whether writing to `path` would destroy nothing: it is absent, or an empty file.
pub fn is_vacant(path: &Path) -> bool {
    reach(path).is_ok_and(|found| found.is_none_or(|found| found.is_file() && found.len() == 0))
}

/// The one spelling of a path that need not exist yet: absolute, and with its links followed.
pub fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path)
        .unwrap_or_else(|_| path.to_owned())
        .components()
    {
        if part == std::path::Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

/// Where results that can be made again are kept.
pub fn cache_folder() -> Option<PathBuf> {
    let variable = |name: &str| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let caches = variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    variable("NUTCRACKER_CACHE").or_else(|| Some(caches?.join("nutcracker")))
}
