//! The checks of settings against each other.

use nutcracker_engine::network::{Architecture, WIDTH_UNIT};
use nutcracker_engine::{Result, ensure};

use super::Config;

// Settings that are each within their bounds can still exhaust the memory together.
const MOST_BATCHED_NODES: u64 = 20_000_000;
const MOST_BATCHED_PLANES: usize = 100_000_000;

impl Config {
    /// Refuses settings that contradict each other, or that need too much memory together.
    pub fn check(&self) -> Result<()> {
        self.network.check()?;
        let width = self.growth.width;
        ensure!(
            width.is_multiple_of(WIDTH_UNIT),
            "growth.width is {width}; it must be a multiple of {WIDTH_UNIT}"
        );
        let batch = self.training.batch_size;
        let capacity = self.replay.capacity;
        ensure!(
            batch as u64 <= capacity,
            "training.batch_size ({batch}) must not exceed replay.capacity ({capacity})"
        );
        if self.plays_with_libtorch() {
            // Each game of a batch keeps a search tree of its own.
            let games_at_once = self.self_play.games.min(self.self_play.batch_size as u64);
            let nodes = self.search.simulations * games_at_once;
            ensure!(
                nodes <= MOST_BATCHED_NODES,
                "search.simulations times self_play.batch_size is {nodes}; \
                 with LibTorch the limit is {MOST_BATCHED_NODES}"
            );
        }
        if self.network.architecture == Architecture::Residual {
            // The backward pass needs the output of every convolution.
            let convolutions = 2 * self.network.blocks + 1;
            let planes = batch * self.network.channels * convolutions;
            ensure!(
                planes <= MOST_BATCHED_PLANES,
                "a batch would hold {planes} planes, and the limit is {MOST_BATCHED_PLANES}; \
                 lower training.batch_size"
            );
        }
        Ok(())
    }
}
