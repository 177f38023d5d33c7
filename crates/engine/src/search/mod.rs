//! Monte Carlo tree search (MCTS) over any game and any evaluator. Read `simulation.rs` first.
//!
//! A [`Graph`] holds the nodes and edges, and lasts from one turn to the next. A [`Tree`] is a
//! graph with a root, ready to be searched. A cursor runs one simulation after another in a tree,
//! and each thread has its own. [`RootSearch`] adds the exploration at the root that self-play
//! needs.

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
pub use root_search::{Decision, MOST_SIBLINGS, RootSearch};
pub use tree::Tree;
pub use tuning::Tuning;
pub use value::{ActionValue, Value};
