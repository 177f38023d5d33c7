//! Elo ratings for many players at once: the maximum-likelihood fit of the Bradley-Terry model.
//!
//! A rating's interval combines the uncertainty of every meeting, each weighted by how much the
//! rating depends on it. A rating that depends on one meeting alone gets the interval of that
//! match, except that the prior makes both ends finite.

use std::f64::consts::LN_10;

use serde::{Deserialize, Serialize};

use crate::statistics::{Estimate, Pairs, SCORES, Z95, elo_of};

/// The prior: each meeting gets this fraction of a won pair and of a lost pair, one game in all. It
/// keeps every rating finite.
const PRIOR_PAIRS: f64 = 0.25;
const ELO_PER_LOGIT: f64 = 400.0 / LN_10;
const MOST_NEWTON_STEPS: usize = 200;
/// The fit ends with a step that changes no logit by this much.
const TOLERANCE: f64 = 1e-9;

type Matrix = Vec<Vec<f64>>;

/// The pairs that two players have played, from the first one's side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meeting {
    pub players: [usize; 2],
    pub pairs: Pairs,
}

impl Meeting {
    /// The sum of `term` of each pair's score, with the prior's pairs.
    fn sum_over_pairs(&self, term: impl Fn(f64) -> f64) -> f64 {
        let mut counts = self.pairs.0.map(|count| count as f64);
        counts[0] += PRIOR_PAIRS;
        counts[4] += PRIOR_PAIRS;
        let terms = counts.iter().zip(SCORES);
        terms.map(|(count, score)| count * term(score)).sum()
    }

    fn pair_count(&self) -> f64 {
        self.sum_over_pairs(|_| 1.0)
    }

    /// The slope of its log-likelihood in the difference of the two logits, which gives the
    /// `expected` score.
    fn gradient(&self, expected: f64) -> f64 {
        self.sum_over_pairs(|score| score - expected)
    }

    /// The Fisher information: the curvature of the same.
    fn information(&self, expected: f64) -> f64 {
        self.pair_count() * expected * (1.0 - expected)
    }

    /// The 95% margin in Elo by the sandwich estimator. It takes the pairs' own variance, so draws
    /// and paired openings narrow it.
    fn normal_margin(&self, expected: f64) -> f64 {
        let squared_errors = self.sum_over_pairs(|score| (score - expected).powi(2));
        ELO_PER_LOGIT * Z95 * squared_errors.sqrt() / self.information(expected)
    }

    /// How far the interval of this match alone reaches below and above its Elo. `None` for an end
    /// that is unbounded.
    fn own_margins(&self) -> [Option<f64>; 2] {
        let score = self.sum_over_pairs(|score| score) / self.pair_count();
        let elo = elo_of(score).expect("the prior keeps it finite");
        let Estimate { low, high, .. } = self.pairs.elo();
        [low.map(|low| elo - low), high.map(|high| high - elo)]
    }
}

/// Each player's Elo above the anchor's. A player whom no games connect with the anchor gets none.
pub fn fit(players: usize, meetings: &[Meeting], anchor: usize) -> Vec<Estimate> {
    let mut meetings = meetings.to_vec();
    meetings.retain(|meeting| meeting.pairs.count() > 0);
    let own_margins: Vec<_> = meetings.iter().map(Meeting::own_margins).collect();
    let fit = Fit::of(&meetings, &connected(players, &meetings, anchor), anchor);

    let mut estimates = vec![Estimate::default(); players];
    estimates[anchor] = Estimate::around(0.0, 0.0);
    for (estimate, &index) in estimates.iter_mut().zip(&fit.indices) {
        let Some(index) = index else { continue };
        // Adding 0 turns -0 into 0.
        let elo = ELO_PER_LOGIT * fit.logits[index] + 0.0;
        let [below, above] = fit.margins(index, &meetings, &own_margins);
        *estimate = Estimate {
            elo: Some(elo),
            low: Some(elo - below),
            high: Some(elo + above),
        };
    }
    estimates
}

/// For each player, whether a chain of meetings leads to it from the anchor.
fn connected(players: usize, meetings: &[Meeting], anchor: usize) -> Vec<bool> {
    let mut is_connected = vec![false; players];
    is_connected[anchor] = true;
    let mut has_grown = true;
    while has_grown {
        has_grown = false;
        for meeting in meetings {
            let [first, second] = meeting.players;
            if is_connected[first] != is_connected[second] {
                is_connected[first] = true;
                is_connected[second] = true;
                has_grown = true;
            }
        }
    }
    is_connected
}

/// The ratings of the players that games connect with the anchor.
struct Fit {
    /// Each player's index into `logits`. The anchor has none, as its logit is 0.
    indices: Vec<Option<usize>>,
    logits: Vec<f64>,
    /// The inverse of the information matrix.
    covariance: Matrix,
}

