//! Positions drawn from the replay buffer, with their targets.

use ndarray::{Array2, ArrayView1, arr2, s};
use nutcracker_engine::game::Game;
use nutcracker_engine::network::layers::OUTCOMES;
use nutcracker_engine::random::Random;
use nutcracker_engine::simd::Level;
use nutcracker_engine::{Model, Result};
use nutcracker_selfplay::replay::ReplayBuffer;
use rand::Rng;

use super::margin::MarginTargets;
use crate::learn::loss::PerHead;
use crate::libtorch::batch::InputBatch;

pub struct Minibatch {
    pub inputs: InputBatch,
    /// For each position, the probabilities of a win, a draw and a loss.
    value_target: Vec<[f32; OUTCOMES]>,
    /// For each turn of each position, the probability that the search gave it.
    pub policy_target: Vec<f32>,
    pub margin_target: Option<MarginTargets>,
}

impl Minibatch {
    pub fn new<G: Game>(game: &G, model: &Model) -> Result<Minibatch> {
        Ok(Minibatch {
            inputs: InputBatch::new(game, model)?,
            value_target: Vec::new(),
            policy_target: Vec::new(),
            margin_target: MarginTargets::new(&model.shape),
        })
    }

    pub fn clear(&mut self) {
        self.inputs.clear();
        self.value_target.clear();
        self.policy_target.clear();
        if let Some(margins) = &mut self.margin_target {
            margins.clear();
        }
    }

    /// Adds the replay buffer's positions with these indices or their siblings, each under a random
    /// symmetry.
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
                    let (position, value, margin) = match replay_buffer.draw_sibling(index, random)
                    {
                        // It has no turns here, and so adds nothing to the policy's loss.
                        Some((sibling, value)) => {
                            (game.map_position(&sibling, symmetry), value, None)
                        }
                        None => {
                            let policy = &mut self.policy_target;
                            let (position, value) =
                                replay_buffer.sample(index, symmetry, &mut turns, policy);
                            (position, value, replay_buffer.margin(index))
                        }
                    };
                    self.inputs.push(game, &position, &turns);
                    self.value_target.push(value.wdl());
                    if let Some(margins) = &mut self.margin_target {
                        margins.push(margin);
                    }
                }
            },
        );
    }

    /// The positions that have a policy target, which a sibling has not.
    pub fn policies(&self) -> usize {
        let turn_counts = self.inputs.turn_counts.iter();
        turn_counts.filter(|&&turns| turns > 0).count()
    }

    /// A row for each position.
    pub fn value_target(&self) -> Array2<f32> {
        arr2(&self.value_target)
    }

    /// Both targets, with a row for each position. The policy's rows are padded with zeros to this
    /// many `columns`.
    pub fn targets(&self, columns: usize) -> PerHead<Array2<f32>> {
        let mut policy = Array2::zeros((self.inputs.positions(), columns));
        let mut first = 0;
        for (position, &turns) in self.inputs.turn_counts.iter().enumerate() {
            let target = ArrayView1::from(&self.policy_target[first..first + turns]);
            policy.slice_mut(s![position, ..turns]).assign(&target);
            first += turns;
        }
        PerHead {
            value: self.value_target(),
            policy,
        }
    }
}
