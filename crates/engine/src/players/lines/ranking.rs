//! The turns of a multi-line analysis, each with the result of its best search so far.

use std::cmp::Reverse;

use crate::game::{Game, Mirrors};
use crate::players::{Analysis, Candidate, Insight, Limit, Proven};

#[derive(Clone)]
pub(super) struct Entry<T> {
    /// The position's analysis as if this were its only turn, from the turn's longest search.
    pub analysis: Analysis<T>,
    /// The limit of that search, once there has been one.
    pub limit: Option<Limit>,
    /// The simulations of all its searches.
    pub visits: u64,
    pub prior: Option<f32>,
}

impl<T> Entry<T> {
    /// Whether a search with this limit could add to what is known.
    pub fn would_gain_from(&self, limit: Limit) -> bool {
        let is_longer = |old: Limit| {
            limit.simulations > old.simulations || limit.time > old.time || limit.depth > old.depth
        };
        self.analysis.proven.is_none() && self.limit.is_none_or(is_longer)
    }

    /// Records one more search. If it was cut short, the earlier result may be the better one to
    /// keep.
    pub fn update(&mut self, found: Analysis<T>, is_complete: bool) {
        self.visits += found.simulations;
        let is_first = self.analysis.insight == Insight::Turn;
        if is_complete
            || is_first
            || found.proven.is_some()
            || found.simulations > self.analysis.simulations
        {
            self.analysis = found;
        }
    }

    fn proof_rank(&self) -> i64 {
        self.analysis.proven.map_or(0, Proven::rank)
    }
}

/// The best first.
#[derive(Clone)]
pub struct Ranking<T> {
    pub(super) entries: Vec<Entry<T>>,
    /// How many turns are shown with their lines.
    pub(super) finalists: usize,
}

impl<T: Copy + PartialEq> Ranking<T> {
    /// Sorts the first `contenders` turns by value, and then all turns by their proofs. So a lost
    /// turn drops behind even those that were eliminated.
    pub(super) fn sort(&mut self, contenders: usize) {
        let value = |entry: &Entry<T>| entry.analysis.known_value().unwrap_or(f32::NEG_INFINITY);
        self.entries[..contenders].sort_by(|left, right| value(right).total_cmp(&value(left)));
        self.entries
            .sort_by_key(|entry| Reverse(entry.proof_rank()));
    }

    /// Makes `turn`, or the mirror image that stands for it, the one to play.
    pub fn prefer<G: Game<Turn = T>>(&mut self, game: &G, mirrors: &Mirrors, turn: T) {
        self.entries
            .sort_by_key(|entry| !mirrors.are_equivalent(game, turn, entry.analysis.best));
    }

    /// The analysis of the whole position.
    pub fn summary(&self) -> Analysis<T> {
        let mut candidates = Vec::new();
        for (place, entry) in self.entries.iter().enumerate() {
            let analysis = &entry.analysis;
            let mut candidate = Candidate::new(analysis.best, entry.visits, analysis.known_value());
            candidate.prior = entry.prior;
            candidate.proven = analysis.proven;
            if place < self.finalists {
                candidate.variation = analysis.variation.clone();
            }
            candidates.push(candidate);
        }
        // The first turn's result is the position's only if no other turn could do better.
        let first = &self.entries[0];
        let is_win = first.proof_rank() > 0;
        let is_no_better = |entry: &Entry<T>| {
            (is_win || entry.analysis.proven.is_some()) && entry.proof_rank() <= first.proof_rank()
        };
        let is_proven = self.entries.iter().all(is_no_better);
        Analysis {
            proven: if is_proven {
                first.analysis.proven
            } else {
                None
            },
            simulations: self.entries.iter().map(|entry| entry.visits).sum(),
            candidates,
            ..first.analysis.clone()
        }
    }
}
