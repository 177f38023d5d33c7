use std::collections::{BTreeMap, HashSet};

use nutcracker_engine::game::{Game, Side, mix};

use crate::matches::referee::{Played, Termination, Thinking};
use crate::statistics::{Estimate, Pairs};

/// The results of a match, from the first player's side.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Each distinct pair once. A copy of one is no new evidence.
    pub pairs: Pairs,
    /// With the copies.
    pub played: Pairs,
    pub copies_in_a_row: u64,
    /// Whether the match ended because it could only repeat itself.
    pub is_exhausted: bool,
    seen_pairs: HashSet<u64>,
    /// Wins, draws and losses as White, and as Black.
    pub by_colour: [[u64; 3]; 2],
    pub by_ending: BTreeMap<&'static str, [u64; 3]>,
    pub forfeits: [u64; 2],
    adjudicated: u64,
    pub simulations: [u64; 2],
    pub thinking: [Thinking; 2],
    pub turns: u64,
    distinct: HashSet<u64>,
}

/// What the statistics need of a pair of games.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PairResult {
    /// The first player's, from 0 to 4.
    pub half_points: u8,
    /// The same for copies, whichever way their openings led to the position.
    pub hash: u64,
}

impl PairResult {
    pub fn of<G: Game>(pair: &[Played<G>; 2]) -> PairResult {
        let signs = pair[0].ending.outcome.sign_for(Side::White)
            + pair[1].ending.outcome.sign_for(Side::Black);
        let hash = pair
            .iter()
            .map(|played| played.hash_from(played.opening_turns))
            .fold(signs as u64, mix);
        PairResult {
            half_points: (signs + 2) as u8,
            hash,
        }
    }
}

impl Tally {
    pub(crate) fn count(&mut self, result: PairResult) {
        let is_new = self.seen_pairs.insert(result.hash);
        self.played.0[usize::from(result.half_points)] += 1;
        self.pairs.0[usize::from(result.half_points)] += u64::from(is_new);
        self.copies_in_a_row = if is_new { 0 } else { self.copies_in_a_row + 1 };
    }

    /// The first player is White in the first game.
    pub(super) fn add<G: Game>(&mut self, pair: &[Played<G>; 2]) {
        self.count(PairResult::of(pair));
        for (played, side) in pair.iter().zip([Side::White, Side::Black]) {
            let result = (1 - played.ending.outcome.sign_for(side)) as usize;
            self.by_colour[side as usize][result] += 1;
            self.by_ending.entry(played.ending.reason).or_default()[result] += 1;
            match played.termination {
                Termination::Normal => {}
                Termination::Adjudication => self.adjudicated += 1,
                Termination::Forfeit(_) => self.forfeits[usize::from(result == 0)] += 1,
            }
            for (player, side) in [side, side.other()].into_iter().enumerate() {
                self.simulations[player] += played.simulations[side as usize];
                self.thinking[player].add(played.thinking[side as usize]);
            }
            self.turns += played.history.turns().len() as u64;
            self.distinct.insert(played.hash_from(0));
        }
    }

    /// The games played.
    pub fn games(&self) -> u64 {
        2 * self.played.count()
    }

    /// Wins, draws and losses.
    pub fn results(&self) -> [u64; 3] {
        [0, 1, 2].map(|result| self.by_colour[0][result] + self.by_colour[1][result])
    }

    /// The share of the points, from 0 to 1.
    pub fn score(&self) -> f64 {
        self.played.score()
    }

    /// How much stronger the first player is. Copies of a pair of games count once.
    pub fn elo(&self) -> Estimate {
        self.pairs.elo()
    }

    /// The games that ended by the players' agreement.
    pub fn adjudicated(&self) -> u64 {
        self.adjudicated
    }

    /// The games whose turns differ.
    pub fn distinct_games(&self) -> u64 {
        self.distinct.len() as u64
    }
}
