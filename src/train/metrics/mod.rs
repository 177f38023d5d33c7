//! `metrics.jsonl`: one line of figures for each iteration.

pub mod words;

use std::collections::BTreeMap;
use std::path::Path;

use nutcracker_engine::game::{Game, list_turns};
use nutcracker_engine::network::{Progress, is_zero};
use nutcracker_engine::{Result, limits};
use nutcracker_selfplay::replay::Experience;
use nutcracker_store::{files, text};
use serde::{Deserialize, Serialize};

use super::rating::RatingSummary;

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
    /// Of the games that began at the start.
    pub game_length: f64,
    pub white_wins: u64,
    pub draws: u64,
    pub black_wins: u64,
    pub endings: BTreeMap<String, u64>,
    /// The first turns that the search chose.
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
        Ok(Log::read(path)?
            .lines
            .into_iter()
            .map(|line| line.metrics)
            .collect())
    }

    pub fn progress(&self) -> Progress {
        let Metrics {
            iteration,
            games,
            positions,
            steps,
            stored_games,
            ..
        } = *self;
        Progress {
            iteration,
            games,
            positions,
            steps,
            stored_games,
        }
    }

    /// Whether the best model is an earlier one. What has been learned since the last rating gets
    /// the benefit of the doubt.
    pub fn has_earlier_best(&self) -> bool {
        self.rated_iteration
            .is_some_and(|rated| self.best_iteration < rated)
    }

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
            *[&mut self.white_wins, &mut self.draws, &mut self.black_wins]
                [experience.outcome as usize] += 1;
            let first = first_turns
                .iter()
                .find(|&&turn| Some(&game.encode_turn(turn)) == experience.turns.first());
            if let Some(&first) = first.filter(|_| experience.random_turns() == 0) {
                *self.first_turns.entry(game.format_turn(first)).or_default() += 1;
            }
        }
        self.game_length = turns as f64 / f64::from(whole_games.max(1));
    }
}

pub struct Line {
    pub metrics: Metrics,
    /// As it was written.
    pub text: String,
}

/// A log, read line by line, so that damage costs only the lines that it hits.
#[derive(Default)]
pub struct Log {
    pub text: String,
    pub lines: Vec<Line>,
    /// Whether the file holds anything but those lines.
    pub is_damaged: bool,
}

impl Log {
    /// A file that is not there is an empty log. One that cannot be read is an error.
    pub fn read(path: &Path) -> Result<Log> {
        if !files::reach_file(path)? {
            return Ok(Log::default());
        }
        let text = text::from_bytes(&files::read(path, limits::TEXT_FILE_BYTES)?);
        let mut log = Log {
            is_damaged: text.contains('\0'),
            ..Log::default()
        };
        // A power cut can leave zeros where a line was to be, with the next line right behind them.
        for line in text
            .replace('\0', "")
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            match serde_json::from_str::<Metrics>(line) {
                Ok(metrics) if metrics.iteration > 0 => log.lines.push(Line {
                    metrics,
                    text: line.to_owned(),
                }),
                _ => log.is_damaged = true,
            }
        }
        Ok(Log { text, ..log })
    }

    /// Whether the line of a model's iteration has that model's totals. `None` without such a line.
    pub fn agrees_with(&self, progress: &Progress) -> Option<bool> {
        let lines = self
            .lines
            .iter()
            .filter(|line| line.metrics.iteration == progress.iteration);
        lines.map(|line| line.metrics.progress() == *progress).max()
    }
}
