//! Games and bots as objects, for the bindings to C and Python. They take what the command line
//! takes, and read it with the same code, so bad input gets the same cause.

mod bot;
mod game;
mod samples;
mod tensor;

pub use bot::Bot;
pub use game::Game;
pub use samples::Samples;
pub use tensor::Tensor;
