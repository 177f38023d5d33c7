//! Five strengths of one player.

use std::time::Duration;

use crate::players::Limit;

pub const STRONGEST: usize = 5;
const MOST_TIME: Duration = Duration::from_secs(10);

/// How a level searches, and its share of uniformly random turns. Even a bare network beats most people, so the
/// lowest levels need chance.
pub fn level(level: usize, full: Limit) -> (Limit, f64) {
    let (limit, chance) = match level {
        1 => (Limit::simulations(0), 0.85),
        2 => (Limit::simulations(0), 0.35),
        3 => (Limit::simulations(8), 0.05),
        4 => (Limit::simulations(300), 0.0),
        _ => (full, 0.0),
    };
    (Limit { time: Some(limit.time.map_or(MOST_TIME, |time| time.min(MOST_TIME))), ..limit }, chance)
}
