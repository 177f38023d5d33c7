//! The AlphaZero training loop, and the run folder that it keeps. Read `run.rs` first.
//!
//! | place | holds |
//! |---|---|
//! | `run.rs` | the loop; `run/` has a file for each of its steps |
//! | `schedule.rs` | the simulations, batch size, learning rate, width and buffer size over time |
//! | `trainer.rs` | the public entry point, which opens a run and starts the loop |
//! | `rating/` | matches that measure the checkpoints, and what they say of the run's progress |
//! | `checkpoint/` | the state that is saved with each model, and which files are kept |
//! | `resume/` | opening a run folder, which may be new, interrupted or damaged |
//! | `metrics/` | each iteration's figures, their log, and their wording |
//! | `data/` | the order in which `--data` learns from stored games |
//!
//! Self-play and the replay buffer are in the crate `selfplay`, and gradient steps in `learn`. This
//! folder knows nothing of terminals, reports or servers: those implement [`Observer`] or
//! [`workers::Workers`].

pub(crate) mod checkpoint;
pub(crate) mod data;
pub(crate) mod metrics;
mod observer;
pub(crate) mod rating;
pub(crate) mod resume;
mod run;
mod schedule;
#[cfg(all(test, feature = "torch"))]
mod tests;
mod trainer;
pub(crate) mod workers;

pub(crate) use checkpoint::TRAINING_PAGE;
pub(crate) use metrics::{Metrics, words};
pub(crate) use observer::Observer;
pub(crate) use schedule::Schedule;
pub use trainer::{Summary, Trainer};
