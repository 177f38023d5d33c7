//! The loop of self-play and learning, and the run folder that it keeps.

#[cfg(feature = "torch")]
mod cpu_step;
#[cfg(feature = "torch")]
mod device_step;
pub(crate) mod folder;
#[cfg(feature = "torch")]
pub(crate) mod learner;
pub(crate) mod locate;
pub(crate) mod metrics;
#[cfg(feature = "torch")]
mod minibatch;
mod observer;
#[cfg(feature = "torch")]
mod optimiser;
mod rating;
pub(crate) mod resume;
mod retention;
#[cfg(feature = "torch")]
mod run;
pub(crate) mod source;
pub(crate) mod state;
#[cfg(all(test, feature = "torch"))]
mod tests;
mod trainer;

pub(crate) use metrics::Metrics;
pub(crate) use observer::Observer;
pub use trainer::{Summary, Trainer};
