//! The trainer's side of self-play on other machines. The worker's side, and the messages between
//! the two, are in the crate `cluster`.

mod lease;
mod remote_workers;
mod stream;

pub use remote_workers::RemoteWorkers;
