//! Analysis of chosen turns, and of several best ones.
//!
//! One search spends next to nothing on a second best turn. So each turn gets a search of its own, which any player can
//! do. Sequential halving picks the turns with half of the limit, and those that are left share the other half equally.

use std::time::Duration;

use super::{Analysis, Candidate, Forfeit, Insight, Limit, Listener, Player, Proven};
use crate::game::{Game, History};
use crate::{Result, Stop};

/// A search without a limit begins with so many simulations, and doubles them.
const FIRST_SIMULATIONS: u64 = 4096;

/// What an analysis is asked for, beyond the best turn.
#[derive(Clone, Debug)]
pub struct Lines<T> {
    /// The turns to search, or none for all.
    only: Vec<T>,
    /// How many of them are searched to the end, or else each of `only`.
    pub count: Option<usize>,
}

impl<T: Copy + PartialEq> Lines<T> {
    /// From a written list of turns.
    pub fn parse<G: Game<Turn = T>>(history: &History<G>, only: &str, count: Option<usize>) -> Result<Lines<T>> {
        let mut turns = Vec::new();
        for word in history.game().split_turns(only) {
            let turn = history.parse_turn(&word)?;
            turns.extend(Some(turn).filter(|turn| !turns.contains(turn)));
        }
        Ok(Lines { only: turns, count })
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
        if self.only.is_empty() && self.count.is_none_or(|count| count == 1) {
            let mut analysis = player.think(history, limit, stop, listener)?;
            if self.count.is_some() {
                analysis.candidates[0].variation = analysis.variation.clone();
            }
            return Ok(analysis);
        }
        if limit != Limit::NONE {
            return self.race(player, history, limit, stop);
        }
        let mut simulations = FIRST_SIMULATIONS;
        let mut analysis = self.race(player, history, Limit::simulations(simulations), stop)?;
        // A race in which every search ends early has nothing more to find.
        while 2 * analysis.simulations >= simulations / self.count.unwrap_or(self.only.len()) as u64
            && simulations < crate::limits::SIMULATIONS
        {
            listener(&analysis);
            simulations *= 2;
            let longer = self.race(player, history, Limit::simulations(simulations), stop)?;
            if stop.is_requested() {
                break;
            }
            analysis = longer;
        }
        Ok(analysis)
    }

    fn race<G: Game<Turn = T>>(
        &self,
        player: &mut dyn Player<G>,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
    ) -> Result<Analysis<T>, Forfeit> {
        let glance = Limit { time: Some(Duration::from_millis(1)), ..Limit::simulations(0) };
        let glance = player.think(history, glance, stop, &mut |_| {})?;
        let turns = if self.only.is_empty() { history.legal_turns() } else { self.only.clone() };
        let finalists = self.count.unwrap_or(turns.len()).min(turns.len());
        let halved = |&field: &usize| (field > finalists).then(|| field.div_ceil(2).max(finalists));
        let fields: Vec<usize> = std::iter::successors(Some(turns.len()), halved).collect();
        let heats = fields.len() - 1;
        let mut ranking: Vec<Analysis<T>> =
            turns.iter().map(|&turn| Analysis::new(turn, Default::default(), Insight::Turn)).collect();
        for (round, &field) in fields.iter().enumerate() {
            let parts = field * if round < heats { 2 * heats } else { 1 + heats.min(1) };
            for entry in &mut ranking[..field] {
                // What a stop leaves of a search says less than the round before.
                if round == 0 || !stop.is_requested() {
                    let analysis = search_turn(player, history, entry.best, share(limit, history, parts), stop)?;
                    *entry = Analysis { simulations: entry.simulations + analysis.simulations, ..analysis };
                }
            }
            let rank = |entry: &Analysis<T>| entry.proven.map_or(0, Proven::rank);
            ranking[..field]
                .sort_by(|left, right| rank(right).cmp(&rank(left)).then(right.value.total_cmp(&left.value)));
        }
        Ok(summary(ranking, finalists, &glance))
    }
}

fn share<G: Game>(limit: Limit, history: &History<G>, parts: usize) -> Limit {
    Limit {
        simulations: limit.simulations.map(|simulations| simulations / parts as u64),
        time: limit.budget(history.mover()).map(|time| time / parts as u32),
        depth: limit.depth.map(|depth| (depth - 1).max(1)),
        clocks: None,
    }
}

/// The analysis of a position in which `turn` is the only one.
fn search_turn<G: Game>(
    player: &mut dyn Player<G>,
    history: &History<G>,
    turn: G::Turn,
    limit: Limit,
    stop: &Stop,
) -> Result<Analysis<G::Turn>, Forfeit> {
    let mut after = history.clone();
    after.play(turn);
    if let Some(ending) = after.ending() {
        let proven = Proven::new(ending.outcome.sign_for(history.mover()), 1);
        return Ok(Analysis::new(turn, proven.value(), Insight::Chances).proving(Some(proven)));
    }
    let reply = player.think(&after, limit, stop, &mut |_| {})?;
    let [win, draw, loss] = reply.chances;
    Ok(Analysis {
        best: turn,
        value: -reply.value,
        chances: [loss, draw, win],
        proven: reply.proven.map(Proven::for_parent),
        variation: [&[turn], &reply.variation[..]].concat(),
        depth: reply.depth + 1,
        ..reply
    })
}

fn summary<T: Copy + PartialEq>(ranking: Vec<Analysis<T>>, finalists: usize, glance: &Analysis<T>) -> Analysis<T> {
    let candidate = |(place, entry): (usize, &Analysis<T>)| Candidate {
        prior: glance.candidates.iter().find(|known| known.turn == entry.best).and_then(|known| known.prior),
        proven: entry.proven,
        variation: if place < finalists { entry.variation.clone() } else { Vec::new() },
        ..Candidate::new(entry.best, entry.simulations, entry.known_value())
    };
    let is_settled = ranking.iter().all(|entry| entry.proven.is_some());
    Analysis {
        proven: ranking[0].proven.filter(|proven| is_settled || proven.sign() > 0),
        candidates: ranking.iter().enumerate().map(candidate).collect(),
        simulations: ranking.iter().map(|entry| entry.simulations).sum(),
        ..ranking[0].clone()
    }
}
