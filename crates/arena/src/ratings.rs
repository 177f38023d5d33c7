//! Maximum-likelihood ratings for many players at once.

use std::f64::consts::LN_10;

use serde::{Deserialize, Serialize};

use crate::statistics::{Estimate, Pairs, SCORES, Z95};

/// Each meeting gets this much of a pair won and of a pair lost, one game in all. It keeps every rating finite.
const PRIOR_PAIRS: f64 = 0.25;
const ELO_PER_LOGIT: f64 = 400.0 / LN_10;

/// The pairs that two players have played, from the first one's side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meeting {
    pub players: [usize; 2],
    pub pairs: Pairs,
}

/// Each player's Elo above the anchor's. One whom no games connect with the anchor gets none.
pub fn fit(players: usize, meetings: &[Meeting], anchor: usize) -> Vec<Estimate> {
    let meetings: Vec<&Meeting> = meetings.iter().filter(|meeting| meeting.pairs.count() > 0).collect();
    let mut connected = vec![anchor];
    while let Some(&player) = meetings
        .iter()
        .filter(|meeting| meeting.players.iter().any(|player| connected.contains(player)))
        .flat_map(|meeting| &meeting.players)
        .find(|player| !connected.contains(player))
    {
        connected.push(player);
    }
    let free = &connected[1..];
    let mut logits = vec![0.0; free.len()];
    let mut variances = vec![0.0; free.len()];
    for _ in 0..200 {
        let mut slope = vec![0.0; free.len()];
        let mut curvature = vec![vec![0.0; free.len()]; free.len()];
        let mut spread = curvature.clone();
        for meeting in &meetings {
            let ends = meeting.players.iter().zip([1.0, -1.0]);
            let ends: Vec<(usize, f64)> =
                ends.filter_map(|(player, sign)| Some((free.iter().position(|own| own == player)?, sign))).collect();
            let expected = 1.0 / (1.0 + (-ends.iter().map(|&(at, sign)| sign * logits[at]).sum::<f64>()).exp());
            let counts = [0, 1, 2, 3, 4]
                .map(|result| meeting.pairs.0[result] as f64 + if result % 4 == 0 { PRIOR_PAIRS } else { 0.0 });
            let surprise = |power: i32| {
                counts.iter().zip(SCORES).map(|(count, score)| count * (score - expected).powi(power)).sum::<f64>()
            };
            for &(row, row_sign) in &ends {
                slope[row] += row_sign * surprise(1);
                for &(column, column_sign) in &ends {
                    curvature[row][column] += row_sign * column_sign * surprise(0) * expected * (1.0 - expected);
                    spread[row][column] += row_sign * column_sign * surprise(2);
                }
            }
        }
        let Some(inverse) = inverted(curvature) else { break };
        // The sandwich form takes the pairs' own variance, so draws and paired openings narrow the intervals.
        variances = inverse.iter().map(|row| dot(row, &times(&spread, row))).collect();
        let step = times(&inverse, &slope);
        let longest = step.iter().fold(0.0, |longest, part| part.abs().max(longest));
        logits.iter_mut().zip(&step).for_each(|(logit, part)| *logit += part / longest.max(1.0));
        if longest < 1e-9 {
            break;
        }
    }
    let estimate = |player: usize| match free.iter().position(|&own| own == player) {
        Some(at) => Estimate::around(ELO_PER_LOGIT * logits[at], ELO_PER_LOGIT * Z95 * variances[at].sqrt()),
        None if player == anchor => Estimate::around(0.0, 0.0),
        None => Estimate::default(),
    };
    (0..players).map(estimate).collect()
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn times(matrix: &[Vec<f64>], vector: &[f64]) -> Vec<f64> {
    matrix.iter().map(|row| dot(row, vector)).collect()
}

/// Gauss-Jordan elimination in place, which needs no pivoting for a positive definite matrix. None for any other.
fn inverted(mut matrix: Vec<Vec<f64>>) -> Option<Vec<Vec<f64>>> {
    for at in 0..matrix.len() {
        let mut pivot_row = std::mem::take(&mut matrix[at]);
        let pivot = Some(std::mem::replace(&mut pivot_row[at], 1.0)).filter(|&pivot| pivot > 0.0)?;
        pivot_row.iter_mut().for_each(|number| *number /= pivot);
        for row in matrix.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[at]);
            row.iter_mut().zip(&pivot_row).for_each(|(number, other)| *number -= factor * other);
        }
        matrix[at] = pivot_row;
    }
    Some(matrix)
}
