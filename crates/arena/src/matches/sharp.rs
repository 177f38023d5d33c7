//! Finds sharp openings: those from which the favoured side wins about half of the games.
//!
//! Most random openings are so lopsided, or so drawish, that both games of a pair end alike, and
//! say nothing about the players. From sharp ones, a match needs about half as many games.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use nutcracker_engine::game::{Game, History, symmetric_key};
use nutcracker_engine::players::{Analysis, Player};
use nutcracker_engine::{Error, Result, Stop};

use super::openings::Openings;
use crate::players::Entrant;

/// The favoured side's chance to win from a sharp opening.
pub const SHARP_CHANCES: RangeInclusive<f32> = 0.40..=0.62;
/// The most random openings that are judged for each one that is wanted: if it must be sharp, and
/// if the next best will do.
const TRIES_FOR_SHARP: usize = 200;
const TRIES_FOR_SHARPEST: usize = 8;
/// Once the openings of one length are used up, longer ones are drawn, up to so many more turns.
const MOST_EXTRA_TURNS: u32 = 8;
/// The openings that are judged between two counts of the sharp ones.
const BATCH: usize = 32;

/// An opening, with the chance that the favoured side wins from it.
pub struct Judged<G: Game> {
    pub opening: History<G>,
    pub chance: f32,
}

impl<G: Game> Judged<G> {
    pub fn is_sharp(&self) -> bool {
        SHARP_CHANCES.contains(&self.chance)
    }
}

/// A search for sharp openings among random ones. With a limit by simulations, its result follows
/// from the seed.
pub struct OpeningSearch<'a, G: Game> {
    pub game: &'a G,
    /// The player who estimates the chances.
    pub judge: &'a Entrant,
    /// The random turns of an opening.
    pub turns: u32,
    pub seed: u64,
    pub threads: usize,
    pub stop: &'a Stop,
}

impl<G: Game> OpeningSearch<'_, G> {
    /// So many sharp openings, or fewer if they are too rare or the search is stopped. `on_found`
    /// is called with their number so far.
    pub fn sharp(&self, count: usize, on_found: impl FnMut(usize)) -> Result<Vec<Judged<G>>> {
        let mut judged = self.judge_until(count, TRIES_FOR_SHARP, on_found)?;
        judged.retain(Judged::is_sharp);
        judged.truncate(count);
        Ok(judged)
    }

    /// Openings for so many pairs of games. Where sharp ones are too rare, as they are for an
    /// untrained network, it takes the next best.
    pub fn sharpest(&self, count: usize) -> Result<Vec<History<G>>> {
        let mut judged = self.judge_until(count, TRIES_FOR_SHARPEST, |_| {})?;
        let distance = |judged: &Judged<G>| {
            if judged.is_sharp() {
                0.0
            } else {
                (judged.chance - 0.5).abs()
            }
        };
        judged.sort_by(|left, right| distance(left).total_cmp(&distance(right)));
        judged.truncate(count);
        Ok(judged.into_iter().map(|judged| judged.opening).collect())
    }

    /// Judges random openings, none a mirror image of another, until `count` of them are sharp.
    fn judge_until(
        &self,
        count: usize,
        tries: usize,
        mut on_found: impl FnMut(usize),
    ) -> Result<Vec<Judged<G>>> {
        let lengths = self.turns..=self.turns + MOST_EXTRA_TURNS;
        let sources = Vec::from_iter(lengths.map(Openings::Random));
        let mut seen = HashSet::new();
        let mut candidates = sources
            .iter()
            .flat_map(|source| source.sequence(self.game, self.seed, false))
            .filter(|opening| seen.insert(symmetric_key(self.game, opening.position())))
            .take(tries * count);

        let mut judged = Vec::new();
        let mut found = 0;
        while found < count && !self.stop.is_requested() {
            let batch = Vec::from_iter(candidates.by_ref().take((count - found).max(BATCH)));
            if batch.is_empty() {
                break;
            }
            let results = self.judge_all(&batch)?;
            found += results.iter().filter(|judged| judged.is_sharp()).count();
            judged.extend(results);
            on_found(found.min(count));
        }
        Ok(judged)
    }

    fn judge_all(&self, openings: &[History<G>]) -> Result<Vec<Judged<G>>> {
        let new_player = || self.judge.new_player(self.game);
        let judge = |player: &mut Box<dyn Player<G>>, opening: &History<G>, stop: &Stop| {
            player.new_game(self.seed, stop)?;
            let analysis = player.think(opening, self.judge.limit, stop, &mut |_| {});
            // An answer that a stop has cut short says nothing.
            if stop.is_requested() {
                return Ok(None);
            }
            let chance = favoured_chance(&analysis?).ok_or_else(|| {
                Error::input(format!(
                    "{} does not estimate the chances of a win; use a model",
                    self.judge.name
                ))
            })?;
            let opening = opening.clone();
            Ok(Some(Judged { opening, chance }))
        };
        let judged =
            nutcracker_parallel::map_with(openings, self.threads, self.stop, new_player, judge)?;
        Ok(judged.into_iter().flatten().collect())
    }
}

fn favoured_chance<T: Copy>(analysis: &Analysis<T>) -> Option<f32> {
    let [win, _, loss] = analysis.known_chances()?;
    Some(win.max(loss))
}
