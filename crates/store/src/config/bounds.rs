//! What settings may be together.

use nutcracker_engine::network::Architecture;
use nutcracker_engine::{Result, ensure};

use super::Config;

/// Settings that are each within bounds can still exhaust the memory together.
const MOST_BATCHED_NODES: u64 = 20_000_000;
const MOST_BATCHED_PLANES: usize = 100_000_000;

impl Config {
    /// Refuses settings that contradict each other.
    pub fn check(&self) -> Result<()> {
        self.network.check()?;
        let width = self.growth.width;
        ensure!(
            width.is_multiple_of(16),
            "growth.width is {width}; it must be a multiple of 16"
        );
        let batch = self.training.batch_size;
        let capacity = self.replay.capacity;
        ensure!(
            batch as u64 <= capacity,
            "training.batch_size ({batch}) must not exceed replay.capacity ({capacity})"
        );
        let nodes =
            self.search.simulations * self.self_play.games.min(self.self_play.batch_size as u64);
        ensure!(
            !self.plays_with_libtorch() || nodes <= MOST_BATCHED_NODES,
            "search.simulations times self_play.batch_size is {nodes}; with LibTorch the limit is {MOST_BATCHED_NODES}"
        );
        let planes = batch * self.network.channels * (2 * self.network.blocks + 1);
        ensure!(
            self.network.architecture == Architecture::Sparse || planes <= MOST_BATCHED_PLANES,
            "a batch would hold {planes} planes, and the limit is {MOST_BATCHED_PLANES}; lower training.batch_size"
        );
        Ok(())
    }
}
