//! Self-play on other machines, through the streams of a Valkey or Redis server: the worker, and
//! what it shares with the trainer.

pub mod link;
mod message;
mod worker;

pub use message::{Assignment, GameBatch};
use nutcracker_engine::{Result, ensure};
pub use worker::Worker;

/// The set of the names of all runs on a server.
pub const RUNS: &str = "nutcracker:runs";
/// The consumer group, and its one consumer.
pub const GROUP: &str = "trainer";

/// Tells the user of a lost or regained connection, and the like.
pub type Notify = Box<dyn Fn(&str) + Send>;

/// Where one run lives on the server.
#[derive(Clone, Debug)]
pub struct Keys {
    /// A hash of `stamp`, `assignment` and `model`.
    pub published: String,
    /// The stream of batches.
    pub games: String,
    /// Names the trainer's folder, and expires when the trainer is away.
    pub lease: String,
}

impl Keys {
    pub fn of(name: &str) -> Result<Keys> {
        ensure!(
            (1..=200).contains(&name.len()),
            "--name must have from 1 to 200 bytes"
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
