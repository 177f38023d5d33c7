//! What the network learns to predict. The policy target is the search's improved policy. The value
//! target is a blend of the search's values and the game's result.

use nutcracker_engine::game::{Game, NextMover, Outcome};
use nutcracker_engine::search::{ActionValue, Value};
use nutcracker_store::config::TrainingConfig;
use serde::{Deserialize, Serialize};

use super::Sibling;

/// Turns with a lower probability are left out of a policy target, to save space.
const LEAST_PROBABILITY: f32 = 0.002;
/// The fixed-point number that stands for 1.
const ONE: f32 = 32_767.0;

/// The value target of each searched position of a game, by TD(λ): the position's search value,
/// moved by `lambda` towards the target of the next position.
///
/// `positions` has the position of each search, and then the final one. With a `lambda` of 1, every
/// target is the game's outcome, as in AlphaZero.
pub fn value_targets<G: Game>(
    game: &G,
    positions: &[G::Position],
    searches: &[SearchResult],
    outcome: Outcome,
    lambda: f32,
) -> Vec<Value> {
    let mut targets = Vec::with_capacity(searches.len());
    let last_mover = game.mover(&positions[searches.len()]);
    let mut target = Value::of_sign(outcome.sign_for(last_mover));
    for (index, search) in searches.iter().enumerate().rev() {
        // The next position's target is for the player to move there.
        let next_mover = NextMover::between(game, &positions[index], &positions[index + 1]);
        let next = ActionValue::leading_to(target, next_mover).for_mover();
        target = search.value().towards(next, lambda);
        targets.push(target);
    }
    targets.reverse();
    targets
}

/// Scales λ to the length of a run's games, so that the result reaches back over the same share of
/// any game. With one λ for all, it would never reach the opening of a long game.
#[derive(Clone, Copy)]
pub struct Lambda {
    /// The λ for games of `turns` searched turns. If that is 0, it is the λ for all.
    usual: f64,
    turns: u64,
    /// Of the games that have been counted.
    games: u64,
    positions: u64,
}

impl Lambda {
    pub fn new(config: &TrainingConfig) -> Lambda {
        Lambda {
            usual: config.td_lambda,
            turns: config.td_turns,
            games: 0,
            positions: 0,
        }
    }

    pub fn forget_games(&mut self) {
        self.games = 0;
        self.positions = 0;
    }

    /// Counts a game of so many searched turns, and returns the λ for the mean of those counted. A
    /// game's own length would bias its targets, as that depends on its result.
    pub fn count_game(&mut self, turns: usize) -> f32 {
        self.games += 1;
        self.positions += turns as u64;
        if self.turns == 0 {
            return self.usual as f32;
        }
        let mean_turns = self.positions as f64 / self.games as f64;
        self.usual.powf(self.turns as f64 / mean_turns.max(1.0)) as f32
    }
}

/// The search's value and policy for one position. The numbers are fixed-point, so that no file can
/// hold a NaN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchResult {
    pub(super) score: i16,
    pub(super) draw: i16,
    /// Encoded turns, each with its weight.
    pub policy: Vec<(u32, u16)>,
    /// With encoded turns. A record has none.
    pub siblings: Vec<Sibling<u32>>,
}

impl SearchResult {
    /// From encoded turns with their probabilities. The likeliest turn is always kept.
    pub fn new(value: Value, policy: impl Iterator<Item = (u32, f32)>) -> SearchResult {
        let mut policy: Vec<(u32, u16)> = policy
            .map(|(turn, probability)| (turn, (probability * ONE).round() as u16))
            .collect();
        let largest = policy.iter().map(|&(_, weight)| weight).max().unwrap_or(0);
        let least = largest.min((LEAST_PROBABILITY * ONE) as u16);
        policy.retain(|&(_, weight)| weight >= least);
        policy.shrink_to_fit();
        SearchResult::with_policy(value, policy)
    }

    /// From weights of any scale, such as visits. The stored weights add up to exactly one, so
    /// normalising them again changes nothing.
    pub fn normalised(value: Value, mut weights: Vec<(u32, f32)>) -> SearchResult {
        weights.sort_by_key(|&(turn, _)| turn);
        let total: f64 = weights.iter().map(|&(_, weight)| f64::from(weight)).sum();
        let mut policy: Vec<(u32, u16)> = Vec::with_capacity(weights.len());
        // Rounding the running sum, and not each weight, keeps the errors from adding up.
        let mut sum = 0.0;
        let mut rounded_sum = 0;
        for (turn, weight) in weights {
            sum += f64::from(weight);
            let rounded = (sum / total * f64::from(ONE)).round() as u16 - rounded_sum;
            rounded_sum += rounded;
            if let Some((last_turn, last_weight)) = policy.last_mut()
                && *last_turn == turn
            {
                *last_weight += rounded;
            } else if rounded > 0 {
                policy.push((turn, rounded));
            }
        }
        SearchResult::with_policy(value, policy)
    }

    fn with_policy(value: Value, policy: Vec<(u32, u16)>) -> SearchResult {
        SearchResult {
            score: (value.score * ONE).round() as i16,
            draw: (value.draw * ONE).round() as i16,
            policy,
            siblings: Vec::new(),
        }
    }

    pub fn value(&self) -> Value {
        Value {
            score: (f32::from(self.score) / ONE).max(-1.0),
            draw: (f32::from(self.draw) / ONE).max(0.0),
        }
    }

    /// Encoded turns with probabilities that sum to one.
    pub fn policy_target(&self) -> impl Iterator<Item = (u32, f32)> {
        let weights = self.policy.iter().map(|&(_, weight)| f32::from(weight));
        let total: f32 = weights.sum();
        self.policy
            .iter()
            .map(move |&(turn, weight)| (turn, f32::from(weight) / total))
    }

    /// Makes it what a record of it would give, which also drops the siblings.
    pub(crate) fn normalise(&mut self) {
        *self = SearchResult::normalised(self.value(), self.policy_target().collect());
    }

    /// The bytes that go into a game's hash. Runs store that hash, so these must never change.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [self.score.to_le_bytes(), self.draw.to_le_bytes()].concat();
        for (turn, weight) in &self.policy {
            bytes.extend(turn.to_le_bytes());
            bytes.extend(weight.to_le_bytes());
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lambda_follows_the_mean_length_of_the_games_so_far() {
        let mut config = TrainingConfig {
            td_lambda: 0.64,
            td_turns: 20,
            ..TrainingConfig::DEFAULT
        };
        let mut lambda = Lambda::new(&config);
        assert_eq!([20, 60].map(|turns| lambda.count_game(turns)), [0.64, 0.8]);
        lambda.forget_games();
        assert_eq!(lambda.count_game(10), 0.4096);
        config.td_turns = 0;
        assert_eq!(Lambda::new(&config).count_game(90), 0.64);
    }
}
