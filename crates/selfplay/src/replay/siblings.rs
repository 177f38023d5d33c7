//! Siblings: the positions that a search looked at, and the game did not go to. Each is a further
//! sample for the value head, which costs self-play nothing, and differs from a played position by
//! one turn. A search needs the network to tell just such positions apart.

use nutcracker_engine::game::{Game, NextMover};
use nutcracker_engine::search::{ActionValue, MOST_SIBLINGS, Value};
use serde::{Deserialize, Serialize};

/// The fixed-point number that stands for 1. A value from so few visits needs no more digits.
const ONE: f32 = 127.0;
/// Keeps a divisor above zero.
const LEAST_PROBABILITY: f32 = 1e-3;

/// Those of one position. The empty places come last.
pub(super) type Siblings<T> = [Option<Sibling<T>>; MOST_SIBLINGS];

/// A turn that was not played, with its value for the player who would have made it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sibling<T> {
    pub turn: T,
    score: i8,
    draw: i8,
}

impl<T: Copy> Sibling<T> {
    pub fn new(turn: T, value: Value) -> Sibling<T> {
        Sibling {
            turn,
            score: (value.score * ONE).round() as i8,
            draw: (value.draw * ONE).round() as i8,
        }
    }

    pub fn value(&self) -> Value {
        Value {
            score: (f32::from(self.score) / ONE).max(-1.0),
            draw: (f32::from(self.draw) / ONE).max(0.0),
        }
    }

    /// The same value, with the turn in another form.
    pub(super) fn with_turn<U>(&self, turn: U) -> Sibling<U> {
        Sibling {
            turn,
            score: self.score,
            draw: self.draw,
        }
    }

    /// Passes on what the rest of the game has taught about the parent, whose value went from
    /// `searched` to `target`. The siblings share most of the parent's position, and so most of the
    /// search's error. Without this, learning from them gains nothing.
    pub(super) fn corrected(&self, searched: Value, target: Value) -> Sibling<T> {
        let mut wdl = self.value().wdl();
        let changes = searched.wdl().into_iter().zip(target.wdl());
        for (own, (before, after)) in wdl.iter_mut().zip(changes) {
            // A result that this turn makes unlikely stays so.
            let share = (*own / before.max(LEAST_PROBABILITY)).min(1.0);
            *own = (*own + share * (after - before)).max(0.0);
        }
        let [win, draw, loss] = wdl;
        let total = win + draw + loss;
        if total < LEAST_PROBABILITY {
            return *self;
        }
        let score = (win - loss) / total;
        let draw = draw / total;
        Sibling::new(self.turn, Value { score, draw })
    }

    /// The position after the turn, with its value for the player to move there. `None` if the turn
    /// ends the game, as a network is never asked about such a position.
    #[inline(always)]
    pub(super) fn play<G: Game<Turn = T>>(
        &self,
        game: &G,
        parent: &G::Position,
    ) -> Option<(G::Position, Value)> {
        let position = game.play(parent, self.turn);
        if game.ending(&position).is_some() {
            return None;
        }
        // A change of sign is its own inverse.
        let next_mover = NextMover::between(game, parent, &position);
        let value = ActionValue::leading_to(self.value(), next_mover).for_mover();
        Some((position, value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn corrected_score(own: f32, searched: f32, target: f32) -> f32 {
        let [own, searched, target] =
            [own, searched, target].map(|score| Value { score, draw: 0.0 });
        let sibling = Sibling::new((), own).corrected(searched, target);
        sibling.value().score
    }

    #[test]
    fn a_sibling_moves_with_its_parent_unless_its_result_is_certain() {
        for (own, searched, target, expected) in [
            (0.2, 0.2, -0.4, -0.4),
            (-0.3, 0.2, 0.2, -0.3),
            (-0.5, 0.0, 0.5, -0.14),
            (-1.0, 0.0, 0.9, -1.0),
            (-1.0, 0.0, 1.0, -1.0),
            (-1.0, -1.0, 1.0, -1.0),
        ] {
            let score = corrected_score(own, searched, target);
            assert!((score - expected).abs() < 0.02, "{score} for {own}");
        }
    }
}
