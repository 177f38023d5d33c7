//! The baselines, and any player as the command line names it and as it enters a match.

mod alphabeta;
mod custom;
mod entrant;
mod external;
#[cfg(test)]
mod proof_tests;
mod random;
pub mod spec;
#[cfg(test)]
mod tests;
mod uct;

pub use entrant::{Entrant, Kind};
