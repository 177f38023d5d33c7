//! The search and the solver know a position by its key alone, so a wrong key gives false proofs.

use std::collections::HashMap;

use rand::seq::IndexedRandom;

use super::{check_turn, in_position, sorted_marks};
use crate::game::{Game, list_turns};
use crate::{Error, Result, ensure, random};

/// For each game that is asked for, the positions whose keys are compared. That is far less work
/// than the other checks.
const POSITIONS_A_GAME: usize = 4000;
/// A game that puts off its end is left after so many turns.
const MOST_TURNS: usize = 1000;

/// Plays random games that put off their end, and looks at the key after each legal turn.
pub fn check_keys<G: Game>(game: &G, games: u32) -> Result<()> {
    let mut owners: HashMap<u64, G::Position> = HashMap::new();
    let mut random = random::stream("keys", &[]);
    let mut compared = 0;
    while compared < POSITIONS_A_GAME * games as usize {
        let mut position = game.start();
        let mut last_seen = HashMap::new();
        for now in 0..MOST_TURNS {
            last_seen.insert(game.key(&position), now);
            let turns = list_turns(game, &position);
            compared += 1 + turns.len();
            let mut open = Vec::new();
            for turn in turns {
                let next = check_turn(game, &position, turn)
                    .map_err(|error| in_position(game, &position, error))?;
                if game.ending(&next).is_none() {
                    let key = game.key(&next);
                    let distance = last_seen.get(&key).map_or(0, |then| now + 1 - then);
                    let checked =
                        check_key(game, &next, owners.entry(key).or_insert(next), distance);
                    checked.map_err(|error| in_position(game, &next, error))?;
                    open.push(next);
                }
            }
            let Some(&next) = open.choose(&mut random) else {
                break;
            };
            position = next;
        }
    }
    Ok(())
}

/// `owner` is the first position that had this key. The key last came up so many turns ago in this
/// game, or else 0.
fn check_key<G: Game>(
    game: &G,
    position: &G::Position,
    owner: &G::Position,
    distance: usize,
) -> Result<()> {
    if let Some(difference) = difference(game, position, owner) {
        let other = game.format_position(owner);
        return Err(Error::input(format!(
            "{difference} has its key: `{other}`. Make `key` tell them apart"
        )));
    }
    // Training would never finish a game that goes round unannounced.
    let quiet = game.quiet_turns(position);
    ensure!(
        distance <= quiet as usize,
        "the key of {distance} turns ago recurs, but quiet_turns is {quiet}; make it count the turns that can be undone, \
         or put a count of the turns into the key"
    );
    Ok(())
}

/// What sets two positions apart, if they do not play alike. The search tells counts of quiet turns
/// apart by itself.
fn difference<G: Game>(
    game: &G,
    position: &G::Position,
    other: &G::Position,
) -> Option<&'static str> {
    if position == other || game.quiet_turns(position) != game.quiet_turns(other) {
        return None;
    }
    if sorted_marks(game, position) != sorted_marks(game, other) {
        return Some("another board");
    }
    // Each turn's code, with the key or the result that it leads to.
    let successors = |position: &G::Position| {
        let mut successors = Vec::new();
        for turn in list_turns(game, position) {
            let next = game.play(position, turn);
            let result = game
                .ending(&next)
                .map(|ending| ending.outcome.sign_for(game.mover(position)));
            successors.push((
                game.encode_turn(turn),
                result.is_none().then(|| game.key(&next)),
                result,
            ));
        }
        successors.sort_unstable();
        successors
    };
    (successors(position) != successors(other)).then_some("a position that plays differently")
}
