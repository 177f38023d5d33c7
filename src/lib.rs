//! Self-play reinforcement learning for the board game Nutcrackers, and for any game that implements [`game::Game`].
//!
//! - [`game`] has the rules, and the trait that a game of your own implements.
//! - [`training::Trainer`] turns a [`Config`] into a [`Model`].
//! - [`players::Bot`] searches with a model, and [`arena::Match`] measures it.
//!
//! Only training needs LibTorch, through the default feature `torch`.

#![warn(missing_docs)]
// Without LibTorch nothing trains, and much of what serves the trainer goes unused.
#![cfg_attr(not(feature = "torch"), allow(dead_code))]

pub mod arena;
mod bench;
// The entry points of the two executables; not for other programs.
#[doc(hidden)]
pub mod cli;
mod cluster;
mod config;
mod error;
mod export;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
pub mod game;
mod io;
mod limits;
mod network;
pub mod players;
mod random;
mod replay;
mod report;
mod search;
mod self_play;
mod simd;
mod stop;
#[cfg(test)]
mod testing;
pub mod training;
mod web;

pub use config::Config;
pub use error::{Error, ErrorKind, Result};
pub use network::Model;
pub use stop::Stop;
