//! The trainer's side of self-play on other machines.

mod lease;
mod remote_workers;
mod stream;

pub use remote_workers::RemoteWorkers;
