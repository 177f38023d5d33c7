//! Players by name, matches between them, and what may be concluded from those.

pub mod accuracy;
pub mod adjudication;
pub mod children;
pub mod conclusion;
pub mod ladder;
mod matches;
pub mod openings;
pub mod players;
pub mod ratings;
pub mod referee;
pub mod resume;
pub mod review;
pub mod sprt;
mod statistics;
mod tally;
#[cfg(test)]
mod tests;
pub mod ugi;

pub use matches::Match;
pub use referee::Played;
pub use statistics::{Estimate, Pairs, Z95, score_of};
pub use tally::Tally;
