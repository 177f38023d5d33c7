//! Monte Carlo tree search (MCTS) over any game and any evaluator.
//!
//! A [`Graph`] holds what is known, and lasts from one turn to the next. A [`Tree`] is a graph with a root that is ready to
//! be searched. A cursor walks a tree, one simulation after another, and each thread has its own.

mod arena;
mod cursor;
mod evaluator;
mod graph;
pub mod math;
mod node;
mod parallel;
mod priors;
mod readout;
mod relaxed;
#[cfg(not(target_family = "wasm"))]
mod root_search;
#[cfg(test)]
mod tests;
mod tree;
pub mod tuning;
mod value;

pub use evaluator::{AtOnce, Evaluator, Oracle, at_once};
pub use graph::Graph;
pub use parallel::MOST_THREADS;
#[cfg(not(target_family = "wasm"))]
pub use root_search::{Decision, RootSearch};
pub use tree::Tree;
pub use tuning::Tuning;
pub use value::{ActionValue, Value};
