//! Self-play reinforcement learning for the board game Nutcrackers, and for any game that implements [`game::Game`].

#![warn(missing_docs)]
#![allow(dead_code, unused_imports, unused_macros)]

pub mod arena;
#[doc(hidden)]
pub mod cli;
mod config;
mod error;
pub mod game;
mod io;
mod limits;
mod network;
pub mod players;
mod random;
mod replay;
mod search;
mod self_play;
mod simd;
mod stop;
pub mod training;

pub use config::Config;
pub use error::{Error, ErrorKind, Result};
pub use network::Model;
pub use stop::Stop;
