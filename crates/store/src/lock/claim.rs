//! A lock for file systems that have none: a file that names its holder, who touches it for as long
//! as it lives.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};

use nutcracker_engine::{Error, Result};

use super::Terms;
use crate::files;

pub const FILE: &str = "nutcracker.claim";
const BEAT: Duration = Duration::from_millis(500);
/// A holder on another machine counts as dead once it has been silent for so long.
const SILENCE: Duration = Duration::from_secs(10);

pub struct Claim {
    path: PathBuf,
    /// The host, the process and a random number.
    holder: String,
    /// Dropping it ends the beats.
    _beats: Sender<()>,
}

/// What a claim's file says just now.
#[derive(PartialEq)]
struct Sighting {
    holder: String,
    beat: SystemTime,
}

impl Sighting {
    /// Opening the file is what makes a network file system ask its server.
    fn of(path: &Path) -> Option<Sighting> {
        let file = File::open(path).ok()?;
        Some(Sighting {
            beat: file.metadata().ok()?.modified().ok()?,
            holder: std::io::read_to_string(file).ok()?,
        })
    }

    /// Whether the holder runs, where this machine can tell.
    fn is_running(&self) -> Option<bool> {
        let [host, process, _] = self.holder.lines().collect::<Vec<_>>()[..] else {
            return None;
        };
        let process = process
            .parse()
            .ok()
            .filter(|&process| host == host_name() && process != std::process::id())?;
        is_running(process)
    }
}

impl Claim {
    pub fn take(terms: &Terms) -> Result<Claim> {
        let path = terms.folder.join(FILE);
        if let Some(other) = Sighting::of(&path) {
            let in_use = format!("{}. If none is, delete {}", terms.in_use, path.display());
            if other
                .is_running()
                .unwrap_or_else(|| beats_again(&path, &other))
            {
                return Err(Error::input(in_use));
            }
            files::remove(&path)?;
        }
        let holder = format!(
            "{}\n{}\n{:016x}\n",
            host_name(),
            std::process::id(),
            rand::random::<u64>()
        );
        let mut file = File::create_new(&path).map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => Error::input(&terms.in_use),
            _ => Error::writing(&path, cause),
        })?;
        file.write_all(holder.as_bytes())
            .and_then(|()| file.sync_all())
            .map_err(|cause| Error::writing(&path, cause))?;
        let (beats, end) = mpsc::channel();
        std::thread::spawn(move || {
            while end.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                // A beat that fails can only cost the claim, which its holder notices.
                file.set_modified(SystemTime::now()).ok();
            }
        });
        let claim = Claim {
            path,
            holder,
            _beats: beats,
        };
        // Of two that have removed the same dead claim, the later may have removed this one.
        std::thread::sleep(BEAT / 5);
        if claim.is_held() {
            Ok(claim)
        } else {
            Err(Error::input(&terms.in_use))
        }
    }

    pub fn is_held(&self) -> bool {
        Sighting::of(&self.path).is_some_and(|sighting| sighting.holder == self.holder)
    }

    pub fn is_in(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// A guess that takes no time.
    pub fn seems_live(folder: &Path) -> bool {
        let is_recent = |sighting: &Sighting| sighting.beat.elapsed().unwrap_or_default() < SILENCE;
        Sighting::of(&folder.join(FILE))
            .is_some_and(|sighting| sighting.is_running().unwrap_or(is_recent(&sighting)))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.is_held() {
            files::remove(&self.path).ok();
        }
    }
}

/// Watches the file, as the clocks of two machines need not agree.
fn beats_again(path: &Path, first: &Sighting) -> bool {
    let started = Instant::now();
    while started.elapsed() < SILENCE {
        std::thread::sleep(BEAT / 5);
        match Sighting::of(path) {
            Some(now) if now == *first => {}
            changed => return changed.is_some(),
        }
    }
    false
}

fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

#[cfg(unix)]
fn is_running(process: u32) -> Option<bool> {
    let process = i32::try_from(process).ok().filter(|&process| process > 0)?;
    // SAFETY: `kill` touches no memory, and with the signal 0 it only looks whether the process is
    // there.
    let is_there = unsafe { libc::kill(process, 0) } == 0;
    Some(is_there || std::io::Error::last_os_error().kind() == ErrorKind::PermissionDenied)
}

#[cfg(not(unix))]
fn is_running(_: u32) -> Option<bool> {
    None
}
