//! Games and bots as objects, for the bindings to C and Python. They take what the command line takes, and read it
//! with the same code, so bad input gets the same cause.

mod bot;
mod game;

pub use bot::Bot;
pub use game::Game;

/// Numbers in row-major order, which an exported network takes as `float32` or as `int64`.
pub struct Tensor {
    pub name: &'static str,
    pub is_float: bool,
    pub shape: Vec<usize>,
    pub numbers: Vec<i64>,
}
