//! Monte Carlo tree search (MCTS) over any game and any evaluator. Read `simulation.rs` first.
//!
//! A [`Graph`] holds what is known, and lasts from one turn to the next. A [`Tree`] is a graph with
//! a root that is ready to be searched. A cursor walks a tree, one simulation after another, and
//! each thread has its own.

mod config;
mod evaluator;
mod graph;
pub mod math;
mod node;
mod parallel;
mod path;
mod priors;
mod proven;
mod puct;
mod readout;
mod relaxed;
mod root_policy;
mod root_search;
mod simulation;
mod tree;
pub mod tuning;
mod value;

pub use config::{Root, SearchConfig};
pub use evaluator::{AtOnce, BatchedEvaluator, Evaluator, at_once};
pub use graph::{Graph, NodeRef};
pub use node::Edge;
pub use parallel::MOST_THREADS;
pub use proven::Proven;
pub use root_search::{Decision, RootSearch};
pub use tree::Tree;
pub use tuning::Tuning;
pub use value::{ActionValue, Value};
