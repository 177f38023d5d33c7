//! Players by name, matches between them, and what may be concluded from those.

pub mod accuracy;
pub mod adjudication;
pub mod children;
pub mod conclusion;
pub mod embedded;
pub mod ladder;
mod matches;
pub mod openings;
pub mod players;
pub mod pool;
pub mod ratings;
pub mod referee;
pub mod resume;
pub mod review;
pub mod solver;
pub mod sprt;
mod statistics;
mod tally;
#[cfg(test)]
mod tests;
pub mod ugi;

use std::sync::LazyLock;

pub use matches::Match;
pub use referee::Played;
pub use statistics::{Estimate, Pairs, Z95, score_of};
pub use tally::Tally;

/// A hash of the running program. Games that another build played say nothing about this one, as
/// the search or the rules may have changed. A program that cannot read itself is taken for a new
/// one.
pub static ENGINE: LazyLock<String> = LazyLock::new(|| {
    let hash = std::env::current_exe()
        .ok()
        .and_then(|program| ugi::hash_of_file(&program));
    format!("{:016x}", hash.unwrap_or_else(rand::random))
});
