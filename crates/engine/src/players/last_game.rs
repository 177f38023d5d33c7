//! Whether what a player kept from its last search holds for the next.
//!
//! Repetition makes a position's worth depend on the game that led to it. So what is kept holds
//! only while that game goes on, and a win only until a position on its way would draw by coming up
//! again.

use crate::game::{Game, History};

/// The game that a player was last asked about.
pub struct LastGame<G: Game> {
    positions: Vec<G::Position>,
}

/// How a question follows the one before.
pub enum Continuation<P> {
    OtherGame,
    /// `drawing` are the positions that would end it by coming up once more, and would not have
    /// before.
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

    /// Compares a game with the last one, and takes its place.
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
