//! The weakest baseline.

use nutcracker_engine::Stop;
use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Analysis, Forfeit, Insight, Limit, Listener, Player};
use nutcracker_engine::random::{self, Random};
use nutcracker_engine::search::Value;
use rand::seq::IndexedRandom;

/// Plays each legal turn with the same chance.
pub struct Uniform(Random);

impl Uniform {
    pub fn new(seed: u64) -> Uniform {
        Uniform(random::stream("uniform", &[seed]))
    }
}

impl<G: Game> Player<G> for Uniform {
    fn new_game(&mut self, seed: u64, _: &Stop) -> nutcracker_engine::Result<()> {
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
        let turns = history.legal_turns();
        let &turn = turns.choose(&mut self.0).expect("the game is not over");
        Ok(Analysis::new(turn, Value::default(), Insight::Turn))
    }
}
