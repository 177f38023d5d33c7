//! Positions drawn from the replay buffer, with their targets.

use nutcracker_engine::game::Game;
use nutcracker_engine::random::Random;
use nutcracker_engine::simd::Level;
use nutcracker_engine::{Model, Result};
use nutcracker_selfplay::replay::ReplayBuffer;
use rand::Rng;

use crate::libtorch::batch::InputBatch;

pub struct Minibatch {
    pub inputs: InputBatch,
    /// For each position, the chances of a win, a draw and a loss.
    pub values: Vec<f32>,
    /// For each turn of each position, its share of the search's policy.
    pub policy_target: Vec<f32>,
}

impl Minibatch {
    pub fn new<G: Game>(game: &G, model: &Model) -> Result<Minibatch> {
        Ok(Minibatch {
            inputs: InputBatch::new(game, model)?,
            values: Vec::new(),
            policy_target: Vec::new(),
        })
    }

    pub fn clear(&mut self) {
        self.inputs.clear();
        self.values.clear();
        self.policy_target.clear();
    }

    /// Adds these positions, each under a random symmetry.
    pub fn add<G: Game>(
        &mut self,
        game: &G,
        replay_buffer: &ReplayBuffer<G>,
        indices: &[usize],
        random: &mut Random,
    ) {
        let mut turns = Vec::new();
        Level::chosen().run(
            #[inline(always)]
            || {
                for &index in indices {
                    let symmetry = random.random_range(0..game.symmetries());
                    turns.clear();
                    let (position, value) =
                        replay_buffer.sample(index, symmetry, &mut turns, &mut self.policy_target);
                    self.inputs.push(game, &position, &turns);
                    self.values.extend(value.wdl());
                }
            },
        );
    }
}
