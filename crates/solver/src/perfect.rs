//! The player that solves the rules first, and never errs.

use std::sync::Arc;

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Analysis, Forfeit, Limit, Listener, Player};
use nutcracker_engine::{Result, Stop, random};
use rand::seq::SliceRandom;

use crate::{Solution, Solver};

/// Among equally good turns it picks by its seed.
pub struct Perfect {
    solver: Solver,
    solution: Arc<Solution>,
    seed: u64,
    /// Whether an analysis has the whole line of best play, which takes much longer than a turn.
    pub shows_line: bool,
}

impl Perfect {
    pub fn new<G: Game>(game: &G, solver: &Solver) -> Result<Perfect> {
        Ok(Perfect {
            solver: solver.clone(),
            solution: solver.solve(game, &game.start())?,
            seed: 0,
            shows_line: true,
        })
    }
}

impl<G: Game> Player<G> for Perfect {
    fn new_game(&mut self, seed: u64, _: &Stop) -> Result<()> {
        self.seed = seed;
        Ok(())
    }

    fn think(
        &mut self,
        history: &History<G>,
        _: Limit,
        _: &Stop,
        _: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        let game = history.game();
        // A game may be set up in a position that no play from the start leads to.
        if !self.solution.holds(game, history.position()) {
            let failed = |error| Forfeit {
                reason: "crashed",
                detail: format!("cannot solve the position: {error}"),
            };
            self.solution = self
                .solver
                .solve(game, history.position())
                .map_err(failed)?;
        }
        let mut random = random::stream("perfect", &[self.seed, history.turns().len() as u64]);
        let mut turns = history.legal_turns();
        turns.shuffle(&mut random);
        Ok(self
            .solution
            .analysis_among(history, &turns, self.shows_line))
    }
}
