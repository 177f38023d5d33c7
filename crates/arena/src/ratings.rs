//! Maximum-likelihood ratings for many players at once.
//!
//! A rating's interval adds up the doubt of each meeting, by how much the rating rests on it. Where
//! it rests on one meeting alone, it is the interval of that match, except that the imaginary game
//! closes an open end.

use std::f64::consts::LN_10;

use serde::{Deserialize, Serialize};

use crate::statistics::{Estimate, Pairs, SCORES, Z95, elo_of};

/// Each meeting gets this much of a pair won and of a pair lost, one game in all. It keeps every
/// rating finite.
const PRIOR_PAIRS: f64 = 0.25;
const ELO_PER_LOGIT: f64 = 400.0 / LN_10;

/// The pairs that two players have played, from the first one's side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meeting {
    pub players: [usize; 2],
    pub pairs: Pairs,
}

impl Meeting {
    /// Over its pairs and the imaginary ones, the sum of this power of the score's distance from
    /// `expected`.
    fn moment(&self, expected: f64, power: i32) -> f64 {
        let mut counts = self.pairs.0.map(|count| count as f64);
        counts[0] += PRIOR_PAIRS;
        counts[4] += PRIOR_PAIRS;
        counts
            .iter()
            .zip(SCORES)
            .map(|(count, score)| count * (score - expected).powi(power))
            .sum()
    }

    /// How much it says of the difference of the logits: the curvature of its log-likelihood.
    fn information(&self, expected: f64) -> f64 {
        self.moment(expected, 0) * expected * (1.0 - expected)
    }

    /// How far its own interval reaches below and above its own fit, in Elo. `None` for an end that
    /// is open.
    fn margins(&self) -> [Option<f64>; 2] {
        let centre = elo_of(self.moment(0.0, 1) / self.moment(0.0, 0))
            .expect("the imaginary game keeps it finite");
        let Estimate { low, high, .. } = self.pairs.elo();
        [low.map(|low| centre - low), high.map(|high| high - centre)]
    }
}

/// The ratings of the players that games connect with the anchor.
struct Fit {
    /// Each player's place among the unknowns. The anchor has none.
    places: Vec<Option<usize>>,
    logits: Vec<f64>,
    /// Of the log-likelihood's curvature.
    inverse: Vec<Vec<f64>>,
}

/// Each player's Elo above the anchor's. One whom no games connect with the anchor gets none.
pub fn fit(players: usize, meetings: &[Meeting], anchor: usize) -> Vec<Estimate> {
    let meetings: Vec<Meeting> = meetings
        .iter()
        .copied()
        .filter(|meeting| meeting.pairs.count() > 0)
        .collect();
    let margins: Vec<[Option<f64>; 2]> = meetings.iter().map(Meeting::margins).collect();
    let fit = Fit::of(&meetings, &connected(players, &meetings, anchor), anchor);
    let estimate = |player: usize| {
        let Some(place) = fit.places[player] else {
            return if player == anchor {
                Estimate::around(0.0, 0.0)
            } else {
                Estimate::default()
            };
        };
        let elo = ELO_PER_LOGIT * fit.logits[place] + 0.0;
        let [below, above] = fit.margins(place, &meetings, &margins);
        Estimate {
            elo: Some(elo),
            low: Some(elo - below),
            high: Some(elo + above),
        }
    };
    (0..players).map(estimate).collect()
}

/// For each player, whether a chain of meetings leads to it from the anchor.
fn connected(players: usize, meetings: &[Meeting], anchor: usize) -> Vec<bool> {
    let mut is_connected = vec![false; players];
    is_connected[anchor] = true;
    while let Some(Meeting {
        players: [first, second],
        ..
    }) = meetings
        .iter()
        .find(|meeting| is_connected[meeting.players[0]] != is_connected[meeting.players[1]])
    {
        is_connected[*first] = true;
        is_connected[*second] = true;
    }
    is_connected
}

