//! The newest positions, with their targets.

use std::collections::VecDeque;

use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use nutcracker_engine::random::Random;
use nutcracker_engine::search::{ActionValue, Value};
use nutcracker_store::config::Config;
use rand::Rng;

use super::Experience;

/// A game may restart from a position whose value is nearer to even than this.
const UNDECIDED: f32 = 0.8;

struct Sample<P> {
    position: P,
    value: Value,
    /// Counted from the first entry that the replay buffer ever held.
    first_entry: u64,
    entries: u32,
    /// The chance that it is taken when it is drawn.
    importance: f32,
}

pub struct ReplayBuffer<G: Game> {
    game: G,
    samples: VecDeque<Sample<G::Position>>,
    policies: VecDeque<(G::Turn, f32)>,
    dropped_entries: u64,
    td_lambda: f32,
    settled_share: f64,
    most_bytes: u64,
}

/// A ring in time touches all of its room, so it grows by a sixteenth, and not by doubling.
fn reserve<T>(ring: &mut VecDeque<T>, more: usize) {
    if ring.capacity() < ring.len() + more {
        ring.reserve_exact(more + ring.len() / 16);
    }
}

impl<G: Game> ReplayBuffer<G> {
    pub fn new(game: &G, config: &Config) -> ReplayBuffer<G> {
        let td_lambda = config.training.td_lambda as f32;
        ReplayBuffer {
            game: game.clone(),
            samples: VecDeque::new(),
            policies: VecDeque::new(),
            dropped_entries: 0,
            td_lambda,
            settled_share: config.replay.settled_share,
            most_bytes: config.replay.megabytes << 20,
        }
    }

    pub fn positions(&self) -> usize {
        self.samples.len()
    }

    /// Adds games, up to one that breaks the rules. Gives their positions, of which settled ones
    /// count for less.
    pub fn add(&mut self, games: &[Experience]) -> Result<f64> {
        games
            .iter()
            .map(|experience| self.add_game(experience))
            .sum()
    }

    fn add_game(&mut self, experience: &Experience) -> Result<f64> {
        reserve(&mut self.samples, experience.searches.len());
        reserve(
            &mut self.policies,
            experience
                .searches
                .iter()
                .map(|searched| searched.policy.len())
                .sum(),
        );
        let held = self.policies.len();
        let replayed = experience.replay(&self.game, |turn, probability| {
            self.policies.push_back((turn, probability))
        });
        let history = replayed.inspect_err(|_| self.policies.truncate(held))?;
        let first = self.samples.len();
        let mut first_entry = self.dropped_entries + held as u64;
        // It follows from the search before, as a choice by a position's own target would bias what
        // is learned.
        let mut importance = 1.0;
        let mut total = 0.0;
        for (&position, searched) in history.positions()[experience.random_turns()..]
            .iter()
            .zip(&experience.searches)
        {
            let entries = searched.policy.len() as u32;
            self.samples.push_back(Sample {
                position,
                value: searched.value(),
                first_entry,
                entries,
                importance: importance as f32,
            });
            total += importance;
            importance = searched.value().importance(self.settled_share);
            first_entry += u64::from(entries);
        }
        // TD(λ): each target is the search's value, moved towards the target of the next position.
        let mut later = Value::of_sign(experience.outcome.sign_for(history.mover()));
        for sample in self.samples.range_mut(first..).rev() {
            later = sample
                .value
                .towards(ActionValue::leading_to(later).for_mover(), self.td_lambda);
            sample.value = later;
        }
        Ok(total)
    }

    /// Keeps so many, or fewer if they would take more than `replay.megabytes`.
    pub fn keep_newest(&mut self, positions: u64) {
        while (self.samples.len() as u64 > positions || self.bytes() > self.most_bytes)
            && let Some(oldest) = self.samples.pop_front()
        {
            self.policies.drain(..oldest.entries as usize);
            self.dropped_entries += u64::from(oldest.entries);
        }
    }

    /// About how many of the positions that it holds fit into `replay.megabytes`.
    pub fn capacity(&self) -> u64 {
        let fraction = (self.most_bytes as f64 / self.bytes() as f64).min(1.0);
        (self.samples.len() as f64 * fraction) as u64
    }

    fn bytes(&self) -> u64 {
        (self.samples.len() * size_of::<Sample<G::Position>>()
            + self.policies.len() * size_of::<(G::Turn, f32)>()) as u64
    }

    /// The indices of so many random positions. All are found before any is used, so that their
    /// cache misses overlap.
    pub fn draw(&self, count: usize, random: &mut Random) -> Vec<usize> {
        let mut indices = vec![0; count];
        let mut taken = 0;
        while taken < count {
            indices[taken] = random.random_range(0..self.samples.len());
            taken += usize::from(random.random::<f32>() < self.samples[indices[taken]].importance);
        }
        indices
    }

    /// How often a position is drawn, beside one whose result is open.
    pub fn importance(&self, index: usize) -> f32 {
        self.samples[index].importance
    }

    /// A position under a symmetry, with its value. Its legal turns and their shares of the policy
    /// are appended.
    #[inline(always)]
    pub fn sample(
        &self,
        index: usize,
        symmetry: usize,
        turns: &mut Vec<G::Turn>,
        policy_target: &mut Vec<f32>,
    ) -> (G::Position, Value) {
        let sample = &self.samples[index];
        let first_turn = turns.len();
        let first_target = policy_target.len();
        let position = self.game.map_position(&sample.position, symmetry);
        self.game.turns(&position, turns);
        policy_target.resize(first_target + turns.len() - first_turn, 0.0);
        let first = (sample.first_entry - self.dropped_entries) as usize;
        for &(turn, probability) in self.policies.range(first..first + sample.entries as usize) {
            let mapped = self.game.map_turn(turn, symmetry);
            if let Some(place) = turns[first_turn..]
                .iter()
                .position(|&legal| legal == mapped)
            {
                policy_target[first_target + place] += probability;
            }
        }
        (position, sample.value)
    }

    /// Up to `count` positions from which a game is worth playing again.
    pub fn undecided(&self, count: usize, random: &mut Random) -> Vec<G::Position> {
        let tries = if self.samples.is_empty() {
            0
        } else {
            8 * count
        };
        let samples = (0..tries).map(|_| &self.samples[random.random_range(0..self.samples.len())]);
        let is_open = |value: Value| value.score.abs() < UNDECIDED && value.draw < UNDECIDED;
        samples
            .filter(|sample| is_open(sample.value))
            .map(|sample| sample.position)
            .take(count)
            .collect()
    }
}
