//! Analysis of chosen turns, and of several best ones.
//!
//! One search spends next to nothing on a second best turn. So each turn gets a search of its own,
//! which any player can do. `schedule` shares the limit among those searches, `race` makes them,
//! and `ranking` keeps what they find.

mod race;
mod ranking;
mod schedule;

pub(super) use race::race;

use super::{Analysis, Forfeit, Limit, Listener, Player};
use crate::game::{Game, History};
use crate::{Result, Stop};

/// What an analysis is asked for, beyond the best turn.
#[derive(Clone, Debug)]
pub struct Lines<T> {
    /// The turns to search, or none for all.
    pub(super) only: Vec<T>,
    /// How many of them are searched to the end, or else each of `only`.
    pub count: Option<usize>,
}

impl<T: Copy + PartialEq> Lines<T> {
    /// Of legal turns, which may be named twice.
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

    /// As [`Player::think`]. The value and the proof are those of the best turn that was searched.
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
        if self.count.is_none() {
            return player.think(history, limit, stop, listener);
        }
        let analysis = player.think(history, limit, stop, &mut |found| {
            listener(&as_one_line(found.clone()))
        })?;
        Ok(as_one_line(analysis))
    }

    /// The turns that may be played.
    pub(super) fn turns<G: Game<Turn = T>>(&self, history: &History<G>) -> Vec<T> {
        if self.only.is_empty() {
            history.legal_turns()
        } else {
            self.only.clone()
        }
    }

    /// How many turns are searched to the end.
    pub(super) fn finalists<G: Game<Turn = T>>(&self, history: &History<G>) -> usize {
        self.turns(history)
            .len()
            .min(self.count.unwrap_or(usize::MAX))
    }
}

/// The analysis of one search, in which the best turn has its line as it would among several.
fn as_one_line<T: Copy>(mut analysis: Analysis<T>) -> Analysis<T> {
    analysis.candidates[0].variation = analysis.variation.clone();
    analysis
}
