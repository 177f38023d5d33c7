//! The sequential probability ratio test (SPRT), which ends a match as soon as it can tell H0, "the
//! difference is `elo0`", from H1, "it is `elo1`". Both alpha and beta are 5%.
//!
//! It is the generalised test on pentanomial counts that Fishtest uses for Stockfish. For each
//! hypothesis it finds the distribution of pair results that has that Elo and makes the counts
//! likeliest. The log-likelihood ratio (LLR) compares those two distributions.

use std::f64::consts::SQRT_2;

use nutcracker_engine::{Error, Result, ensure};
use nutcracker_store::text;
use serde::{Deserialize, Serialize};

use super::{NORMALISED_SCALE, Pairs, SCORES, mean_and_deviation, score_of};

/// The test ends when the LLR leaves `-BOUND..BOUND`. This is Wald's `ln((1 - beta) / alpha)`.
pub const BOUND: f64 = 2.944_438_979_166_44;
/// Stands in for a count of zero, so that every result stays possible.
const LEAST_COUNT: f64 = 1e-3;
/// How often the constraint of normalised Elo is linearised and solved.
const LINEARISATIONS: usize = 10;
/// One for each bit of a float's mantissa.
const BISECTIONS: usize = 52;

/// The probability of each result of a pair.
type Distribution = [f64; 5];

/// The unit of a test's two hypotheses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EloModel {
    Logistic,
    Normalized,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Hypothesis {
    H0,
    H1,
}

impl Hypothesis {
    pub fn name(self) -> &'static str {
        match self {
            Hypothesis::H0 => "H0",
            Hypothesis::H1 => "H1",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sprt {
    pub elo0: f64,
    pub elo1: f64,
    pub model: EloModel,
}

impl Sprt {
    /// Reads `ELO0,ELO1`.
    pub fn parse(written: &str, model: EloModel) -> Result<Sprt> {
        let (elo0, elo1) = written
            .split_once(',')
            .ok_or_else(|| Error::input("write two bounds, as in 0,10"))?;
        let elo0 = text::number(elo0)?;
        let elo1 = text::number(elo1)?;
        ensure!(
            elo0 <= elo1,
            "the bounds are the wrong way round; write {elo1},{elo0}"
        );
        ensure!(elo0 < elo1, "the two bounds must differ");
        let most = match model {
            EloModel::Logistic => 1000.0,
            EloModel::Normalized => 300.0,
        };
        ensure!(
            elo0.abs().max(elo1.abs()) <= most,
            "the bounds must be from -{most} to {most}"
        );
        Ok(Sprt { elo0, elo1, model })
    }

    /// The log-likelihood ratio of H1 to H0.
    pub fn llr(&self, pairs: &Pairs) -> f64 {
        let counts = pairs.0.map(|count| (count as f64).max(LEAST_COUNT));
        let total: f64 = counts.iter().sum();
        let observed = counts.map(|count| count / total);
        let under_h0 = self.maximum_likelihood(&observed, self.elo0);
        let under_h1 = self.maximum_likelihood(&observed, self.elo1);
        (0..counts.len())
            .map(|result| counts[result] * (under_h1[result] / under_h0[result]).ln())
            .sum()
    }

    /// The hypothesis that is accepted, or `None` while the test needs more games.
    pub fn decision(&self, pairs: &Pairs) -> Option<Hypothesis> {
        let llr = self.llr(pairs);
        if llr >= BOUND {
            Some(Hypothesis::H1)
        } else if llr <= -BOUND {
            Some(Hypothesis::H0)
        } else {
            None
        }
    }

    /// Of all distributions with this Elo, the one under which the observed results are likeliest.
    fn maximum_likelihood(&self, observed: &Distribution, elo: f64) -> Distribution {
        match self.model {
            EloModel::Logistic => {
                let expected_score = score_of(elo);
                likeliest_with_zero_mean(observed, SCORES.map(|score| score - expected_score))
            }
            EloModel::Normalized => likeliest_with_normalised_elo(observed, elo),
        }
    }
}

/// The constraint is `mean - 0.5 = t_value * deviation`. The deviation depends on the distribution
/// that is sought, so the constraint is linearised around the last solution, and solved again.
fn likeliest_with_normalised_elo(observed: &Distribution, elo: f64) -> Distribution {
    let t_value = SQRT_2 * elo / NORMALISED_SCALE;
    let mut distribution = [0.2; 5];
    for _ in 0..LINEARISATIONS {
        let (mean, deviation) = mean_and_deviation(&distribution);
        let values = SCORES.map(|score| {
            let z_score = (score - mean) / deviation;
            score - 0.5 - 0.5 * t_value * deviation * (1.0 + z_score.powi(2))
        });
        // No distribution gives values of one sign the mean zero.
        if values.iter().all(|&value| value <= 0.0) || values.iter().all(|&value| value >= 0.0) {
            break;
        }
        distribution = likeliest_with_zero_mean(observed, values);
    }
    distribution
}

/// Of all distributions under which `values` have the mean zero, the one that makes the observed
/// results likeliest. Its Lagrange multiplier is found by bisection.
fn likeliest_with_zero_mean(observed: &Distribution, values: [f64; 5]) -> Distribution {
    let distribution_for = |multiplier: f64| -> Distribution {
        std::array::from_fn(|result| observed[result] / (1.0 + multiplier * values[result]))
    };
    // Between these, every probability is positive.
    let mut low = -1.0 / values.into_iter().fold(0.0, f64::max);
    let mut high = -1.0 / values.into_iter().fold(0.0, f64::min);
    for _ in 0..BISECTIONS {
        let middle = (low + high) / 2.0;
        let mut mean = 0.0;
        for (probability, value) in distribution_for(middle).into_iter().zip(values) {
            mean += probability * value;
        }
        if mean > 0.0 {
            low = middle;
        } else {
            high = middle;
        }
    }
    distribution_for((low + high) / 2.0)
}
