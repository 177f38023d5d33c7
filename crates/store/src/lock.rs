//! Keeps a second process out of a folder.

mod claim;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use claim::Claim;
use nutcracker_engine::{Error, Result};
use same_file::Handle;

use crate::files;

/// A look by `inspect` holds the lock for an instant, so it is tried so often.
const TRIES: u32 = 10;
const PAUSE: Duration = Duration::from_millis(20);

/// What a lock is for.
#[derive(Clone)]
pub struct Terms {
    pub folder: PathBuf,
    pub lock_file: PathBuf,
    /// What a second process is told.
    pub in_use: String,
}

/// Locks the folder itself, which nobody deletes by the way, and its lock file, which is what
/// network file systems and Windows go by. Where the file system has no locks, a [`Claim`] stands
/// in.
pub struct Lock {
    terms: Terms,
    directory: Handle,
    file: Option<File>,
    claim: Option<Claim>,
}

impl Lock {
    /// Makes no lock file.
    pub fn take(terms: Terms) -> Result<Lock> {
        let directory = Handle::from_path(&terms.folder)
            .map_err(|cause| Error::reading(&terms.folder, cause))?;
        let outcome = lock_patiently(directory.as_file());
        let mut lock = Lock {
            terms,
            directory,
            file: None,
            claim: None,
        };
        if let Err(TryLockError::WouldBlock) = outcome {
            return Err(Error::input(&lock.terms.in_use));
        }
        // Another machine may lack the locks that this one has.
        if Claim::is_in(&lock.terms.folder) || outcome.as_ref().is_err_and(is_unsupported) {
            lock.claim()?;
        }
        if lock.terms.lock_file.is_file() {
            lock.mark()?;
        }
        Ok(lock)
    }

    /// Locks the lock file, and makes it if need be.
    pub fn mark(&mut self) -> Result<()> {
        if self.file.is_some() {
            return Ok(());
        }
        let path = self.terms.lock_file.clone();
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path);
        let file = file.map_err(|cause| Error::writing(&path, cause))?;
        match lock_patiently(&file) {
            Ok(()) => {}
            Err(refusal) if is_unsupported(&refusal) => self.claim()?,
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

    /// Fails if a write could now hit the work of another process.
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

    /// Fails as a second process would, and changes nothing.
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

    /// Whether a folder holds nothing but what locking and killed writes leave.
    pub fn is_otherwise_empty(terms: &Terms) -> bool {
        let is_ours =
            |name: &String| name == claim::FILE || terms.folder.join(name) == terms.lock_file;
        files::names(&terms.folder)
            .iter()
            .all(|name| files::is_litter(name) || is_ours(name))
    }
}

fn is_unsupported(refusal: &TryLockError) -> bool {
    let TryLockError::Error(cause) = refusal else {
        return false;
    };
    cause.kind() == std::io::ErrorKind::Unsupported
        || cfg!(unix) && cause.raw_os_error() == Some(libc::ENOLCK)
}

fn lock_patiently(file: &File) -> Result<(), TryLockError> {
    for _ in 1..TRIES {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
            outcome => return outcome,
        }
    }
    file.try_lock()
}
