//! All that needs LibTorch. A build without it has `without_libtorch.rs` in this module's place.

mod adamw;
mod affinity;
mod batch;
mod cell_lookups;
mod check;
mod cpu_step;
mod device;
mod device_step;
mod lookups;
mod minibatch;
mod network;
mod optimiser;
mod pass;
mod self_play;
#[cfg(test)]
mod tests;

pub use affinity::{remember as remember_cores, restore as restore_cores};
pub use check::check_device;
pub use device::{describe_device, guarded};
pub use optimiser::optimiser;
pub use self_play::LibTorch;

pub const IS_PRESENT: bool = true;