impl Fit {
    /// By Newton's method.
    fn of(meetings: &[Meeting], is_connected: &[bool], anchor: usize) -> Fit {
        let mut places = vec![None; is_connected.len()];
        let mut count = 0;
        for player in (0..places.len()).filter(|&player| is_connected[player] && player != anchor) {
            places[player] = Some(count);
            count += 1;
        }
        let mut fit = Fit {
            places,
            logits: vec![0.0; count],
            inverse: vec![vec![0.0; count]; count],
        };
        for _ in 0..200 {
            let mut slope = vec![0.0; count];
            let mut curvature = vec![vec![0.0; count]; count];
            for meeting in meetings {
                let expected = fit.expected_score(meeting);
                for (row, row_sign) in fit.ends(meeting) {
                    slope[row] += row_sign * meeting.moment(expected, 1);
                    for (column, column_sign) in fit.ends(meeting) {
                        curvature[row][column] +=
                            row_sign * column_sign * meeting.information(expected);
                    }
                }
            }
            let Some(inverse) = inverted(curvature) else {
                break;
            };
            let step: Vec<f64> = inverse.iter().map(|row| dot(row, &slope)).collect();
            let longest = step
                .iter()
                .fold(0.0, |longest, part| part.abs().max(longest));
            fit.logits
                .iter_mut()
                .zip(&step)
                .for_each(|(logit, part)| *logit += part / longest.max(1.0));
            fit.inverse = inverse;
            if longest < 1e-9 {
                break;
            }
        }
        fit
    }

    /// The unknowns that a meeting bears on, each with 1 for its first player and -1 for its
    /// second.
    fn ends(&self, meeting: &Meeting) -> impl Iterator<Item = (usize, f64)> {
        let seats = meeting.players.into_iter().zip([1.0, -1.0]);
        seats.filter_map(|(player, sign)| Some((self.places[player]?, sign)))
    }

    fn expected_score(&self, meeting: &Meeting) -> f64 {
        let lead: f64 = self
            .ends(meeting)
            .map(|(place, sign)| sign * self.logits[place])
            .sum();
        1.0 / (1.0 + (-lead).exp())
    }

    /// How far a rating's interval reaches below and above it, given each meeting's own margins.
    fn margins(
        &self,
        place: usize,
        meetings: &[Meeting],
        own_margins: &[[Option<f64>; 2]],
    ) -> [f64; 2] {
        let mut squares = [0.0; 2];
        for (meeting, &[below, above]) in meetings.iter().zip(own_margins) {
            let expected = self.expected_score(meeting);
            let information = meeting.information(expected);
            // The Elo that the rating gains for each that the meeting's result does: from -1 to 1.
            let influence = information
                * self
                    .ends(meeting)
                    .map(|(end, sign)| sign * self.inverse[place][end])
                    .sum::<f64>();
            // The sandwich form takes the pairs' own variance, so draws and paired openings narrow
            // it.
            let normal = ELO_PER_LOGIT * Z95 * meeting.moment(expected, 2).sqrt() / information;
            // Over many meetings the errors add up to a normal one. A single meeting's can be far
            // from that.
            let weight = influence.abs().min(1.0);
            let own = if influence > 0.0 {
                [below, above]
            } else {
                [above, below]
            };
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

/// Gauss-Jordan elimination in place, which needs no pivoting for a positive definite matrix. None
/// for any other.
fn inverted(mut matrix: Vec<Vec<f64>>) -> Option<Vec<Vec<f64>>> {
    for at in 0..matrix.len() {
        let mut pivot_row = std::mem::take(&mut matrix[at]);
        let pivot =
            Some(std::mem::replace(&mut pivot_row[at], 1.0)).filter(|&pivot| pivot > 0.0)?;
        pivot_row.iter_mut().for_each(|number| *number /= pivot);
        for row in matrix.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[at]);
            row.iter_mut()
                .zip(&pivot_row)
                .for_each(|(number, other)| *number -= factor * other);
        }
        matrix[at] = pivot_row;
    }
    Some(matrix)
}
