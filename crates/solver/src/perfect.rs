//! The player that solves the rules first, and never errs.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use nutcracker_engine::game::{Game, History, RuleTable};
use nutcracker_engine::players::{Analysis, Forfeit, Limit, Listener, Player};
use nutcracker_engine::{Result, Stop, random};
use rand::seq::SliceRandom;

use crate::{Solution, Solver};

type Known = (RuleTable, Arc<Solution>);

/// A solver, with its last solution. Clones share that, so that the games of a match need only one.
#[derive(Clone, Default)]
pub struct SharedSolver {
    pub solver: Solver,
    last: Arc<Mutex<Option<Known>>>,
}

impl fmt::Debug for SharedSolver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("SharedSolver")
    }
}

impl SharedSolver {
    /// One that holds `position`.
    pub fn solution<G: Game>(&self, game: &G, position: &G::Position) -> Result<Arc<Solution>> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let rules = game.rules();
        let known = last
            .take()
            .filter(|(own, solution)| *own == rules && solution.holds(game, position));
        let known = known.map_or_else(
            || {
                self.solver
                    .solve(game, position)
                    .map(|solution| (rules, solution.into()))
            },
            Ok,
        )?;
        Ok(last.insert(known).1.clone())
    }
}

/// Among equally good turns it picks by its seed.
pub struct Perfect {
    solver: SharedSolver,
    solution: Arc<Solution>,
    seed: u64,
}

impl Perfect {
    pub fn new<G: Game>(game: &G, solver: &SharedSolver) -> Result<Perfect> {
        Ok(Perfect {
            solver: solver.clone(),
            solution: solver.solution(game, &game.start())?,
            seed: 0,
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
                .solution(game, history.position())
                .map_err(failed)?;
        }
        let mut random = random::stream("perfect", &[self.seed, history.turns().len() as u64]);
        Ok(self
            .solution
            .analysis(history, |turns| turns.shuffle(&mut random)))
    }
}
