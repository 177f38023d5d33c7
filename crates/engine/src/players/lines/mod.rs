//! Analysis of several best turns (multi-PV), or of chosen turns only.
//!
//! One search spends almost nothing on the second-best turn. So each turn gets a search of its own,
//! which works with any player. `schedule` divides the limit among those searches, `race` runs
//! them, and `ranking` keeps their results. The turns that are searched to the end and shown with
//! their lines are called the finalists.

mod race;
mod ranking;
mod schedule;

pub(super) use race::race;

use super::{Analysis, Forfeit, Limit, Listener, Player};
use crate::game::{Game, History, Mirrors};
use crate::{Result, Stop};

/// Which turns an analysis is to search, beyond the best one.
#[derive(Clone, Debug)]
pub struct Lines<T> {
    /// The turns to search. If it is empty, all legal turns are.
    pub(super) only: Vec<T>,
    /// The number of finalists. By default, every turn of `only` is one.
    pub count: Option<usize>,
}

impl<T: Copy + PartialEq> Lines<T> {
    /// `only` must have legal turns. Duplicates are dropped.
    pub fn new(only: &[T], count: Option<usize>) -> Lines<T> {
        let mut turns = Vec::new();
        for turn in only {
            if !turns.contains(turn) {
                turns.push(*turn);
            }
        }
        Lines { only: turns, count }
    }

    /// From a written list of turns.
    pub fn parse<G: Game<Turn = T>>(
        history: &History<G>,
        only: &str,
        count: Option<usize>,
    ) -> Result<Lines<T>> {
        let mut turns = Vec::new();
        for word in history.game().split_turns(only) {
            turns.push(history.parse_turn(&word)?);
        }
        Ok(Lines::new(&turns, count))
    }

    /// As [`Player::think`], with one candidate for each set of mirror images. The value and the
    /// proof are those of the best turn that was searched.
    pub fn think<G: Game<Turn = T>>(
        &self,
        player: &mut dyn Player<G>,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
        listener: Listener<G>,
    ) -> Result<Analysis<T>, Forfeit> {
        if !self.only.is_empty() || self.count.is_some_and(|count| count > 1) {
            return player.think_about_lines(history, self, limit, stop, listener);
        }
        let mirrors = Mirrors::if_merged(history, limit.simulations != Some(0));
        let as_shown = |analysis: Analysis<T>| {
            let mut shown = analysis.without_images(history.game(), &mirrors);
            // A single search then looks like an analysis of one line.
            if self.count.is_some() {
                shown.candidates[0].variation = shown.variation.clone();
            }
            shown
        };
        let analysis = player.think(history, limit, stop, &mut |found| {
            listener(&as_shown(found.clone()))
        })?;
        Ok(as_shown(analysis))
    }

    /// The turns that may be played, without mirror images.
    pub(super) fn turns<G: Game<Turn = T>>(&self, history: &History<G>) -> Vec<T> {
        let turns = if self.only.is_empty() {
            history.legal_turns()
        } else {
            self.only.clone()
        };
        Mirrors::of(history).distinct(history.game(), turns)
    }

    /// How many turns are searched to the end.
    pub(super) fn finalists<G: Game<Turn = T>>(&self, history: &History<G>) -> usize {
        self.turns(history)
            .len()
            .min(self.count.unwrap_or(usize::MAX))
    }
}
