//! The network in LibTorch, as self-play and the learner share it: the device, a batch's inputs,
//! the forward pass, and self-play in batches. It knows nothing of learning.
//!
//! A build without the feature `torch` has `without_libtorch.rs` in this module's place.

mod affinity;
pub mod batch;
pub mod cell_inputs;
pub mod convert;
pub mod device;
pub mod network;
pub mod pass;
mod ragged;
mod self_play;
#[cfg(test)]
mod tests;

pub use affinity::{remember as remember_cores, restore as restore_cores};
pub use device::{describe_device, guarded};
pub use self_play::LibTorch;

pub const IS_PRESENT: bool = true;
