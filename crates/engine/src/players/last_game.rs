//! Decides whether a player may reuse what it kept from its last search.
//!
//! Because of repetition, the value of a position depends on the game that led to it. So what was
//! kept is valid only while the same game goes on. A proven win is valid only until a position on
//! its line would draw the game by occurring again.

use crate::game::{Game, History};

/// The game that a player was last asked about.
pub struct LastGame<G: Game> {
    positions: Vec<G::Position>,
}

/// How the game of a search relates to that of the previous search.
pub enum Continuation<P> {
    OtherGame,
    /// The same game has gone on. `drawing` has the newly played positions that would draw it by
    /// occurring once more.
    SameGame {
        drawing: Vec<P>,
    },
}

impl<G: Game> LastGame<G> {
    pub fn none() -> LastGame<G> {
        LastGame {
            positions: Vec::new(),
        }
    }

    /// Compares a game with the last one, and then remembers it as the last one.
    pub fn follow(&mut self, history: &History<G>) -> Continuation<G::Position> {
        let known = self.positions.len();
        let goes_on = known > 0 && history.positions().starts_with(&self.positions);
        history.positions().clone_into(&mut self.positions);
        if !goes_on {
            return Continuation::OtherGame;
        }
        let added = history
            .repeatable()
            .iter()
            .rev()
            .take(self.positions.len() - known);
        Continuation::SameGame {
            drawing: added
                .filter(|position| history.would_draw(position))
                .copied()
                .collect(),
        }
    }
}
