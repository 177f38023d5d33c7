//! The games that come with nutcracker: Nutcrackers and Connect Four.
//!
//! This crate holds their rules, their notation and their hand-made features, and no other crate
//! knows a rule. It knows nothing of the search, of training or of files. The games use only what
//! `nutcracker::game` and `nutcracker::Error` offer to a game of your own. Connect Four is the
//! smaller one, and the one to read first.

#![warn(missing_docs)]

mod connect_four;
mod nutcrackers;

pub use connect_four::ConnectFour;
use nutcracker_engine::Games;
pub use nutcrackers::{Nutcrackers, Refusal};

/// Both games, with the base rules of Nutcrackers as the default.
pub fn all() -> Games<(Nutcrackers, ConnectFour)> {
    Games::new((Nutcrackers::default(), ConnectFour))
}
