//! Finds the turns of a game that threw a result away.

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Limit, Player, Proven};
use nutcracker_engine::{Result, Stop};
use serde::Serialize;
use serde_json::{Value, json};

/// A value beyond this counts as a won or a lost game.
const DECIDED: f32 = 0.5;
/// A smaller fall across that line is the search's noise.
const LEAST_FALL: f32 = 0.4;

#[derive(Debug, Serialize)]
pub struct Mistake {
    /// Counted from 1, over both players' turns.
    pub number: usize,
    pub side: &'static str,
    pub turn: String,
    pub better: String,
    /// For the player who erred, with the better turn and with the one played.
    pub value_before: f32,
    pub value_after: f32,
    pub before: &'static str,
    pub after: &'static str,
    /// The same two, where they are certain.
    #[serde(skip)]
    pub proven: [Option<Proven>; 2],
}

impl Mistake {
    pub fn to_json(&self) -> Value {
        let mut fields = json!(self);
        let [before, after] = self.proven;
        Proven::write_json(
            before,
            ["proven_before", "proven_turns_before"],
            &mut fields,
        );
        Proven::write_json(after, ["proven_after", "proven_turns_after"], &mut fields);
        fields
    }
}

fn verdict(value: f32) -> &'static str {
    if value > DECIDED {
        "won"
    } else if value < -DECIDED {
        "lost"
    } else {
        "open"
    }
}

/// Goes backwards, as each position's value is then known when the turn that led to it is judged.
/// The players did not choose the opening's turns, so those are not judged. Gives `None` for a
/// player that has no values.
pub fn review<G: Game>(
    mut history: History<G>,
    opening_turns: usize,
    player: &mut dyn Player<G>,
    limit: Limit,
    seed: u64,
    stop: &Stop,
) -> Result<Option<Vec<Mistake>>> {
    player.new_game(seed, stop)?;
    let last = match history.ending() {
        Some(ending) => {
            let proven = Proven::new(ending.outcome.sign_for(history.mover()), 0);
            (Some(proven.value().score), Some(proven))
        }
        None => player
            .think(&history, limit, stop, &mut |_| {})
            .map(|analysis| (analysis.known_value(), analysis.proven))?,
    };
    let (Some(mut later), mut proven_later) = last else {
        return Ok(None);
    };
    let mut mistakes = Vec::new();
    while history.turns().len() > opening_turns
        && let Some(turn) = history.undo()
    {
        let analysis = player.think(&history, limit, stop, &mut |_| {})?;
        if stop.is_requested() {
            break;
        }
        let Some(before) = analysis.known_value() else {
            return Ok(None);
        };
        let after = -later;
        let proven_after = proven_later.map(Proven::for_parent);
        if turn != analysis.best
            && before - after >= LEAST_FALL
            && verdict(before) != verdict(after)
        {
            mistakes.push(Mistake {
                number: history.turns().len() + 1,
                side: history.mover().name(),
                turn: history.game().format_turn(turn),
                better: history.game().format_turn(analysis.best),
                value_before: before,
                value_after: after,
                before: verdict(before),
                after: verdict(after),
                proven: [analysis.proven, proven_after],
            });
        }
        later = if turn == analysis.best {
            after
        } else {
            before.max(after)
        };
        proven_later = analysis
            .proven
            .or(proven_after.filter(|proven| proven.sign() > 0));
    }
    mistakes.reverse();
    Ok(Some(mistakes))
}
