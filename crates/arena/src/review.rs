//! Finds the turns of a game that threw a result away.

use nutcracker_engine::game::{Game, History, Mirrors};
use nutcracker_engine::players::{Limit, Player, Proven};
use nutcracker_engine::{Result, Stop};
use serde::Serialize;
use serde_json::{Value, json};

/// A value beyond this counts as a won or a lost game.
const DECIDED: f32 = 0.5;
/// If a value crosses that line but falls by less than this, it is taken for the search's noise.
const LEAST_FALL: f32 = 0.4;

/// A turn after which its player's prospects were worse than with the best one.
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
    /// The same two in a word: `won`, `open` or `lost`.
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

/// Lets `player` judge each turn after the opening, which the players did not choose. Gives `None`
/// if it has no values.
///
/// It goes backwards, so that a position's value is known when the turn that led to it is judged.
pub fn review<G: Game>(
    mut history: History<G>,
    opening_turns: usize,
    player: &mut dyn Player<G>,
    limit: Limit,
    seed: u64,
    stop: &Stop,
) -> Result<Option<Vec<Mistake>>> {
    player.new_game(seed, stop)?;
    // Both are of the position after the turn that is judged next, for the player to move there.
    let (mut next_value, mut next_proven) = match history.ending() {
        Some(ending) => {
            let proven = Proven::new(ending.outcome.sign_for(history.mover()), 0);
            (proven.value().score, Some(proven))
        }
        None => {
            let analysis = player.think(&history, limit, stop, &mut |_| {})?;
            let Some(value) = analysis.known_value() else {
                return Ok(None);
            };
            (value, analysis.proven)
        }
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
        let next_mover = history.next_mover(turn);
        let after = next_mover.convert(next_value);
        let proven_after = next_proven.map(|proven| proven.for_parent(next_mover));
        let was_best = Mirrors::of(&history).are_equivalent(history.game(), turn, analysis.best);
        if !was_best && before - after >= LEAST_FALL && verdict(before) != verdict(after) {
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
        // The value of the turn played comes from deeper in the game, so it is the more reliable.
        next_value = if was_best { after } else { before.max(after) };
        // A turn that is proven to win proves the position won.
        let proven_win = proven_after.filter(|proven| proven.sign() > 0);
        next_proven = analysis.proven.or(proven_win);
    }
    mistakes.reverse();
    Ok(Some(mistakes))
}