impl Fit {
    /// By Newton's method.
    fn of(meetings: &[Meeting], is_connected: &[bool], anchor: usize) -> Fit {
        let mut indices = vec![None; is_connected.len()];
        let mut count = 0;
        for (player, index) in indices.iter_mut().enumerate() {
            if is_connected[player] && player != anchor {
                *index = Some(count);
                count += 1;
            }
        }
        let mut fit = Fit {
            indices,
            logits: vec![0.0; count],
            covariance: vec![vec![0.0; count]; count],
        };
        for _ in 0..MOST_NEWTON_STEPS {
            let (gradient, information) = fit.gradient_and_information(meetings);
            let Some(covariance) = inverted(information) else {
                break;
            };
            let step: Vec<f64> = covariance.iter().map(|row| dot(row, &gradient)).collect();
            let largest_change = step.iter().map(|change| change.abs()).fold(0.0, f64::max);
            // Far from the optimum a full step may overshoot, so no logit moves by more than 1.
            let damping = largest_change.max(1.0);
            for (logit, change) in fit.logits.iter_mut().zip(&step) {
                *logit += change / damping;
            }
            fit.covariance = covariance;
            if largest_change < TOLERANCE {
                break;
            }
        }
        fit
    }

    /// Of the log-likelihood of all meetings, at the current logits.
    fn gradient_and_information(&self, meetings: &[Meeting]) -> (Vec<f64>, Matrix) {
        let count = self.logits.len();
        let mut gradient = vec![0.0; count];
        let mut information = vec![vec![0.0; count]; count];
        for meeting in meetings {
            let expected = self.expected_score(meeting);
            for (row, row_sign) in self.signed_indices(meeting) {
                gradient[row] += row_sign * meeting.gradient(expected);
                for (column, column_sign) in self.signed_indices(meeting) {
                    information[row][column] +=
                        row_sign * column_sign * meeting.information(expected);
                }
            }
        }
        (gradient, information)
    }

    /// The indices of a meeting's players, with 1 for its first player and -1 for its second.
    fn signed_indices(&self, meeting: &Meeting) -> impl Iterator<Item = (usize, f64)> {
        let players = meeting.players.into_iter().zip([1.0, -1.0]);
        players.filter_map(|(player, sign)| Some((self.indices[player]?, sign)))
    }

    /// The first player's entry of a vector, less the second's.
    fn difference(&self, vector: &[f64], meeting: &Meeting) -> f64 {
        let terms = self.signed_indices(meeting);
        terms.map(|(index, sign)| sign * vector[index]).sum()
    }

    fn expected_score(&self, meeting: &Meeting) -> f64 {
        let logit = self.difference(&self.logits, meeting);
        1.0 / (1.0 + (-logit).exp())
    }

    /// How far a rating's interval reaches below and above it, given each meeting's own margins.
    fn margins(
        &self,
        index: usize,
        meetings: &[Meeting],
        own_margins: &[[Option<f64>; 2]],
    ) -> [f64; 2] {
        let mut squares = [0.0; 2];
        for (meeting, &[below, above]) in meetings.iter().zip(own_margins) {
            let expected = self.expected_score(meeting);
            // How far the rating moves when the meeting's result moves by one Elo: from -1 to 1.
            let influence =
                meeting.information(expected) * self.difference(&self.covariance[index], meeting);
            let weight = influence.abs().min(1.0);
            let own = if influence > 0.0 {
                [below, above]
            } else {
                [above, below]
            };
            // The errors of many meetings add up to a normal one, but that of a single meeting can
            // be far from normal. So the more a meeting weighs, the more its own margin counts.
            let normal = meeting.normal_margin(expected);
            for (square, own) in squares.iter_mut().zip(own) {
                let margin = weight * own.unwrap_or(normal) + (1.0 - weight) * normal;
                *square += (weight * margin).powi(2);
            }
        }
        squares.map(f64::sqrt)
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter()
        .zip(right)
        .map(|(left, right)| left * right)
        .sum()
}

/// The inverse of a positive definite matrix, or `None` for any other. It is Gauss-Jordan
/// elimination in place, which needs no pivoting for such a matrix.
fn inverted(mut matrix: Matrix) -> Option<Matrix> {
    for column in 0..matrix.len() {
        // This leaves an empty row, which the elimination skips.
        let mut pivot_row = std::mem::take(&mut matrix[column]);
        let pivot = std::mem::replace(&mut pivot_row[column], 1.0);
        if pivot.is_nan() || pivot <= 0.0 {
            return None;
        }
        for entry in &mut pivot_row {
            *entry /= pivot;
        }
        for row in matrix.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[column]);
            for (entry, pivot_entry) in row.iter_mut().zip(&pivot_row) {
                *entry -= factor * pivot_entry;
            }
        }
        matrix[column] = pivot_row;
    }
    Some(matrix)
}
