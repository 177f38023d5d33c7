//! The loop of self-play and learning, and the run folder that it keeps. Read `run.rs` first.

pub(crate) mod data;
#[cfg(all(test, feature = "torch"))]
mod data_tests;
pub(crate) mod metrics;
mod observer;
mod passes;
pub(crate) mod rating;
pub(crate) mod rating_summary;
pub(crate) mod resume;
mod retention;
mod run;
mod schedule;
pub(crate) mod state;
pub(crate) mod succession;
#[cfg(all(test, feature = "torch"))]
pub(crate) mod tests;
mod trainer;
pub(crate) mod words;
pub(crate) mod workers;

pub(crate) use metrics::Metrics;
pub(crate) use observer::Observer;
pub(crate) use schedule::Schedule;
pub use trainer::{Summary, Trainer};
