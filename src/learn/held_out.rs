//! The loss on stored games that are never learned from.

use nutcracker_engine::game::Game;
use nutcracker_engine::network::Native;
use nutcracker_engine::search::{Evaluator, math};
use nutcracker_engine::{Model, Result, random};
use nutcracker_selfplay::replay::{Experience, ReplayBuffer};
use nutcracker_store::Config;

use super::loss::{self, Losses, PerHead, Probabilities};

/// The test has this many draws for each held-out position, but at most [`MOST_DRAWS`].
const DRAWS_PER_POSITION: usize = 4;
const MOST_DRAWS: usize = 20_000;
/// The symmetry that leaves a position as it is.
const IDENTITY: usize = 0;

/// A test set.
pub struct HeldOut<G: Game> {
    game: G,
    positions: ReplayBuffer<G>,
    /// Indices into `positions`. They are drawn as training draws them, but only once, so that
    /// every model gets the same test.
    tested: Vec<usize>,
}

impl<G: Game> HeldOut<G> {
    pub fn new(game: &G, config: &Config, games: &[Experience]) -> Result<HeldOut<G>> {
        let mut positions = ReplayBuffer::new(game, config);
        positions.add(games)?;
        let draws = MOST_DRAWS.min(DRAWS_PER_POSITION * positions.positions());
        let tested = positions.draw(draws, &mut random::stream("held out", &[]));
        Ok(HeldOut {
            game: game.clone(),
            positions,
            tested,
        })
    }

    /// `None` if no game is held out.
    pub fn losses(&self, model: &Model) -> Result<Option<Losses>> {
        if self.tested.is_empty() {
            return Ok(None);
        }
        let mut native = Native::new(&self.game, model)?;
        let mut mean = Losses::default();
        for &index in &self.tested {
            let mut turns = Vec::new();
            let mut policy_target = Vec::new();
            let (position, value_target) =
                self.positions
                    .sample(index, IDENTITY, &mut turns, &mut policy_target);
            let target = PerHead {
                value: value_target.wdl().to_vec(),
                policy: policy_target,
            };
            let predicted = predict(&mut native, &position, &turns);
            let part = loss::losses(&predicted, &target, self.tested.len());
            mean.value += part.value;
            mean.policy += part.policy;
        }
        Ok(Some(mean))
    }
}

fn predict<G: Game>(
    native: &mut Native<G>,
    position: &G::Position,
    turns: &[G::Turn],
) -> PerHead<Probabilities> {
    let value = native.value(position, 0).wdl().to_vec();
    let mut policy = Vec::new();
    native.policy(position, 0, turns, &mut policy);
    math::softmax(&mut policy, 1.0);
    PerHead {
        value: Probabilities(value),
        policy: Probabilities(policy),
    }
}
