//! The core of nutcracker: what a game is, the search, the network, and the player that they make
//! together.
//!
//! It knows no particular game, no file system and no LibTorch, and builds for WebAssembly.
//! Programs use it through the crate `nutcracker`, whose paths are the stable ones.

mod catalog;
mod clock;
mod error;
#[warn(missing_docs)]
pub mod game;
mod game_list;
pub mod limits;
pub mod network;
pub mod players;
pub mod random;
pub mod refusal;
pub mod search;
pub mod settings;
pub mod simd;
mod stop;
pub mod text;

pub use catalog::Catalog;
pub use error::{Error, ErrorKind, Result};
pub use game_list::{GameList, Games, Task};
pub use network::Model;
pub use stop::Stop;
