//! The generalised sequential probability ratio test on pairs, with 5% for each kind of error.

use std::f64::consts::SQRT_2;

use nutcracker_engine::{Error, Result, ensure};
use nutcracker_store::text;

use crate::statistics::{NORMALISED_SCALE, Pairs, SCORES, moments, score_of};

/// ln(0.95 / 0.05)
pub const BOUND: f64 = 2.944_438_979_166_44;
/// Stands in for a count of zero, so that every result stays possible.
const UNSEEN: f64 = 1e-3;

/// The unit of a test's two hypotheses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EloModel {
    Logistic,
    Normalized,
}

#[derive(Clone, Copy, Debug)]
pub struct Sprt {
    pub elo0: f64,
    pub elo1: f64,
    pub model: EloModel,
}

impl Sprt {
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
        let most = if model == EloModel::Logistic {
            1000.0
        } else {
            300.0
        };
        ensure!(
            elo0.abs().max(elo1.abs()) <= most,
            "the bounds must be from -{most} to {most}"
        );
        Ok(Sprt { elo0, elo1, model })
    }

    /// The log-likelihood ratio of H1 to H0.
    pub fn llr(&self, pairs: &Pairs) -> f64 {
        let counts = pairs.0.map(|count| (count as f64).max(UNSEEN));
        let total: f64 = counts.iter().sum();
        let seen = counts.map(|count| count / total);
        let null = self.likeliest(&seen, self.elo0);
        let alternative = self.likeliest(&seen, self.elo1);
        (0..5)
            .map(|result| counts[result] * (alternative[result] / null[result]).ln())
            .sum()
    }

    pub fn decision(&self, pairs: &Pairs) -> Option<&'static str> {
        let llr = self.llr(pairs);
        (llr.abs() >= BOUND).then_some(if llr > 0.0 { "H1" } else { "H0" })
    }

    /// Of all distributions of pairs with this Elo, the one under which the results are likeliest.
    fn likeliest(&self, seen: &[f64; 5], elo: f64) -> [f64; 5] {
        if self.model == EloModel::Logistic {
            return tilted(seen, SCORES.map(|score| score - score_of(elo)));
        }
        // This constraint depends on the distribution itself, so it is linearised and solved again.
        let lead = SQRT_2 * elo / NORMALISED_SCALE;
        let mut shares = [0.2; 5];
        for _ in 0..10 {
            let (mean, deviation) = moments(&shares);
            let excess = SCORES.map(|score| {
                score - 0.5 - 0.5 * lead * deviation * (1.0 + ((score - mean) / deviation).powi(2))
            });
            if excess.iter().all(|&excess| excess <= 0.0)
                || excess.iter().all(|&excess| excess >= 0.0)
            {
                break;
            }
            shares = tilted(seen, excess);
        }
        shares
    }
}

/// The distribution nearest to `seen`, by likelihood, under which `excess` has the mean zero.
fn tilted(seen: &[f64; 5], excess: [f64; 5]) -> [f64; 5] {
    let with = |tilt: f64| {
        std::array::from_fn::<f64, 5, _>(|result| seen[result] / (1.0 + tilt * excess[result]))
    };
    let mut low = -1.0 / excess.into_iter().fold(0.0, f64::max);
    let mut high = -1.0 / excess.into_iter().fold(0.0, f64::min);
    for _ in 0..52 {
        let middle = (low + high) / 2.0;
        let mean: f64 = with(middle)
            .iter()
            .zip(excess)
            .map(|(share, excess)| share * excess)
            .sum();
        *if mean > 0.0 { &mut low } else { &mut high } = middle;
    }
    with((low + high) / 2.0)
}
