//! The trainer's side of self-play on other machines.

mod intake;
mod lease;
mod stream;

pub use intake::Intake;
