//! A solved game: the result of any position, and the best way to it.

use std::path::Path;

use nutcracker_engine::Result;
use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Analysis, Candidate, Insight, Proven};
use nutcracker_store::files;
use nutcracker_store::sealed::Format;
use serde::{Deserialize, Serialize};

use super::explore::{self, Numbers};
use super::positions::{Clock, Positions};
use super::retrograde::Distance;
use crate::ENGINE;

const FORMAT: Format<{ usize::MAX / 2 }> = Format { tag: *b"NUTSOLVE", version: 1, name: "solution" };
/// Reading takes up to so many times the file's size.
const BYTES_PER_FILE_BYTE: u64 = 7;
/// A drawn line is shown for so many turns.
const DRAWN_TURNS: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Solution {
    pub(super) engine: String,
    clock: Clock,
    /// Each in the order of its keys.
    shards: Vec<Vec<(u64, Distance)>>,
}

/// What a turn leads to. A better turn is greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    sign: i32,
    /// The winner's haste, or the loser's delay: first towards a reset where the quiet limit is near, then to the end.
    pace: [i32; 2],
}

impl Solution {
    pub(super) fn new(clock: Clock, numbers: Vec<Numbers>, distances: &[Distance]) -> Solution {
        let sorted = |numbers: Numbers| {
            let mut shard = Vec::from_iter(numbers.into_iter().map(|(key, number)| (key, distances[number as usize])));
            shard.sort_unstable_by_key(|entry| entry.0);
            shard
        };
        Solution { engine: ENGINE.clone(), clock, shards: numbers.into_iter().map(sorted).collect() }
    }

    /// Fails if it would take more than `bytes`.
    pub(super) fn read(path: &Path, bytes: u64) -> Result<Solution> {
        FORMAT.open(&files::read(path, bytes / BYTES_PER_FILE_BYTE)?).map_err(|error| error.at(path.display()))
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        files::write(path, &FORMAT.seal(self)?)
    }

    /// The unfinished ones, with mirror images as one.
    pub fn positions(&self) -> usize {
        self.shards.iter().map(Vec::len).sum()
    }

    pub fn holds<G: Game>(&self, game: &G, position: &G::Position) -> bool {
        game.ending(position).is_some() || self.distance(game, position).is_some()
    }

    fn distance<G: Game>(&self, game: &G, position: &G::Position) -> Option<Distance> {
        let positions = Positions { game, clock: self.clock };
        let key = positions.key(&positions.plain(position));
        let shard = self.shards.get(explore::shard(key))?;
        shard.binary_search_by_key(&key, |entry| entry.0).ok().map(|place| shard[place].1)
    }

    /// Of the turn that has just been played.
    fn merit<G: Game>(&self, history: &History<G>) -> Merit {
        if let Some(ending) = history.ending() {
            return Merit { sign: -ending.outcome.sign_for(history.mover()), pace: [0; 2] };
        }
        let game = history.game();
        let Distance { to_end, to_reset } =
            self.distance(game, history.position()).expect("a solution holds whatever follows from its positions");
        let [to_end, to_reset] = [to_end, to_reset].map(i32::from);
        let quiet = game.quiet_turns(history.position());
        let left = if let Clock::Limit(limit) = self.clock { limit.saturating_sub(quiet) } else { u32::MAX };
        if to_reset == 0 || to_reset.unsigned_abs() > left {
            return Merit { sign: 0, pace: [0; 2] };
        }
        // A way that ends within the limit is the shortest. Any other must make sure of the next reset, and never goes round.
        let detour = match to_end.unsigned_abs() <= left {
            true => 0,
            false if quiet == 0 => to_reset.signum(),
            false => to_reset + to_reset.signum(),
        };
        Merit { sign: -to_reset.signum(), pace: [detour, to_end] }
    }

    fn merits<G: Game>(&self, history: &mut History<G>) -> Vec<(G::Turn, Merit)> {
        let turns = history.legal_turns();
        let merit = |turn| {
            history.play(turn);
            let merit = self.merit(history);
            history.undo();
            (turn, merit)
        };
        turns.into_iter().map(merit).collect()
    }

    /// For each legal turn, in a position that it holds: 1, 0 or -1 for the player to move.
    pub fn outcomes<G: Game>(&self, history: &History<G>) -> Vec<(G::Turn, i32)> {
        self.merits(&mut history.clone()).into_iter().map(|(turn, merit)| (turn, merit.sign)).collect()
    }

    /// The legal turns, the best first. Equal ones keep the order that `shuffle` gives them.
    pub fn ranking<G: Game>(&self, history: &History<G>, shuffle: impl FnOnce(&mut [usize])) -> Vec<G::Turn> {
        let merits = self.merits(&mut history.clone());
        let mut order = Vec::from_iter(0..merits.len());
        shuffle(&mut order);
        order.sort_by_key(|&index| std::cmp::Reverse(merits[index].1));
        order.into_iter().map(|index| merits[index].0).collect()
    }

    /// A turn's result, and the line of best play that begins with it.
    fn line<G: Game>(&self, history: &History<G>, turn: G::Turn, is_wanted: bool) -> (Proven, Vec<G::Turn>) {
        let mut line = history.clone();
        line.play(turn);
        let Merit { sign, pace: [detour, to_end] } = self.merit(&line);
        // The table's own distance needs no playing out.
        let most_turns =
            if sign != 0 && (is_wanted || detour != 0) { usize::MAX } else { usize::from(is_wanted) * DRAWN_TURNS };
        let first = history.turns().len();
        while line.turns().len() - first < most_turns
            && let Some(&(best, _)) = self.merits(&mut line).iter().max_by_key(|entry| entry.1)
        {
            line.play(best);
        }
        let turns = line.turns()[first..].to_vec();
        (Proven::new(sign, if detour == 0 { to_end.unsigned_abs() + 1 } else { turns.len() as u32 }), turns)
    }

    /// With the turns in the order of a [`Solution::ranking`], of a game that is not over.
    pub fn analysis<G: Game>(&self, history: &History<G>, ranking: &[G::Turn]) -> Analysis<G::Turn> {
        let candidate = |&turn: &G::Turn| {
            let (proven, _) = self.line(history, turn, false);
            Candidate { proven: Some(proven), ..Candidate::new(turn, 0, Some(proven.value().score)) }
        };
        let (proven, variation) = self.line(history, ranking[0], true);
        Analysis {
            proven: Some(proven),
            depth: variation.len() as u32,
            variation,
            candidates: ranking.iter().map(candidate).collect(),
            ..Analysis::new(ranking[0], proven.value(), Insight::Chances)
        }
    }
}
