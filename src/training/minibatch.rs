//! Positions drawn from the replay buffer, with their targets.

use rand::Rng;

use crate::game::Game;
use crate::network::batch::InputBatch;
use crate::random::Random;
use crate::replay::ReplayBuffer;
use crate::simd::Level;
use crate::{Model, Result};

#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    pub policy: f64,
    pub value: f64,
}

pub struct Minibatch {
    pub inputs: InputBatch,
    /// For each position, the chances of a win, a draw and a loss.
    pub values: Vec<f32>,
    /// For each turn of each position, its share of the search's policy.
    pub shares: Vec<f32>,
}

impl Minibatch {
    pub fn new<G: Game>(game: &G, model: &Model) -> Result<Minibatch> {
        Ok(Minibatch { inputs: InputBatch::new(game, model)?, values: Vec::new(), shares: Vec::new() })
    }

    pub fn clear(&mut self) {
        self.inputs.clear();
        self.values.clear();
        self.shares.clear();
    }

    /// Adds so many positions, each under a random symmetry.
    pub fn draw<G: Game>(&mut self, game: &G, replay_buffer: &ReplayBuffer<G>, count: usize, random: &mut Random) {
        let mut turns = Vec::new();
        Level::chosen().run(
            #[inline(always)]
            || {
                for index in replay_buffer.draw(count, random) {
                    let symmetry = random.random_range(0..game.symmetries());
                    turns.clear();
                    let (position, value) = replay_buffer.sample(index, symmetry, &mut turns, &mut self.shares);
                    self.inputs.push(game, &position, &turns);
                    self.values.extend(value.chances());
                }
            },
        );
    }
}
