//! Everything that a resume needs beside the checkpoint and the replay. Writing it commits an
//! iteration.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::network::Progress;
use nutcracker_engine::{Catalog, Error, Result};
use nutcracker_store::config::Overrides;
use nutcracker_store::sealed::Format;
use nutcracker_store::{Config, files};
use serde::{Deserialize, Serialize};

use super::retention::Retention;
use crate::learn::OptimiserState;
use crate::train::Metrics;
use crate::train::data::DataCursor;
use crate::train::data::passes::Passes;
use crate::train::rating::Ratings;

const FORMAT: Format = Format {
    tag: *b"NUTSTATE",
    version: 3,
    name: "training state",
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub rules: RuleTable,
    /// The configuration in force, as TOML.
    pub config: String,
    /// Since version 3: whether the model of `--init` was a shipped one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has_shipped_parent: Option<bool>,
    pub progress: Progress,
    pub seconds: f64,
    /// Samples that are due to be learned from.
    #[serde(rename = "owed")]
    pub pending_samples: f64,
    /// Since version 3: how far it has come in the stored games that it was last given, and in
    /// learning from them.
    pub bookmark: Option<DataCursor>,
    pub passes: Passes,
    /// The iteration and the positions of each shard that the replay buffer reaches into.
    pub shards: Vec<(u64, u64)>,
    /// By iteration, what tells this run's shards and kept checkpoints from any others. Version 1
    /// lacks both.
    pub shard_checksums: BTreeMap<u64, u64>,
    pub weights_hashes: BTreeMap<u64, u64>,
    pub ratings: Ratings,
    /// With gating, the checkpoint that plays.
    pub champion: Option<u64>,
    /// What the source of games must remember of those that are saved.
    pub ledger: serde_json::Value,
    pub metrics: Option<Metrics>,
}

impl State {
    pub fn is_stored_at(path: &Path) -> bool {
        files::head(path, 8) == FORMAT.tag
    }

    pub fn read(path: &Path) -> Result<(State, OptimiserState)> {
        let (fields, optimiser_state): (String, OptimiserState) = FORMAT.read(path)?;
        Ok((
            serde_json::from_str(&fields)
                .map_err(|cause| Error::damaged(cause).at(path.display()))?,
            optimiser_state,
        ))
    }

    pub fn to_bytes(&self, optimiser_state: &OptimiserState) -> Result<Vec<u8>> {
        FORMAT.seal(&self.content(optimiser_state)?)
    }

    /// The same, straight to a file.
    pub fn write(&self, path: &Path, optimiser_state: &[Cow<[f32]>]) -> Result<()> {
        FORMAT.write(path, &self.content(optimiser_state)?)
    }

    /// What the file holds. The fields are JSON, so that a later version can add some.
    fn content(&self, optimiser_state: impl Serialize) -> Result<impl Serialize> {
        Ok((
            serde_json::to_string(self).map_err(Error::failure)?,
            optimiser_state,
        ))
    }

    /// The last iteration's figures, or just the totals where those are lost.
    pub fn totals(&self) -> Metrics {
        let Progress {
            iteration,
            games,
            positions,
            steps,
            stored_games,
        } = self.progress;
        let totals = Metrics {
            iteration,
            games,
            positions,
            steps,
            stored_games,
            seconds: self.seconds,
            ..Metrics::default()
        };
        self.metrics.clone().unwrap_or(totals)
    }

    pub fn retention(&self) -> Retention {
        let newest = self.progress.iteration;
        let roles = [
            Some(self.ratings.best),
            self.ratings.best_rated(),
            self.ratings.newest(),
            self.champion,
        ];
        Retention {
            newest,
            roles,
            oldest_shard: self.shards.first().map_or(newest, |shard| shard.0),
        }
    }

    /// Lists this iteration's shard, and forgets those that a replay buffer of `buffered` positions
    /// has left behind.
    pub fn add_shard(&mut self, positions: u64, checksum: u64, buffered: u64) {
        self.shards.push((self.progress.iteration, positions));
        while self.shards[1..].iter().map(|shard| shard.1).sum::<u64>() >= buffered.max(1) {
            self.shards.remove(0);
        }
        self.shard_checksums
            .insert(self.progress.iteration, checksum);
        self.shard_checksums
            .retain(|&iteration, _| iteration >= self.shards[0].0);
    }

    /// Lists this iteration's checkpoint, and forgets those that are thinned away.
    pub fn add_checkpoint(&mut self, weights_hash: u64) {
        let retention = self.retention();
        self.weights_hashes
            .insert(self.progress.iteration, weights_hash);
        self.weights_hashes
            .retain(|&iteration, _| retention.keeps_checkpoint(iteration));
        self.ratings
            .retain(|iteration| retention.keeps_checkpoint(iteration));
    }

    /// Completes this iteration's figures with the run's totals and rating.
    pub fn add_metrics(&mut self, metrics: Metrics) -> Metrics {
        let rating = self.ratings.newest_rating();
        let metrics = Metrics {
            seconds: self.seconds,
            games: self.progress.games,
            positions: self.progress.positions,
            steps: self.progress.steps,
            stored_games: self.progress.stored_games,
            elo: rating.and_then(|rating| rating.1.elo),
            elo_low: rating.and_then(|rating| rating.1.low),
            elo_high: rating.and_then(|rating| rating.1.high),
            rated_iteration: rating.map(|rating| rating.0),
            best_iteration: self.ratings.best,
            rating_summary: self.ratings.rating_summary(),
            playing_iteration: self.champion,
            ..metrics
        };
        self.metrics.insert(metrics).clone()
    }

    /// The defaults for its rules, if it has none yet.
    pub fn config(&self, catalog: &Catalog) -> Result<Config> {
        let catalog = &catalog.with_default(self.rules.clone());
        match self.config.is_empty() {
            true => Ok(Config::defaults(catalog)),
            false => Config::stored(
                catalog,
                Overrides::parse(&self.config, "the stored configuration")?,
            ),
        }
    }
}
