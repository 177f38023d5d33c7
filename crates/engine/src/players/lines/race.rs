//! Runs the searches of single turns, round by round.

use std::time::Duration;

use super::Lines;
use super::ranking::{Entry, Ranking};
use super::schedule::schedule;
use crate::Stop;
use crate::game::{Game, History, Mirrors, NextMover, Outcome};
use crate::players::{
    Analysis, Forfeit, Insight, Limit, Listener, Player, Proven, ReportTimer, proof_line,
};

/// A limit that only gets the network's priors.
const PRIORS_ONLY: Limit = Limit {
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

    let root = player.think(history, PRIORS_ONLY, stop, &mut |_| {})?;
    let looks_ahead = root.insight > Insight::Turn && limit.simulations != Some(0);
    let mirrors = Mirrors::of(history);
    let root = root.without_images(history.game(), &mirrors);
    let mut entries = Vec::new();
    for &turn in &turns {
        let mut candidates = root.candidates.iter();
        let known =
            candidates.find(|known| mirrors.are_equivalent(history.game(), turn, known.turn));
        let prior = known.and_then(|known| known.prior);
        entries.push(first_entry(history, turn, prior, looks_ahead));
    }
    // The likeliest turns come first, in case the time runs out during the first round.
    let prior = |entry: &Entry<G::Turn>| entry.prior.unwrap_or(0.0);
    entries.sort_by(|left, right| prior(right).total_cmp(&prior(left)));
    let mut ranking = Ranking { entries, finalists };
    ranking.prefer(history.game(), &mirrors, root.best);
    ranking.sort(0);

    for round in &rounds {
        for place in 0..round.contenders {
            let entry = &ranking.entries[place];
            // A finalist is searched at least once, even if the time is up.
            let is_needed = place < finalists && entry.limit.is_none();
            if budget.is_over() && !is_needed {
                break;
            }
            let limit = budget.next_limit(round);
            if !entry.would_gain_from(limit) {
                continue;
            }
            let turn = entry.analysis.best;
            let next_mover = history.next_mover(turn);
            let mut after = history.clone();
            after.play(turn);
            let mut report = |reply: &Analysis<G::Turn>| {
                if timer.is_due() {
                    let mut so_far = ranking.clone();
                    so_far.entries[place].update(before_turn(turn, next_mover, reply), false);
                    so_far.sort(round.contenders);
                    listener(&so_far.summary());
                }
            };
            let reply = player.think(&after, limit, stop, &mut report)?;
            budget.spend(limit);
            ranking.entries[place].limit = Some(limit);
            let found = before_turn(turn, next_mover, &reply);
            ranking.entries[place].update(found, !stop.is_requested());
        }
        ranking.sort(round.contenders);
        if budget.is_over() {
            break;
        }
        if timer.is_due() {
            listener(&ranking.summary());
        }
    }
    Ok(ranking)
}

/// The entry of a turn before any search. A turn that ends the game or loses in one is proven here,
/// so that even the shortest limit gets those right.
fn first_entry<G: Game>(
    history: &History<G>,
    turn: G::Turn,
    prior: Option<f32>,
    looks_ahead: bool,
) -> Entry<G::Turn> {
    let mut after = history.clone();
    after.play(turn);
    let opponent = history.mover().other();
    let checks_replies = looks_ahead && after.mover() == opponent;
    let proven = match after.ending() {
        Some(ending) => Some(Proven::new(ending.outcome.sign_for(history.mover()), 1)),
        None if checks_replies && proof_line::finish(&mut after, Outcome::won_by(opponent), 1) => {
            Some(Proven::Loss(2))
        }
        None => None,
    };
    let analysis = match proven {
        Some(proven) => {
            Analysis::new(turn, proven.value(), Insight::Chances).with_proof(history, Some(proven))
        }
        None => Analysis::of_turn(turn),
    };
    Entry {
        analysis,
        limit: None,
        visits: 0,
        prior,
    }
}

/// Converts the analysis of the position after `turn` into one of the position before it.
fn before_turn<T: Copy>(turn: T, next_mover: NextMover, reply: &Analysis<T>) -> Analysis<T> {
    let [win, draw, loss] = reply.chances;
    Analysis {
        best: turn,
        value: next_mover.convert(reply.value),
        chances: match next_mover {
            NextMover::Opponent => [loss, draw, win],
            NextMover::Same => [win, draw, loss],
        },
        proven: reply.proven.map(|proven| proven.for_parent(next_mover)),
        variation: [&[turn], &reply.variation[..]].concat(),
        candidates: Vec::new(),
        simulations: reply.simulations,
        depth: reply.depth + 1,
        insight: reply.insight,
    }
}
