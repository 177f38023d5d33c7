//! The turns of a race, each with the best that is known of it.

use std::cmp::Reverse;

use crate::players::{Analysis, Candidate, Insight, Limit, Proven};

#[derive(Clone)]
pub(super) struct Entry<T> {
    /// Of the position as if this were its only turn, from the turn's longest search.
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

    /// Takes the result of one more search. One that was cut short may say less than the last.
    pub fn update(&mut self, found: Analysis<T>, is_whole: bool) {
        self.visits += found.simulations;
        let is_first = self.analysis.insight == Insight::Turn;
        if is_whole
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
    /// Orders the first `field` turns by value. A proof counts wherever it stands, so a lost turn
    /// makes way for any other.
    pub(super) fn sort(&mut self, field: usize) {
        let value = |entry: &Entry<T>| entry.analysis.known_value().unwrap_or(f32::NEG_INFINITY);
        self.entries[..field].sort_by(|left, right| value(right).total_cmp(&value(left)));
        self.entries
            .sort_by_key(|entry| Reverse(entry.proof_rank()));
    }

    /// Makes `turn` the one to play.
    pub fn prefer(&mut self, turn: T) {
        self.entries
            .sort_by_key(|entry| entry.analysis.best != turn);
    }

    pub fn summary(&self) -> Analysis<T> {
        let mut candidates = Vec::new();
        for (
            place,
            Entry {
                analysis,
                visits,
                prior,
                ..
            },
        ) in self.entries.iter().enumerate()
        {
            candidates.push(Candidate {
                prior: *prior,
                proven: analysis.proven,
                variation: if place < self.finalists {
                    analysis.variation.clone()
                } else {
                    Vec::new()
                },
                ..Candidate::new(analysis.best, *visits, analysis.known_value())
            });
        }
        // The first turn's result is the position's only if no other turn could do better.
        let first = &self.entries[0];
        let is_win = first.proof_rank() > 0;
        let is_no_better = |entry: &Entry<T>| {
            (is_win || entry.analysis.proven.is_some()) && entry.proof_rank() <= first.proof_rank()
        };
        Analysis {
            proven: first
                .analysis
                .proven
                .filter(|_| self.entries.iter().all(is_no_better)),
            simulations: self.entries.iter().map(|entry| entry.visits).sum(),
            candidates,
            ..first.analysis.clone()
        }
    }
}
