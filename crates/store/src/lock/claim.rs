//! A lock for file systems that have none. It is a file that names its holder, who updates the
//! file's modification time as a heartbeat.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};

use nutcracker_engine::{Error, Result, ensure};

use super::Terms;
use crate::files;

pub const FILE: &str = "nutcracker.claim";
const HEARTBEAT: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A holder on another machine counts as dead once it has had no heartbeat for this long.
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Claim {
    path: PathBuf,
    /// The file's content: the host, the process id and a random number, each on a line.
    holder: String,
    /// Dropping this ends the heartbeat.
    _heartbeat: Sender<()>,
}

/// What a claim's file says at one moment.
#[derive(PartialEq)]
struct Snapshot {
    holder: String,
    last_beat: SystemTime,
}

impl Snapshot {
    /// This opens the file, since only then does a network file system ask its server for news.
    fn of(path: &Path) -> Option<Snapshot> {
        let file = File::open(path).ok()?;
        Some(Snapshot {
            last_beat: file.metadata().ok()?.modified().ok()?,
            holder: std::io::read_to_string(file).ok()?,
        })
    }

    /// Whether the holder's process is running, or `None` if this machine cannot tell.
    fn is_running(&self) -> Option<bool> {
        let lines: Vec<&str> = self.holder.lines().collect();
        let [host, process, _] = lines[..] else {
            return None;
        };
        let process: u32 = process.parse().ok()?;
        // Our own id may be that of another process in another container.
        if host != host_name() || process == std::process::id() {
            return None;
        }
        is_running(process)
    }
}

impl Claim {
    /// Takes the claim, unless a living process holds it.
    pub fn take(terms: &Terms) -> Result<Claim> {
        let path = terms.folder.join(FILE);
        if let Some(other) = Snapshot::of(&path) {
            let is_alive = other
                .is_running()
                .unwrap_or_else(|| beats_again(&path, &other));
            ensure!(
                !is_alive,
                "{}. If none is, delete {}",
                terms.in_use,
                path.display()
            );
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
        let claim = Claim {
            path,
            holder,
            _heartbeat: start_heartbeat(file),
        };
        // Two processes may have found the same dead claim. The slower one then removes the claim
        // that the faster one has just made.
        std::thread::sleep(POLL_INTERVAL);
        if claim.is_held() {
            Ok(claim)
        } else {
            Err(Error::input(&terms.in_use))
        }
    }

    pub fn is_held(&self) -> bool {
        Snapshot::of(&self.path).is_some_and(|snapshot| snapshot.holder == self.holder)
    }

    pub fn is_in(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// Whether a living process seems to hold a claim. It does not wait for a heartbeat, so it
    /// relies on the clocks agreeing.
    pub fn seems_live(folder: &Path) -> bool {
        let Some(snapshot) = Snapshot::of(&folder.join(FILE)) else {
            return false;
        };
        let has_recent_beat = snapshot.last_beat.elapsed().unwrap_or_default() < TIMEOUT;
        snapshot.is_running().unwrap_or(has_recent_beat)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.is_held() {
            files::remove(&self.path).ok();
        }
    }
}

/// Touches the file regularly, until the result is dropped.
fn start_heartbeat(file: File) -> Sender<()> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        while receiver.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
            // If this fails, the claim may be lost, and its holder checks for that.
            file.set_modified(SystemTime::now()).ok();
        }
    });
    sender
}

/// Waits to see whether the file changes. Its time alone would not do, since the clocks of two
/// machines need not agree.
fn beats_again(path: &Path, first: &Snapshot) -> bool {
    let started = Instant::now();
    while started.elapsed() < TIMEOUT {
        std::thread::sleep(POLL_INTERVAL);
        match Snapshot::of(path) {
            Some(now) if now == *first => {}
            Some(_) => return true,
            None => return false,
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
