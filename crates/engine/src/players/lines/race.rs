//! The searches of single turns, round by round.

use std::time::Duration;

use super::Lines;
use super::ranking::{Entry, Ranking};
use super::schedule::schedule;
use crate::Stop;
use crate::game::{Game, History, Outcome};
use crate::players::{
    Analysis, Forfeit, Insight, Limit, Listener, Player, Proven, ReportTimer, proof_line,
};
use crate::search::Value;

/// A look at the position that only gives the network's priors.
const GLANCE: Limit = Limit {
    simulations: Some(0),
    time: Some(Duration::from_millis(1)),
    ..Limit::NONE
};

/// Ranks the turns that `lines` asks about, within one limit.
pub fn race<G: Game>(
    player: &mut (impl Player<G> + ?Sized),
    history: &History<G>,
    lines: &Lines<G::Turn>,
    limit: Limit,
    stop: &Stop,
    listener: Listener<G>,
) -> Result<Ranking<G::Turn>, Forfeit> {
    let turns = lines.turns(history);
    let finalists = lines.finalists(history);
    let (rounds, mut budget) = schedule(limit, history.mover(), turns.len(), finalists, stop);
    let mut timer = ReportTimer::new(stop);

    let glance = player.think(history, GLANCE, stop, &mut |_| {})?;
    let looks_ahead = glance.insight > Insight::Turn && limit.simulations != Some(0);
    let mut entries: Vec<_> = turns
        .iter()
        .map(|&turn| first_entry(history, turn, &glance, looks_ahead))
        .collect();
    // If the time runs out in the first round, the likeliest turns have been searched.
    entries.sort_by(|left, right| {
        right
            .prior
            .unwrap_or(0.0)
            .total_cmp(&left.prior.unwrap_or(0.0))
    });
    let mut ranking = Ranking { entries, finalists };
    ranking.prefer(glance.best);
    ranking.sort(0);

    for round in &rounds {
        for place in 0..round.field {
            let entry = &ranking.entries[place];
            // Each line that is shown has a value, however late it is.
            let is_needed = place < finalists && entry.limit.is_none();
            if budget.is_over() && !is_needed {
                break;
            }
            let limit = budget.offer(round);
            if !entry.would_gain_from(limit) {
                continue;
            }
            let turn = entry.analysis.best;
            let mut after = history.clone();
            after.play(turn);
            let mut report = |reply: &Analysis<G::Turn>| {
                if timer.is_due() {
                    let mut so_far = ranking.clone();
                    so_far.entries[place].update(before_turn(turn, reply), false);
                    so_far.sort(round.field);
                    listener(&so_far.summary());
                }
            };
            let reply = player.think(&after, limit, stop, &mut report)?;
            budget.spend(limit);
            ranking.entries[place].limit = Some(limit);
            ranking.entries[place].update(before_turn(turn, &reply), !stop.is_requested());
        }
        ranking.sort(round.field);
        if budget.is_over() {
            break;
        }
        if timer.is_due() {
            listener(&ranking.summary());
        }
    }
    Ok(ranking)
}

/// What the rules say of a turn without a search. So no limit is too short to play a win in one, or
/// to avoid a loss in one.
fn first_entry<G: Game>(
    history: &History<G>,
    turn: G::Turn,
    glance: &Analysis<G::Turn>,
    looks_ahead: bool,
) -> Entry<G::Turn> {
    let mut after = history.clone();
    after.play(turn);
    let opponent_wins = Outcome::won_by(history.mover().other());
    let proven = match after.ending() {
        Some(ending) => Some(Proven::new(ending.outcome.sign_for(history.mover()), 1)),
        None => (looks_ahead && proof_line::finish(&mut after, opponent_wins, 1))
            .then_some(Proven::Loss(2)),
    };
    let analysis = match proven {
        Some(proven) => {
            Analysis::new(turn, proven.value(), Insight::Chances).with_proof(history, Some(proven))
        }
        None => Analysis::new(turn, Value::default(), Insight::Turn),
    };
    let prior = glance
        .candidates
        .iter()
        .find(|candidate| candidate.turn == turn)
        .and_then(|candidate| candidate.prior);
    Entry {
        analysis,
        limit: None,
        visits: 0,
        prior,
    }
}

/// The analysis of a position whose only turn is `turn`, from that of the position after it.
fn before_turn<T: Copy>(turn: T, reply: &Analysis<T>) -> Analysis<T> {
    let [win, draw, loss] = reply.chances;
    Analysis {
        best: turn,
        value: -reply.value,
        chances: [loss, draw, win],
        proven: reply.proven.map(Proven::for_parent),
        variation: [&[turn], &reply.variation[..]].concat(),
        candidates: Vec::new(),
        simulations: reply.simulations,
        depth: reply.depth + 1,
        insight: reply.insight,
    }
}
