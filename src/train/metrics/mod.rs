//! An iteration's figures, which are one line of `metrics.jsonl`.

mod log;
pub mod words;

use std::collections::BTreeMap;
use std::path::Path;

pub use log::{Line, Log};
use nutcracker_engine::Result;
use nutcracker_engine::game::{Game, Outcome, list_turns};
use nutcracker_engine::network::{Progress, is_zero};
use nutcracker_selfplay::replay::Experience;
use serde::{Deserialize, Serialize};

use super::rating::RatingSummary;
use crate::learn::Losses;

/// What one worker sent during an iteration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkerMetrics {
    pub games: u64,
    pub games_per_second: f64,
    /// How many iterations old its games' models were, on average.
    pub staleness: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metrics {
    pub iteration: u64,
    // The run's totals.
    pub seconds: f64,
    pub games: u64,
    pub positions: u64,
    pub steps: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub stored_games: u64,
    // This iteration's figures.
    pub replay_positions: u64,
    pub policy_loss: f64,
    pub value_loss: f64,
    /// When learning from stored games, the model's losses on those that are held out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_out_policy_loss: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_out_value_loss: Option<f64>,
    pub learning_rate: f64,
    pub sims_per_second: f64,
    pub games_per_second: f64,
    pub learning_seconds: f64,
    pub rating_seconds: f64,
    /// This and the next three count only the games that began at the start position.
    pub game_length: f64,
    pub white_wins: u64,
    pub draws: u64,
    pub black_wins: u64,
    pub endings: BTreeMap<String, u64>,
    /// How often the search chose each first turn.
    pub first_turns: BTreeMap<String, u64>,
    /// The newest rating, against the baseline.
    pub elo: Option<f64>,
    pub elo_low: Option<f64>,
    pub elo_high: Option<f64>,
    pub rated_iteration: Option<u64>,
    pub best_iteration: u64,
    #[serde(flatten)]
    pub rating_summary: RatingSummary,
    /// With gating, the checkpoint that plays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub playing_iteration: Option<u64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub workers: BTreeMap<String, WorkerMetrics>,
    /// Batches from workers that were not used, by reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub dropped: BTreeMap<String, u64>,
}

impl Metrics {
    /// Every sound line of a file that a trainer may be writing.
    pub fn read(path: &Path) -> Result<Vec<Metrics>> {
        let lines = Log::read(path)?.lines;
        Ok(lines.into_iter().map(|line| line.metrics).collect())
    }

    pub fn progress(&self) -> Progress {
        Progress {
            iteration: self.iteration,
            games: self.games,
            positions: self.positions,
            steps: self.steps,
            stored_games: self.stored_games,
        }
    }

    /// Whether the last rating preferred an earlier checkpoint. That the latest model is merely
    /// unrated does not count against it.
    pub fn has_earlier_best(&self) -> bool {
        self.rated_iteration
            .is_some_and(|rated| self.best_iteration < rated)
    }

    /// The losses on the held-out games, in a run that has such games.
    pub fn held_out_losses(&self) -> Option<Losses> {
        Some(Losses {
            policy: self.held_out_policy_loss?,
            value: self.held_out_value_loss?,
        })
    }

    /// Adds one step's losses. The end of the iteration turns the sums into means.
    pub fn add_losses(&mut self, losses: Losses) {
        self.policy_loss += losses.policy;
        self.value_loss += losses.value;
    }

    /// Fills in the figures of the iteration's games.
    pub fn describe_games<G: Game>(&mut self, game: &G, games: &[Experience]) {
        let first_turns = list_turns(game, &game.start());
        let mut whole_games = 0;
        let mut turns = 0;
        for experience in games {
            *self.endings.entry(experience.reason.clone()).or_default() += 1;
            if experience.start.is_some() {
                continue;
            }
            whole_games += 1;
            turns += experience.turns.len();
            match experience.outcome {
                Outcome::WhiteWins => self.white_wins += 1,
                Outcome::Draw => self.draws += 1,
                Outcome::BlackWins => self.black_wins += 1,
            }
            if experience.random_turns() == 0
                && let Some(&code) = experience.turns.first()
                && let Some(&turn) = first_turns
                    .iter()
                    .find(|&&turn| game.encode_turn(turn) == code)
            {
                *self.first_turns.entry(game.format_turn(turn)).or_default() += 1;
            }
        }
        self.game_length = turns as f64 / f64::from(whole_games.max(1));
    }
}
