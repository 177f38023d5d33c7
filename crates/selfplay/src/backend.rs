//! The choice between the two ways to play: one game at a time with the native evaluator, or many
//! at once with their leaves evaluated in batches.

use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use nutcracker_store::Config;

use crate::native::play_natively;
use crate::round::{Played, Round, Share};

/// A function that plays one thread's share of a round.
pub type Backend<G> = fn(&Round<G>, Share) -> Result<Played>;

/// A program's batched back end. It is passed in because it needs LibTorch, which this crate lacks.
pub trait BatchedSelfPlay {
    /// `None` if this configuration's games are to be played natively.
    fn backend<G: Game>(config: &Config) -> Result<Option<Backend<G>>>;

    /// The back end that a configuration asks for.
    fn or_native<G: Game>(config: &Config) -> Result<Backend<G>> {
        Ok(Self::backend(config)?.unwrap_or(play_natively))
    }
}

/// For a program without LibTorch.
pub struct NativeOnly;

impl BatchedSelfPlay for NativeOnly {
    fn backend<G: Game>(_: &Config) -> Result<Option<Backend<G>>> {
        Ok(None)
    }
}
