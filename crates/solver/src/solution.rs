//! A solved game: the result of any position, and the best way to it.

use std::cmp::Reverse;
use std::path::Path;

use nutcracker_engine::Result;
use nutcracker_engine::game::{Game, History, Side};
use nutcracker_engine::players::{Analysis, Candidate, Insight};
use nutcracker_store::files;
use nutcracker_store::program::BUILD_HASH;
use nutcracker_store::sealed::Format;
use serde::{Deserialize, Serialize};

use super::explore::{self, Numbers};
use super::positions::{Positions, QuietRule};
use super::prover::Prover;
use super::retrograde::Distance;

const FORMAT: Format<{ usize::MAX / 2 }> = Format {
    tag: *b"NUTSOLVE",
    version: 1,
    name: "solution",
};
/// Reading a solution takes up to so many bytes of memory for each byte of its file.
const BYTES_PER_FILE_BYTE: u64 = 7;
/// Without a rule of repetition, a drawn line could go on for thousands of turns.
const LONGEST_DRAW: usize = 256;

/// The table of results, and the answers that follow from it.
#[derive(Serialize, Deserialize)]
pub struct Solution {
    /// The build of the program that has solved the game.
    pub(super) engine: String,
    pub(super) quiet_rule: QuietRule,
    /// The positions by their keys. Each shard is sorted, for a binary search.
    shards: Vec<Vec<(u64, Distance)>>,
}

/// A win as the table has it, which knows nothing of repetition.
pub(super) struct Win {
    pub winner: Side,
    /// With best play, if there were no limit on quiet turns.
    pub turns: u32,
    /// Whether some win, perhaps a longer one, is in time for the quiet limit.
    pub beats_quiet_limit: bool,
    /// Whether the shortest win is certainly in time for it.
    pub ends_within_quiet_limit: bool,
}

impl Solution {
    pub(super) fn new(
        quiet_rule: QuietRule,
        numbers: Vec<Numbers>,
        distances: &[Distance],
    ) -> Solution {
        let sorted = |numbers: Numbers| {
            let mut shard = Vec::from_iter(
                numbers
                    .into_iter()
                    .map(|(key, number)| (key, distances[number as usize])),
            );
            shard.sort_unstable_by_key(|&(key, _)| key);
            shard
        };
        Solution {
            engine: BUILD_HASH.clone(),
            quiet_rule,
            shards: numbers.into_iter().map(sorted).collect(),
        }
    }

    /// Fails if it would take more than `bytes`.
    pub(super) fn read(path: &Path, bytes: u64) -> Result<Solution> {
        FORMAT
            .open(&files::read(path, bytes / BYTES_PER_FILE_BYTE)?)
            .map_err(|error| error.at(path.display()))
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        FORMAT.write(path, self)
    }

    /// The number of unfinished positions. Mirror images count as one.
    pub fn positions(&self) -> usize {
        self.shards.iter().map(Vec::len).sum()
    }

    /// Whether it knows the result of this position.
    pub fn holds<G: Game>(&self, game: &G, position: &G::Position) -> bool {
        game.ending(position).is_some() || self.distance(game, position).is_some()
    }

    fn distance<G: Game>(&self, game: &G, position: &G::Position) -> Option<Distance> {
        let positions = Positions {
            game,
            quiet_rule: self.quiet_rule,
        };
        let key = positions.key(&positions.canonical(position));
        let shard = self.shards.get(explore::shard(key))?;
        let index = shard.binary_search_by_key(&key, |&(key, _)| key).ok()?;
        let (_, distance) = shard[index];
        Some(distance)
    }

    /// The win in an unfinished position. `None` for a draw, and for a position that is not held.
    pub(super) fn win<G: Game>(&self, game: &G, position: &G::Position) -> Option<Win> {
        let Distance { to_end, to_reset } = self.distance(game, position)?;
        if to_reset == 0 {
            return None;
        }
        let quiet_turns_left = match self.quiet_rule {
            QuietRule::Limit(limit) => limit.saturating_sub(game.quiet_turns(position)),
            QuietRule::NoEffect | QuietRule::Unknown => u32::MAX,
        };
        let mover = game.mover(position);
        let turns = u32::from(to_end.unsigned_abs());
        Some(Win {
            winner: if to_reset > 0 { mover } else { mover.other() },
            turns,
            beats_quiet_limit: u32::from(to_reset.unsigned_abs()) <= quiet_turns_left,
            ends_within_quiet_limit: turns <= quiet_turns_left,
        })
    }

    /// For each legal turn, in a game whose position it holds: 1, 0 or -1 for the player to move.
    pub fn outcomes<G: Game>(&self, history: &History<G>) -> Vec<(G::Turn, i32)> {
        let mut prover = Prover::new(self, history);
        let root = Prover::root(history);
        history
            .legal_turns()
            .into_iter()
            .map(|turn| (turn, prover.outcome(&root, turn)))
            .collect()
    }

    /// The result of each turn and the line of best play, in an unfinished game whose position it
    /// holds.
    pub fn analysis<G: Game>(&self, history: &History<G>) -> Analysis<G::Turn> {
        self.analysis_among(history, &history.legal_turns(), true)
    }

    /// Equally good turns keep their order. Unless `with_line`, the line has only its first turn.
    pub(super) fn analysis_among<G: Game>(
        &self,
        history: &History<G>,
        turns: &[G::Turn],
        with_line: bool,
    ) -> Analysis<G::Turn> {
        let mut prover = Prover::new(self, history);
        let root = Prover::root(history);
        let mut results = Vec::new();
        for &turn in turns {
            results.push((turn, prover.result(&root, turn)));
        }
        results.sort_by_key(|(_, result)| Reverse(result.rank()));

        let (best, proven) = results[0];
        let variation = match proven.turns() {
            _ if !with_line => vec![best],
            Some(turns) => prover.line(&root, best, turns),
            None => self.drawn_line(history, best),
        };
        let candidates = results.iter().map(|&(turn, result)| Candidate {
            proven: Some(result),
            ..Candidate::new(turn, 0, Some(result.value().score))
        });
        Analysis {
            proven: Some(proven),
            depth: variation.len() as u32,
            variation,
            candidates: candidates.collect(),
            ..Analysis::new(best, proven.value(), Insight::Chances)
        }
    }

    /// A line without a mistake that begins with a drawing turn. It repeats positions where it can,
    /// so as to end soon.
    fn drawn_line<G: Game>(&self, history: &History<G>, first: G::Turn) -> Vec<G::Turn> {
        let game = history.game();
        let mut line = history.clone();
        line.play(first);
        while line.ending().is_none() && line.turns().len() - history.turns().len() < LONGEST_DRAW {
            let keys: Vec<u64> = line
                .repeatable()
                .iter()
                .map(|position| game.key(position))
                .collect();
            let occurrences = |turn: G::Turn| {
                let next = game.key(&game.play(line.position(), turn));
                keys.iter().filter(|&&key| key == next).count()
            };
            let mut turns = line.legal_turns();
            turns.sort_by_cached_key(|&turn| Reverse(occurrences(turn)));
            let mut prover = Prover::new(self, &line);
            let root = Prover::root(&line);
            let turn = turns
                .into_iter()
                .find(|&turn| prover.outcome(&root, turn) == 0);
            line.play(turn.expect("a drawn position has a turn that draws"));
        }
        line.turns()[history.turns().len()..].to_vec()
    }
}
