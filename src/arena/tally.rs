use std::collections::{BTreeMap, HashSet};

use super::{Estimate, Pairs, Played};
use crate::game::{Game, Side, mix};

/// The results of a match, from the first player's side.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub(crate) pairs: Pairs,
    /// Wins, draws and losses as White, and as Black.
    pub(crate) by_colour: [[u64; 3]; 2],
    pub(crate) by_ending: BTreeMap<&'static str, [u64; 3]>,
    pub(crate) forfeits: [u64; 2],
    pub(crate) simulations: [u64; 2],
    pub(crate) turns: u64,
    distinct: HashSet<u64>,
}

/// The first player's half points in a pair.
pub(super) fn half_points<G: Game>(pair: &[Played<G>; 2]) -> usize {
    (pair[0].ending.outcome.sign_for(Side::White) + pair[1].ending.outcome.sign_for(Side::Black) + 2) as usize
}

impl Tally {
    /// The first player is White in the first game.
    pub(super) fn add<G: Game>(&mut self, pair: &[Played<G>; 2]) {
        self.pairs.0[half_points(pair)] += 1;
        for (played, side) in pair.iter().zip([Side::White, Side::Black]) {
            let result = (1 - played.ending.outcome.sign_for(side)) as usize;
            self.by_colour[side as usize][result] += 1;
            self.by_ending.entry(played.ending.reason).or_default()[result] += 1;
            self.forfeits[usize::from(result == 0)] += u64::from(played.forfeit.is_some());
            self.simulations[0] += played.simulations[side as usize];
            self.simulations[1] += played.simulations[side.other() as usize];
            self.turns += played.history.turns().len() as u64;
            let keys = played.history.positions().iter().map(|position| played.history.game().key(position));
            self.distinct.insert(keys.fold(1, mix));
        }
    }

    /// The games played.
    pub fn games(&self) -> u64 {
        2 * self.pairs.count()
    }

    /// Wins, draws and losses.
    pub fn results(&self) -> [u64; 3] {
        [0, 1, 2].map(|result| self.by_colour[0][result] + self.by_colour[1][result])
    }

    /// The share of the points, from 0 to 1.
    pub fn score(&self) -> f64 {
        self.pairs.score()
    }

    /// How much stronger the first player is.
    pub fn elo(&self) -> Estimate {
        self.pairs.elo()
    }

    /// The games whose turns differ.
    pub fn distinct_games(&self) -> u64 {
        self.distinct.len() as u64
    }
}
