//! Elo and its uncertainty from pairs of games. The two games of a pair share an opening, so the
//! pair is the sample.

pub mod sprt;
#[cfg(test)]
mod tests;

use std::f64::consts::{LN_10, SQRT_2};

use serde::{Deserialize, Serialize};

/// The normal quantile of a 95% interval.
pub const Z95: f64 = 1.959_963_984_540_054;
/// Normalised Elo for each standard deviation of one game's score.
pub const NORMALISED_SCALE: f64 = 800.0 / LN_10;
/// A pair's score for each of its five results.
pub const SCORES: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

/// A difference in Elo with its 95% interval. A figure that the games do not bound is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The likeliest difference.
    pub elo: Option<f64>,
    /// The lower end of the interval.
    pub low: Option<f64>,
    /// The upper end.
    pub high: Option<f64>,
}

impl Estimate {
    pub fn around(elo: f64, margin: f64) -> Estimate {
        let finite = |figure: f64| figure.is_finite().then_some(figure + 0.0);
        Estimate {
            elo: finite(elo),
            low: finite(elo - margin),
            high: finite(elo + margin),
        }
    }

    /// Whether the whole interval lies above this Elo.
    pub fn is_above(self, elo: f64) -> bool {
        self.low.is_some_and(|low| low > elo)
    }

    /// Whether the whole interval lies below this Elo.
    pub fn is_below(self, elo: f64) -> bool {
        self.high.is_some_and(|high| high < elo)
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let show = |figure: Option<f64>, otherwise: &str| {
            figure.map_or(otherwise.to_owned(), |figure| {
                format!("{:+}", figure.round() + 0.0)
            })
        };
        write!(
            f,
            "{} [{}, {}]",
            show(self.elo, "unbounded"),
            show(self.low, "-inf"),
            show(self.high, "+inf")
        )
    }
}

pub fn score_of(elo: f64) -> f64 {
    1.0 / (1.0 + 10f64.powf(-elo / 400.0))
}

pub fn elo_of(score: f64) -> Option<f64> {
    (score > 0.0 && score < 1.0).then(|| 400.0 * (score / (1.0 - score)).log10())
}

/// The mean and the standard deviation of a pair's score, given the share of each result.
pub fn moments(shares: &[f64; 5]) -> (f64, f64) {
    let mean: f64 = shares
        .iter()
        .zip(SCORES)
        .map(|(share, score)| share * score)
        .sum();
    (
        mean,
        shares
            .iter()
            .zip(SCORES)
            .map(|(share, score)| share * (score - mean).powi(2))
            .sum::<f64>()
            .sqrt(),
    )
}

/// The pentanomial distribution: pairs counted by the first player's points: 0, ½, 1, 1½, 2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pairs(pub [u64; 5]);

impl std::ops::AddAssign for Pairs {
    fn add_assign(&mut self, more: Pairs) {
        for (count, added) in self.0.iter_mut().zip(more.0) {
            *count += added;
        }
    }
}

impl Pairs {
    pub fn count(&self) -> u64 {
        self.0.iter().sum()
    }

    /// The same pairs from the other player's side.
    pub fn reversed(mut self) -> Pairs {
        self.0.reverse();
        self
    }

    fn moments(&self) -> (f64, f64) {
        if self.count() == 0 {
            (0.5, 0.0)
        } else {
            moments(&self.0.map(|count| count as f64 / self.count() as f64))
        }
    }

    pub fn score(&self) -> f64 {
        self.moments().0
    }

    /// The ends of the score's 95% interval.
    fn interval(&self) -> [f64; 2] {
        let (mean, deviation) = self.moments();
        let count = self.count() as f64;
        // The normal margin vanishes when the pairs are all alike. Yet so few pairs may well have
        // missed a result whose share is up to `1 - seen`, so the interval is never narrower than
        // such a result would make it.
        let margin = Z95 * deviation / count.sqrt();
        let seen = 0.025f64.powf(1.0 / count);
        [
            (mean - margin).min(mean * seen),
            (mean + margin).max(1.0 - (1.0 - mean) * seen),
        ]
    }

    fn estimate(&self, scale: impl Fn(f64) -> Option<f64>) -> Estimate {
        if self.count() == 0 {
            return Estimate::default();
        }
        let [low, high] = self.interval().map(&scale);
        Estimate {
            elo: scale(self.score()),
            low,
            high,
        }
    }

    pub fn elo(&self) -> Estimate {
        self.estimate(elo_of)
    }

    /// The lead in standard deviations, which says how many games a question needs whatever the
    /// share of draws.
    pub fn normalised_elo(&self) -> Estimate {
        let deviation = self.moments().1;
        self.estimate(|score| {
            Some(NORMALISED_SCALE * (score - 0.5) / (SQRT_2 * deviation))
                .filter(|elo| elo.is_finite())
        })
    }

    /// The likelihood that the first player is the stronger. It passes 97.5% just when the interval
    /// leaves 0 behind.
    pub fn superiority(&self) -> f64 {
        let (mean, deviation) = self.moments();
        if mean == 0.5 {
            return 0.5;
        }
        let count = self.count() as f64;
        let leading_score = mean.max(1.0 - mean);
        // The two risks of `interval`: that the lead is noise, and that it rests on results which
        // were missed.
        let by_noise = 0.5 * libm::erfc((leading_score - 0.5) * count.sqrt() / deviation / SQRT_2);
        let by_missed_results = (0.5 / leading_score).powf(count);
        let risk = by_noise.max(by_missed_results).min(0.5);
        if mean > 0.5 { 1.0 - risk } else { risk }
    }
}
