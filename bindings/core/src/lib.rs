//! Games, bots and training samples as objects, shared by the bindings to C and Python. They accept
//! what the command line accepts and parse it with the same code, so bad input gets the same
//! message.
//!
//! This crate knows nothing of C, Python or LibTorch, and no particular game.

mod bot;
mod builtin;
mod game;
mod samples;
mod tensor;

pub use bot::Bot;
pub use builtin::with_models;
pub use game::Game;
pub use samples::Samples;
pub use tensor::Tensor;
