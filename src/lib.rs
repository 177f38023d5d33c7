//! Self-play reinforcement learning for the board game Nutcrackers, and for any game that implements [`game::Game`].
//!
//! - [`game`] has the rules, and the trait that a game of your own implements.
//! - [`training::Trainer`] turns a [`Config`] into a [`Model`].
//! - [`players::Bot`] searches with a model, and [`arena::Match`] measures it.
//!
//! Only training needs LibTorch, through the default feature `torch`. For WebAssembly only the engine is built: the
//! rules, the model and the bot.

#![warn(missing_docs)]
// Without LibTorch nothing trains, and much of what serves the trainer goes unused.
#![cfg_attr(not(feature = "torch"), allow(dead_code))]

#[cfg(not(target_family = "wasm"))]
mod affinity;
// What the bindings call; not for other programs.
#[doc(hidden)]
pub mod api;
#[cfg(not(target_family = "wasm"))]
pub mod arena;
#[cfg(not(target_family = "wasm"))]
mod balance;
#[cfg(not(target_family = "wasm"))]
mod bench;
// The entry points of the two executables; not for other programs.
#[doc(hidden)]
#[cfg(not(target_family = "wasm"))]
pub mod cli;
mod clock;
#[cfg(not(target_family = "wasm"))]
mod cluster;
#[cfg(not(target_family = "wasm"))]
mod compare;
#[cfg(not(target_family = "wasm"))]
mod config;
// Of the settings, the engine needs only the shapes of networks.
#[cfg(target_family = "wasm")]
#[path = "config/settings.rs"]
mod config;
mod error;
#[cfg(not(target_family = "wasm"))]
mod export;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
pub mod game;
mod io;
mod limits;
mod network;
#[cfg(not(target_family = "wasm"))]
mod parallel;
pub mod players;
mod random;
mod refusal;
#[cfg(not(target_family = "wasm"))]
mod replay;
#[cfg(not(target_family = "wasm"))]
mod report;
mod search;
#[cfg(not(target_family = "wasm"))]
mod self_play;
mod simd;
mod stop;
#[cfg(test)]
mod testing;
#[cfg(not(target_family = "wasm"))]
pub mod training;
#[cfg(not(target_family = "wasm"))]
mod web;

#[cfg(not(target_family = "wasm"))]
pub use config::Config;
pub use error::{Error, ErrorKind, Result};
pub use network::Model;
#[doc(hidden)]
pub use network::bare_evaluator;
pub use stop::Stop;
