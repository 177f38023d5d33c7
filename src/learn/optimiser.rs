//! What the learner needs of an optimiser, and the state that a run saves of it. `step/` has the
//! implementation.

use std::borrow::Cow;

use nutcracker_engine::game::Game;
use nutcracker_engine::network::Weights;
use nutcracker_engine::{Error, Model, Result};
use nutcracker_selfplay::replay::ReplayBuffer;

use super::loss::Losses;

/// Three lists for each tensor in turn: its weights before averaging, and AdamW's first and second
/// moments. It is empty before the first step.
pub type OptimiserState = Vec<Vec<f32>>;

/// The lists that an [`OptimiserState`] has for each tensor.
pub const LISTS_PER_TENSOR: usize = 3;

pub fn expect_state_fits(state: &OptimiserState, model: &Model) -> Result<()> {
    let expected_lengths = model
        .tensors
        .iter()
        .flat_map(|weights| [weights.len(); LISTS_PER_TENSOR]);
    if state.iter().map(Vec::len).ne(expected_lengths) {
        return Err(Error::damaged(
            "the training state does not fit its checkpoint",
        ));
    }
    Ok(())
}

/// Holds the weights before averaging, and moves them.
pub trait Optimiser<G: Game>: Send {
    /// Takes one gradient step on the replay buffer's positions with these indices, or without any
    /// on `training.batch_size` random ones. On a CPU, idle threads of the caller's rayon pool
    /// help.
    fn step(
        &mut self,
        replay_buffer: &ReplayBuffer<G>,
        positions: Option<&[u32]>,
        steps_taken: u64,
        learning_rate: f64,
    ) -> Result<Losses>;

    /// The weights of the model's tensor with this index.
    fn weights(&self, index: usize) -> Cow<'_, Weights>;

    /// The lists of an [`OptimiserState`]. They are copied only if they are on a GPU.
    fn borrowed_state(&self) -> Vec<Cow<'_, [f32]>>;

    fn state(&self) -> OptimiserState {
        self.borrowed_state()
            .into_iter()
            .map(Cow::into_owned)
            .collect()
    }
}
