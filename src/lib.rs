//! Self-play reinforcement learning for the board game Nutcrackers, and for any game that implements [`game::Game`].

#![warn(missing_docs)]
#![allow(dead_code, unused_imports, unused_macros)]

mod error;
pub mod game;
mod io;
mod limits;
mod random;
mod simd;
mod stop;

pub use error::{Error, ErrorKind, Result};
pub use stop::Stop;
