use rand::seq::IndexedRandom;

use super::{Analysis, Forfeit, Insight, Limit, Listener, Player};
use crate::Stop;
use crate::game::{Game, History};
use crate::random::{self, Random};
use crate::search::Value;

/// Plays each legal turn with the same chance.
pub struct Uniform(Random);

impl Uniform {
    pub fn new(seed: u64) -> Uniform {
        Uniform(random::stream("uniform", &[seed]))
    }
}

impl<G: Game> Player<G> for Uniform {
    fn new_game(&mut self, seed: u64, _: &Stop) -> crate::Result<()> {
        *self = Uniform::new(seed);
        Ok(())
    }

    fn think(
        &mut self,
        history: &History<G>,
        _: Limit,
        _: &Stop,
        _: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        Ok(Analysis::new(
            *history.legal_turns().choose(&mut self.0).expect("the game is not over"),
            Value::default(),
            Insight::Turn,
        ))
    }
}
