//! A trainer's claim to its run's name on the server, so that two trainers cannot share one.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use nutcracker_cluster::link::Link;
use nutcracker_engine::{Error, Result, Stop};
use redis::cmd;

/// A lease expires this long after it was last renewed.
const LENGTH: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(1);
const RETRY_EVERY: Duration = Duration::from_millis(100);
/// How long the server may be away when the trainer starts.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Takes or renews the lease. It deletes before it sets, because a server that is out of memory
/// still runs a script whose first write needs no memory.
const TAKE: &str = "local holder = redis.call('GET', KEYS[1])
    if holder and holder ~= ARGV[1] then return 0 end
    redis.call('DEL', KEYS[1])
    redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
    return 1";
const RELEASE: &str =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

/// A thread of its own renews it, however long a round or a rating takes, and releases it at the
/// end.
pub struct Lease {
    /// `None` only while the lease is being dropped.
    renewer: Option<Renewer>,
    name_is_taken: Error,
}

struct Renewer {
    /// Dropping this ends the thread.
    keep_going: Sender<()>,
    thread: JoinHandle<()>,
}

struct Claim {
    link: Link,
    key: String,
    holder: String,
}

impl Claim {
    /// Whether the name is ours. `None` while the server is out of reach.
    fn take(&mut self) -> Result<Option<bool>> {
        let mut take = cmd("EVAL");
        take.arg(TAKE)
            .arg(1)
            .arg(&self.key)
            .arg(&self.holder)
            .arg(LENGTH.as_millis() as u64);
        self.link.attempt(|connection, _| take.query(connection))
    }

    fn release(&mut self) {
        let mut release = cmd("EVAL");
        release.arg(RELEASE).arg(1).arg(&self.key).arg(&self.holder);
        if self.link.trouble.is_none() {
            self.link
                .attempt(|connection, _| release.exec(connection))
                .ok();
        }
    }
}

impl Lease {
    /// Waits for a dead trainer's lease to run out. `holder` identifies this machine and folder.
    pub fn take(url: &str, name: &str, key: &str, holder: String, stop: &Stop) -> Result<Lease> {
        let mut claim = Claim {
            link: Link::new(url, Box::new(|_| {}))?,
            key: key.to_owned(),
            holder,
        };
        let address = claim.link.address.clone();
        let name_is_taken = Error::input(format!(
            "another trainer uses the name `{name}` on {address}; give --name another"
        ));
        let started = Instant::now();
        while !stop.is_requested() {
            match claim.take()? {
                Some(true) => break,
                Some(false) if started.elapsed() > LENGTH + RETRY_EVERY => {
                    return Err(name_is_taken);
                }
                None if started.elapsed() > CONNECT_TIMEOUT => {
                    let trouble = claim.link.trouble.unwrap_or_default();
                    return Err(Error::failure(format!(
                        "cannot reach the server at {address}: {trouble}"
                    )));
                }
                _ => stop.sleep(RETRY_EVERY),
            }
        }
        let (keep_going, ended) = mpsc::channel();
        let renew = move || {
            while ended.recv_timeout(RENEW_EVERY) == Err(RecvTimeoutError::Timeout) {
                if matches!(claim.take(), Ok(Some(false))) {
                    return;
                }
            }
            claim.release();
        };
        let thread = std::thread::spawn(renew);
        Ok(Lease {
            renewer: Some(Renewer { keep_going, thread }),
            name_is_taken,
        })
    }

    /// Fails if another trainer has taken the name, as it may while this one cannot reach the
    /// server.
    pub fn expect_held(&self) -> Result<()> {
        match &self.renewer {
            Some(renewer) if renewer.thread.is_finished() => Err(self.name_is_taken.clone()),
            _ => Ok(()),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(Renewer { keep_going, thread }) = self.renewer.take() {
            drop(keep_going);
            thread.join().ok();
        }
    }
}
