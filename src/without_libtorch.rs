//! Stands in for the module `libtorch` in a build without the feature `torch`.

use nutcracker_engine::game::Game;
use nutcracker_engine::{Error, Result};
use nutcracker_selfplay::{Backend, BatchedSelfPlay};
use nutcracker_store::{Config, config};

pub const IS_PRESENT: bool = false;

/// The error for a task that this build cannot do.
pub fn needed<T>(what: &str) -> Result<T> {
    Err(Error::input(format!(
        "{what} needs LibTorch, and this program was built without it; \
         build with the default feature `torch`, as scripts/run.sh does"
    )))
}

/// Only LibTorch's OpenMP binds threads to cores.
pub extern "C" fn remember_cores() {}

pub fn restore_cores() {}

pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    work()
}

pub fn describe_device(_: &Config) -> Result<String> {
    needed("training")
}

pub struct LibTorch;

impl BatchedSelfPlay for LibTorch {
    fn backend<G: Game>(config: &Config) -> Result<Option<Backend<G>>> {
        match config.self_play.backend {
            config::Backend::Libtorch => needed("self_play.backend = \"libtorch\""),
            _ => Ok(None),
        }
    }
}
