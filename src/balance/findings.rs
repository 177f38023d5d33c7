//! What is counted in the games of any rules.

use std::collections::BTreeMap;

use nutcracker_arena::statistics::score_of;
use nutcracker_arena::{Pairs, Played};
use nutcracker_engine::game::{Game, Outcome, Side};
use serde::Serialize;

/// The captures that put a side in arrears.
const DEFICIT: u32 = 3;

/// All shares are of the distinct games.
#[derive(Debug, Serialize)]
pub struct Findings {
    pub games: usize,
    pub distinct_games: usize,
    pub white_score: f64,
    pub white_low: f64,
    pub white_high: f64,
    pub white_share: f64,
    pub draw_share: f64,
    pub black_share: f64,
    /// The share of the games that each cause draws, and that each decides.
    pub draws_by: BTreeMap<&'static str, f64>,
    pub wins_by: BTreeMap<&'static str, f64>,
    pub median_turns: usize,
    /// A tenth of the games are shorter, and a tenth longer.
    pub short_turns: usize,
    pub long_turns: usize,
    /// The score of the side that is first to lose three pieces.
    pub comeback_score: Option<f64>,
}

pub fn mean(cases: impl IntoIterator<Item = f64>) -> Option<f64> {
    let cases: Vec<f64> = cases.into_iter().collect();
    (!cases.is_empty()).then(|| cases.iter().sum::<f64>() / cases.len() as f64)
}

/// The mean of results that are each one of five even steps from 0 to 1, and its 95% interval.
pub fn interval(results: Pairs) -> [f64; 3] {
    let elo = results.elo();
    [
        results.score(),
        elo.low.map_or(0.0, score_of),
        elo.high.map_or(1.0, score_of),
    ]
}

fn comeback<G: Game>(played: &Played<G>) -> Option<f64> {
    let game = played.history.game();
    let mut lost = [0; 2];
    let mut victims = played
        .history
        .steps()
        .filter(|step| game.is_capture(step.1))
        .map(|step| game.mover(step.0).other());
    let behind = victims.find(|&side| {
        lost[side as usize] += 1;
        lost[side as usize] == DEFICIT
    })?;
    Some(played.ending.outcome.score_for(behind))
}

impl Findings {
    /// Of `games` games, of which these are the distinct ones. There is at least one.
    pub fn of<G: Game>(games: usize, distinct: &[Played<G>]) -> Findings {
        let share = |holds: &dyn Fn(&Played<G>) -> bool| {
            distinct.iter().filter(|played| holds(played)).count() as f64 / distinct.len() as f64
        };
        let mut results = Pairs::default();
        let mut draws_by = BTreeMap::new();
        let mut wins_by = BTreeMap::new();
        for played in distinct {
            results.0[(4.0 * played.ending.outcome.score_for(Side::White)) as usize] += 1;
            // One reason may end both draws and wins, as a count of discs does.
            let cause =
                |played: &Played<G>| (played.ending.outcome == Outcome::Draw, played.ending.reason);
            let causes = if played.ending.outcome == Outcome::Draw {
                &mut draws_by
            } else {
                &mut wins_by
            };
            causes
                .entry(played.ending.reason)
                .or_insert_with(|| share(&|other| cause(other) == cause(played)));
        }
        let [white_score, white_low, white_high] = interval(results);
        let mut lengths: Vec<usize> = distinct
            .iter()
            .map(|played| played.history.turns().len())
            .collect();
        lengths.sort_unstable();
        Findings {
            games,
            distinct_games: distinct.len(),
            white_score,
            white_low,
            white_high,
            white_share: share(&|played| played.ending.outcome == Outcome::WhiteWins),
            draw_share: share(&|played| played.ending.outcome == Outcome::Draw),
            black_share: share(&|played| played.ending.outcome == Outcome::BlackWins),
            draws_by,
            wins_by,
            median_turns: lengths[lengths.len() / 2],
            short_turns: lengths[lengths.len() / 10],
            long_turns: lengths[lengths.len() * 9 / 10],
            comeback_score: mean(distinct.iter().filter_map(comeback)),
        }
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_arena::matches::referee::Termination;
    use nutcracker_engine::game::{Ending, History};
    use nutcracker_games::ConnectFour;

    use super::*;

    #[test]
    fn a_reason_that_ends_both_draws_and_wins_is_counted_for_each_alone() {
        let played = |outcome| Played {
            history: History::new(&ConnectFour),
            opening_turns: 0,
            ending: Ending {
                outcome,
                reason: "count",
            },
            termination: Termination::Normal,
            simulations: [0; 2],
            thinking: Default::default(),
        };
        let games = [
            Outcome::Draw,
            Outcome::WhiteWins,
            Outcome::BlackWins,
            Outcome::WhiteWins,
        ]
        .map(played);
        let findings = Findings::of(4, &games);
        assert_eq!(
            (findings.draws_by["count"], findings.wins_by["count"]),
            (0.25, 0.75)
        );
    }
}
