//! Matches between players, and what may be concluded from them.

mod contest;
pub(crate) mod ladder;
pub(crate) mod openings;
pub(crate) mod ratings;
pub(crate) mod record;
mod referee;
pub(crate) mod review;
pub(crate) mod sprt;
mod statistics;
mod tally;
#[cfg(test)]
mod tests;

pub use contest::Match;
pub(crate) use referee::Played;
pub use statistics::Estimate;
pub(crate) use statistics::Pairs;
pub use tally::Tally;
