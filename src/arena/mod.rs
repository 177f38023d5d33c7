//! Matches between players, and what may be concluded from them.

pub(crate) mod conclusion;
pub(crate) mod ladder;
mod matches;
pub(crate) mod openings;
pub(crate) mod ratings;
pub(crate) mod record;
pub(crate) mod referee;
pub(crate) mod resume;
pub(crate) mod review;
pub(crate) mod sprt;
mod statistics;
mod tally;
#[cfg(test)]
mod tests;

pub use matches::Match;
pub(crate) use referee::Played;
pub use statistics::Estimate;
pub(crate) use statistics::{Pairs, Z95, score_of};
pub use tally::Tally;

/// A hash of the source that decides how games go. Games that another engine played say nothing about this one.
pub(crate) const ENGINE: &str = env!("NUTCRACKER_ENGINE");
