//! What self-play is asked for, and what a thread gives back.

use std::ops::Range;
use std::sync::atomic::AtomicU64;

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
    pub numbers: Range<u64>,
    pub stop: &'a Stop,
}

/// What one thread has played.
#[derive(Default)]
pub struct Played {
    /// Each with its number.
    pub games: Vec<(u64, Experience)>,
    /// The simulations of the games that a stop cut short.
    pub unfinished: u64,
}

/// The part of a round that one thread plays.
pub struct Share<'a> {
    /// A back end whose results depend on its batches plays every `stride`th game from this one.
    pub index: u64,
    pub stride: u64,
    /// The native back end takes whichever game is next.
    pub(super) games_taken: &'a AtomicU64,
}
