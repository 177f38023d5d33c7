//! A round: the games that one version of the network plays, and how threads divide them.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use nutcracker_engine::game::Game;
use nutcracker_engine::{Model, Stop};
use nutcracker_store::Config;

use crate::replay::Experience;

/// A set of games to play. Each follows from the seed and its number, whichever thread plays it.
#[derive(Clone)]
pub struct Round<'a, G: Game> {
    pub game: &'a G,
    pub config: &'a Config,
    pub model: &'a Model,
    /// Positions that games may restart from.
    pub starts: &'a [G::Position],
    pub seed: u64,
    /// The numbers of the games to play.
    pub numbers: Range<u64>,
    pub stop: &'a Stop,
}

/// What one thread has played.
#[derive(Default)]
pub struct Played {
    /// The finished games, each with its number.
    pub games: Vec<(u64, Experience)>,
    /// The simulations of the games that a stop cut short.
    pub unfinished: u64,
}

/// The part of a round that one thread plays.
pub struct Share<'a> {
    /// A batched back end plays every `stride`th game, beginning at `index`. Its results depend on
    /// which games share a batch, so that must not be left to timing.
    pub index: u64,
    pub stride: u64,
    /// The native back end takes whichever game is next. All threads share this count.
    pub(crate) games_taken: &'a AtomicU64,
}

impl Share<'_> {
    /// The number of the next game that no thread has taken.
    pub(crate) fn take_game<G: Game>(&self, round: &Round<G>) -> Option<u64> {
        let number = round.numbers.start + self.games_taken.fetch_add(1, Ordering::Relaxed);
        round.numbers.contains(&number).then_some(number)
    }
}
