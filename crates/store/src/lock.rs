//! Keeps a second process out of a folder.

mod claim;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use claim::Claim;
use nutcracker_engine::{Error, Result};
use same_file::Handle;

use crate::files;

/// `inspect` holds a lock for an instant when it tests one, so taking it is tried several times.
const TRIES: u32 = 10;
const PAUSE: Duration = Duration::from_millis(20);

/// What a lock protects.
#[derive(Clone)]
pub struct Terms {
    pub folder: PathBuf,
    pub lock_file: PathBuf,
    /// The error message for a second process.
    pub in_use: String,
}

/// An exclusive lock on a folder, held until it is dropped.
///
/// It locks the folder itself, because a lock file might be deleted by accident. It also locks the
/// lock file, because Windows and network file systems lock only files. On a file system without
/// locks, a `Claim` stands in for both.
pub struct Lock {
    terms: Terms,
    directory: Handle,
    file: Option<File>,
    claim: Option<Claim>,
}

impl Lock {
    /// Locks the folder, and its lock file if it has one. It does not create that file, so that a
    /// folder which the caller then refuses stays as it was.
    pub fn take(terms: Terms) -> Result<Lock> {
        let directory = Handle::from_path(&terms.folder)
            .map_err(|cause| Error::reading(&terms.folder, cause))?;
        let outcome = lock_with_retries(directory.as_file());
        if let Err(TryLockError::WouldBlock) = outcome {
            return Err(Error::input(&terms.in_use));
        }
        let mut lock = Lock {
            terms,
            directory,
            file: None,
            claim: None,
        };
        // A claim must be respected even where locks work, since its holder may be on a machine
        // where they do not.
        if Claim::is_in(&lock.terms.folder) || outcome.as_ref().is_err_and(is_unsupported) {
            lock.claim()?;
        }
        if lock.terms.lock_file.is_file() {
            lock.lock_the_file()?;
        }
        Ok(lock)
    }

    /// Locks the lock file, and creates it if there is none.
    pub fn lock_the_file(&mut self) -> Result<()> {
        if self.file.is_some() {
            return Ok(());
        }
        let path = self.terms.lock_file.clone();
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)
            .map_err(|cause| Error::writing(&path, cause))?;
        match lock_with_retries(&file) {
            Ok(()) => {}
            Err(error) if is_unsupported(&error) => self.claim()?,
            Err(TryLockError::WouldBlock) => return Err(Error::input(&self.terms.in_use)),
            Err(TryLockError::Error(cause)) => return Err(Error::writing(&path, cause)),
        }
        self.file = Some(file);
        Ok(())
    }

    fn claim(&mut self) -> Result<()> {
        if self.claim.is_none() {
            self.claim = Some(Claim::take(&self.terms)?);
        }
        Ok(())
    }

    /// Fails if the lock no longer protects the folder, so that a write could destroy the work of
    /// another process.
    pub fn expect_held(&self) -> Result<()> {
        let folder = &self.terms.folder;
        if !Handle::from_path(folder).is_ok_and(|directory| directory == self.directory) {
            return Err(Error::failure(format!(
                "{} was moved or deleted during training",
                folder.display()
            )));
        }
        if self.claim.as_ref().is_some_and(|claim| !claim.is_held()) {
            return Err(Error::failure(&self.terms.in_use));
        }
        Ok(())
    }

    /// Fails if some process holds the lock. It changes nothing on disk.
    pub fn expect_free(terms: &Terms) -> Result<()> {
        let is_locked = |path: &Path| {
            File::open(path)
                .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
        };
        let is_taken = is_locked(&terms.folder)
            || is_locked(&terms.lock_file)
            || Claim::seems_live(&terms.folder);
        if is_taken {
            Err(Error::input(&terms.in_use))
        } else {
            Ok(())
        }
    }

    /// Whether a folder holds nothing but lock files and what interrupted writes have left.
    pub fn is_otherwise_empty(terms: &Terms) -> bool {
        let is_ours =
            |name: &String| name == claim::FILE || terms.folder.join(name) == terms.lock_file;
        files::names(&terms.folder)
            .iter()
            .all(|name| files::is_litter(name) || is_ours(name))
    }
}

/// Whether the error means that the file system has no locks.
fn is_unsupported(error: &TryLockError) -> bool {
    let TryLockError::Error(cause) = error else {
        return false;
    };
    cause.kind() == std::io::ErrorKind::Unsupported
        || (cfg!(unix) && cause.raw_os_error() == Some(libc::ENOLCK))
}

fn lock_with_retries(file: &File) -> Result<(), TryLockError> {
    for _ in 1..TRIES {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
            outcome => return outcome,
        }
    }
    file.try_lock()
}
