//! A trainer's claim to its name on the server.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use nutcracker_cluster::link::Link;
use nutcracker_engine::{Error, Result, Stop};
use redis::cmd;

const LENGTH: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(1);
const WAIT: Duration = Duration::from_millis(100);
/// How long the server may be away when the trainer starts.
const PATIENCE: Duration = Duration::from_secs(5);
/// A server that is out of memory still runs a script whose first write takes none.
const TAKE: &str = "local holder = redis.call('GET', KEYS[1])
    if holder and holder ~= ARGV[1] then return 0 end
    redis.call('DEL', KEYS[1])
    redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
    return 1";
const RELEASE: &str =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

/// A thread renews it by the clock, however long a round or a rating takes, and gives it up at the
/// end.
pub struct Lease {
    renewer: Option<(Sender<()>, JoinHandle<()>)>,
    name_is_taken: Error,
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
    /// Waits for a dead trainer's lease to run out. `holder` stands for this machine and folder.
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
                Some(false) if started.elapsed() > LENGTH + WAIT => return Err(name_is_taken),
                None if started.elapsed() > PATIENCE => {
                    let trouble = claim.link.trouble.unwrap_or_default();
                    return Err(Error::failure(format!(
                        "cannot reach the server at {address}: {trouble}"
                    )));
                }
                _ => stop.sleep(WAIT),
            }
        }
        let (end, ended) = mpsc::channel();
        let renew = move || {
            while ended.recv_timeout(RENEW_EVERY) == Err(RecvTimeoutError::Timeout) {
                if matches!(claim.take(), Ok(Some(false))) {
                    return;
                }
            }
            claim.release();
        };
        Ok(Lease {
            renewer: Some((end, std::thread::spawn(renew))),
            name_is_taken,
        })
    }

    /// Fails if another trainer has taken the name, as it may while this one cannot reach the
    /// server.
    pub fn expect_held(&self) -> Result<()> {
        let is_lost = self
            .renewer
            .as_ref()
            .is_some_and(|(_, thread)| thread.is_finished());
        if is_lost {
            Err(self.name_is_taken.clone())
        } else {
            Ok(())
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((end, thread)) = self.renewer.take() {
            drop(end);
            thread.join().ok();
        }
    }
}
