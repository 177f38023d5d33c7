//! Self-play on other machines, through a Valkey or Redis server. The trainer publishes its model
//! and settings there, and workers add batches of games to a stream.
//!
//! This crate holds the worker, and the keys, messages and connection that it shares with the
//! trainer. It knows nothing of learning or LibTorch, so an exported bot can be a worker too. The
//! trainer's side is in `src/cluster`.

pub mod link;
mod message;
mod worker;

pub use message::{Assignment, GameBatch};
use nutcracker_engine::{Result, ensure};
pub use worker::Worker;

/// The key of the set of the names of all runs on a server.
pub const RUNS: &str = "nutcracker:runs";
/// The name of the stream's consumer group, and of its one consumer.
pub const GROUP: &str = "trainer";
/// The longest name of a run, and the longest label of a worker.
pub const MOST_NAME_BYTES: usize = 200;

/// Tells the user of a lost or regained connection, and the like.
pub type Notify = Box<dyn Fn(&str) + Send>;

/// One run's keys on the server.
#[derive(Clone, Debug)]
pub struct Keys {
    /// A Redis hash with the fields `stamp`, `assignment` and `model`.
    pub published: String,
    /// The stream of batches.
    pub games: String,
    /// Identifies the trainer that uses this name, and expires soon after it has gone.
    pub lease: String,
}

impl Keys {
    pub fn of(name: &str) -> Result<Keys> {
        ensure!(
            (1..=MOST_NAME_BYTES).contains(&name.len()),
            "--name must have from 1 to {MOST_NAME_BYTES} bytes"
        );
        let key = |part: &str| format!("nutcracker:{name}:{part}");
        Ok(Keys {
            published: key("published"),
            games: key("games"),
            lease: key("trainer"),
        })
    }
}

pub fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}
