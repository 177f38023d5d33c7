//! The statistics of a match, under the names that fastchess and Fishtest use: Elo with its
//! interval, normalised Elo (nElo), the likelihood of superiority (LOS), and the [`sprt`].
//!
//! The two games of a pair share an opening, so they are not independent. The pair is therefore the
//! sample, and a match is summed up by its pentanomial counts, [`Pairs`].

pub mod sprt;
#[cfg(test)]
mod tests;

use std::f64::consts::{LN_10, SQRT_2};

use serde::{Deserialize, Serialize};

/// The normal quantile of a 95% interval.
pub const Z95: f64 = 1.959_963_984_540_054;
/// The chance that the truth lies beyond one end of that interval.
const TAIL: f64 = 0.025;
/// Normalised Elo for each standard deviation of one game's score, as Fishtest defines it.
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
    #[doc(hidden)]
    pub fn around(elo: f64, margin: f64) -> Estimate {
        // Adding 0 turns -0 into 0.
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
        let show = |figure: Option<f64>, otherwise: &str| match figure {
            Some(figure) => format!("{:+}", figure.round() + 0.0),
            None => otherwise.to_owned(),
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

/// The expected score, from 0 to 1, of a player who is stronger by so many logistic Elo.
pub fn score_of(elo: f64) -> f64 {
    1.0 / (1.0 + 10f64.powf(-elo / 400.0))
}

/// The inverse of [`score_of`]. The scores 0 and 1 have no finite Elo.
pub fn elo_of(score: f64) -> Option<f64> {
    (score > 0.0 && score < 1.0).then(|| 400.0 * (score / (1.0 - score)).log10())
}

/// The mean and the standard deviation of a pair's score, given the probability of each result.
fn mean_and_deviation(probabilities: &[f64; 5]) -> (f64, f64) {
    let mut mean = 0.0;
    for (probability, score) in probabilities.iter().zip(SCORES) {
        mean += probability * score;
    }
    let mut variance = 0.0;
    for (probability, score) in probabilities.iter().zip(SCORES) {
        variance += probability * (score - mean).powi(2);
    }
    (mean, variance.sqrt())
}

/// The pentanomial counts, `Ptnml(0-2)`: how many pairs of games gave the first player 0, ½, 1, 1½
/// and 2 points.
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

    fn mean_and_deviation(&self) -> (f64, f64) {
        let total = self.count();
        if total == 0 {
            return (0.5, 0.0);
        }
        mean_and_deviation(&self.0.map(|count| count as f64 / total as f64))
    }

    /// The first player's share of the points, from 0 to 1.
    pub fn score(&self) -> f64 {
        let (mean, _) = self.mean_and_deviation();
        mean
    }

    /// The ends of the score's 95% interval.
    ///
    /// It is the normal approximation, but with a minimum width. Without one, it would shrink to a
    /// point when all pairs have the same result. The minimum allows for a result that did not
    /// happen to occur in so few pairs, as the Clopper-Pearson interval of a count of zero does.
    fn score_interval(&self) -> [f64; 2] {
        let (mean, deviation) = self.mean_and_deviation();
        let count = self.count() as f64;
        let margin = Z95 * deviation / count.sqrt();
        // The results that were seen have at least this probability. The rest could be all losses,
        // or all wins.
        let seen = TAIL.powf(1.0 / count);
        let with_unseen_losses = mean * seen;
        let with_unseen_wins = 1.0 - (1.0 - mean) * seen;
        [
            (mean - margin).min(with_unseen_losses),
            (mean + margin).max(with_unseen_wins),
        ]
    }

    /// The score and its interval, on another scale.
    fn estimate(&self, to_elo: impl Fn(f64) -> Option<f64>) -> Estimate {
        if self.count() == 0 {
            return Estimate::default();
        }
        let [low, high] = self.score_interval();
        Estimate {
            elo: to_elo(self.score()),
            low: to_elo(low),
            high: to_elo(high),
        }
    }

    /// The difference in logistic Elo.
    pub fn elo(&self) -> Estimate {
        self.estimate(elo_of)
    }

    /// The difference in normalised Elo, which measures the score in standard deviations. It says
    /// how many games a test needs, whatever the share of draws.
    pub fn normalised_elo(&self) -> Estimate {
        let (_, pair_deviation) = self.mean_and_deviation();
        let game_deviation = SQRT_2 * pair_deviation;
        self.estimate(|score| {
            let elo = NORMALISED_SCALE * (score - 0.5) / game_deviation;
            elo.is_finite().then_some(elo)
        })
    }

    /// The likelihood of superiority: how likely the first player is the stronger. It is above
    /// 97.5% exactly when the whole Elo interval is above 0.
    pub fn los(&self) -> f64 {
        let (mean, deviation) = self.mean_and_deviation();
        if mean == 0.5 {
            return 0.5;
        }
        let count = self.count() as f64;
        let leading_score = mean.max(1.0 - mean);
        // As in `score_interval`, the lead may be noise, or be due to results that were not seen.
        let z_score = (leading_score - 0.5) * count.sqrt() / deviation;
        let risk_of_noise = 0.5 * libm::erfc(z_score / SQRT_2);
        let risk_of_unseen_results = (0.5 / leading_score).powf(count);
        let risk = risk_of_noise.max(risk_of_unseen_results).min(0.5);
        if mean > 0.5 { 1.0 - risk } else { risk }
    }
}
