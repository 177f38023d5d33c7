//! What each run of a comparison may spend.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    Time(Duration),
    Iterations(u64),
}

impl Budget {
    /// Reads what `Display` writes, as its flag and its amount.
    pub(super) fn parse(written: &str) -> Option<(&str, f64)> {
        let (flag, amount) = written.split_once(' ')?;
        Some((flag, rounded(amount.parse().ok()?)))
    }
}

/// As the command line gives it.
impl std::fmt::Display for Budget {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Budget::Time(time) => write!(f, "--minutes {}", rounded(time.as_secs_f64() / 60.0)),
            Budget::Iterations(iterations) => write!(f, "--iterations {iterations}"),
        }
    }
}

/// Nine decimals, which undoes the rounding of minutes to nanoseconds.
fn rounded(amount: f64) -> f64 {
    (amount * 1e9).round() / 1e9
}
