//! Games of a model against itself, in parallel.

mod episode;
mod pool;
pub mod replay;
mod round;
pub mod stored;
#[cfg(test)]
mod tests;

use std::sync::atomic::Ordering;
use std::task::Poll;

pub use episode::Episode;
use nutcracker_engine::game::Game;
use nutcracker_engine::network::{Architecture, Native};
use nutcracker_engine::search::{AtOnce, BatchedEvaluator, Evaluator, Value};
use nutcracker_engine::{Result, Stop};
use nutcracker_store::config::Config;
pub use pool::{SelfPlay, ThreadPool};
pub use round::{Played, Round, Share};

/// With a sparse network, the new nodes between two looks at the stop. Each of a thousand threads
/// must get that far.
const STRIDE: u32 = 16;

/// A way to play one thread's share of a round.
pub type Backend<G> = fn(&Round<G>, Share) -> Result<Played>;

/// A program's means to evaluate the leaves of many games at once.
pub trait BatchedSelfPlay {
    /// `None` where the games are to be played natively.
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

/// Answers at once until the stop, and then puts the question off for good.
struct UntilStop<'a, G: Game> {
    native: Native<G>,
    stop: &'a Stop,
    stride: u32,
    until_look: u32,
}

impl<G: Game> BatchedEvaluator<G> for UntilStop<'_, G> {
    #[inline(always)]
    fn value(&mut self, position: &G::Position, slot: usize) -> Poll<Value> {
        if self.until_look == 0 {
            if self.stop.is_requested() {
                return Poll::Pending;
            }
            self.until_look = self.stride;
        }
        self.until_look -= 1;
        Poll::Ready(self.native.value(position, slot))
    }

    #[inline(always)]
    fn policy(
        &mut self,
        position: &G::Position,
        slot: usize,
        turns: &[G::Turn],
        logits: &mut Vec<f32>,
    ) -> Poll<()> {
        AtOnce(&mut self.native).policy(position, slot, turns, logits)
    }
}

pub fn play_natively<G: Game>(round: &Round<G>, share: Share) -> Result<Played> {
    let stride = if round.model.shape.kind == Architecture::Sparse {
        STRIDE
    } else {
        1
    };
    let mut evaluator = UntilStop {
        native: Native::new(round.game, round.model)?,
        stop: round.stop,
        stride,
        until_look: 0,
    };
    let mut episode = Episode::new(round);
    let mut games = Vec::new();
    loop {
        let number = round.numbers.start + share.games_taken.fetch_add(1, Ordering::Relaxed);
        if number >= round.numbers.end {
            return Ok(Played {
                games,
                unfinished: 0,
            });
        }
        episode.begin(round, number);
        match episode.play(&mut evaluator) {
            Poll::Ready(experience) => games.push((number, experience)),
            Poll::Pending => {
                return Ok(Played {
                    games,
                    unfinished: episode.simulations(),
                });
            }
        }
    }
}
