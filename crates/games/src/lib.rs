//! The games that come with nutcracker. They use only what the engine offers to any game.

#![warn(missing_docs)]

mod connect_four;
mod nutcrackers;

pub use connect_four::ConnectFour;
use nutcracker_engine::Games;
pub use nutcrackers::{Nutcrackers, Refusal};

/// Both, with the base rules of Nutcrackers as the default.
pub fn all() -> Games<(Nutcrackers, ConnectFour)> {
    Games::new((Nutcrackers::default(), ConnectFour))
}
