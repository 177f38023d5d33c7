//! What trainer and workers send each other.

use nutcracker_engine::game::{Game, RuleTable};
use nutcracker_engine::{Catalog, Result};
use nutcracker_selfplay::Round;
use nutcracker_selfplay::replay::{Experience, ExperienceV1};
use nutcracker_store::Config;
use nutcracker_store::config::Overrides;
use nutcracker_store::sealed::{self, Format};
use serde::{Deserialize, Serialize};

use crate::MOST_NAME_BYTES;

const MOST_BYTES: usize = 16 << 20;
const ASSIGNMENT: Format<MOST_BYTES> = Format {
    tag: *b"NUTASSIG",
    version: 1,
    name: "trainer's assignment",
};
const BATCH: Format<MOST_BYTES> = Format {
    tag: *b"NUTBATCH",
    version: 2,
    name: "batch of games",
};
/// An assignment has at most so many positions to restart from.
const MOST_STARTS: usize = 4096;

/// All that a worker needs to play, apart from the model.
#[derive(Debug, Serialize, Deserialize)]
pub struct Assignment {
    rules: String,
    config: String,
    /// Positions that games may restart from.
    pub starts: Vec<String>,
    /// The iterations that the run has finished. With gating, the model's own number may be far
    /// lower.
    pub iteration: u64,
}

impl Assignment {
    pub fn new<G: Game>(round: &Round<G>, iteration: u64) -> Assignment {
        let starts = round
            .starts
            .iter()
            .take(MOST_STARTS)
            .map(|start| round.game.format_position(start))
            .collect();
        Assignment {
            rules: round.config.rules.to_json(),
            config: round.config.to_toml(),
            starts,
            iteration,
        }
    }

    pub fn config(&self, catalog: &Catalog) -> Result<Config> {
        let stored = Overrides::parse(&self.config, "the trainer's configuration")?;
        Config::stored(
            &catalog.with_default(RuleTable::from_json(&self.rules)?),
            stored,
        )
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        ASSIGNMENT.seal(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Assignment> {
        ASSIGNMENT.open(bytes)
    }
}

/// Some games of one worker.
#[derive(Debug, Serialize, Deserialize)]
pub struct GameBatch {
    pub rules: String,
    /// What the user calls the worker.
    pub label: String,
    /// A random id that a worker picks each time it starts.
    pub sender: u64,
    /// Counts that sender's batches, so that the trainer can recognise a duplicate.
    pub number: u64,
    /// The assignment's iteration.
    pub iteration: u64,
    pub games: Vec<Experience>,
}

impl GameBatch {
    pub const GAMES: usize = 16;
    const MOST_PACKED_BYTES: usize = 4 << 20;

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        BATCH.seal(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<GameBatch> {
        // The server may still hold batches from before an upgrade.
        if sealed::version(bytes) == Some(1) {
            let (rules, label, sender, number, iteration, games) = BATCH.open(bytes)?;
            let games: Vec<ExperienceV1> = games;
            return Ok(GameBatch {
                rules,
                label,
                sender,
                number,
                iteration,
                games: games.into_iter().map(Experience::from).collect(),
            });
        }
        BATCH.open(bytes)
    }

    /// Reads and checks a worker's message. The error is the reason for dropping it, in one word.
    pub fn accept<G: Game>(
        bytes: &[u8],
        game: &G,
        config: &Config,
        iteration: u64,
    ) -> Result<GameBatch, &'static str> {
        if bytes.len() > GameBatch::MOST_PACKED_BYTES {
            return Err("oversized");
        }
        let mut batch = GameBatch::from_bytes(bytes).map_err(|_| "damaged")?;
        if batch.games.len() > GameBatch::GAMES || batch.label.len() > MOST_NAME_BYTES {
            return Err("oversized");
        }
        if batch.rules != config.rules.to_json() || batch.iteration > iteration + 1 {
            return Err("foreign");
        }
        if batch.iteration + config.self_play.stale_after < iteration {
            return Err("stale");
        }
        for experience in &mut batch.games {
            experience.replay(game, |_, _| {}).map_err(|_| "illegal")?;
            // Simulations add to the budget for rating, so a worker may claim no more than it was
            // asked for. A game that was resigned had one more search than it holds.
            let asked = (experience.searches.len() as u64 + 1) * config.search.simulations;
            experience.simulations = experience.simulations.min(asked);
        }
        batch.label.retain(|letter| !letter.is_control());
        Ok(batch)
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_engine::game::Outcome;

    use super::*;

    #[test]
    fn a_version_1_batch_opens_whole() {
        let search = (-16_384i16, 0i16, vec![(3u32, 32_767u16)]);
        let turns = vec![3u32];
        let game = (
            None::<String>,
            turns,
            vec![search],
            Outcome::Draw,
            "quiet",
            6u64,
            80u64,
        );
        let old = Format::<MOST_BYTES> {
            version: 1,
            ..BATCH
        };
        let bytes = old
            .seal(&("{}", "label", 7u64, 8u64, 9u64, vec![game]))
            .unwrap();

        let batch = GameBatch::from_bytes(&bytes).unwrap();
        assert_eq!([batch.sender, batch.number, batch.iteration], [7, 8, 9]);
        let game = &batch.games[0];
        assert_eq!([game.iteration, game.simulations], [6, 80]);
        assert_eq!(game.searches[0].policy, [(3, 32_767)]);
        assert!((game.searches[0].value().score + 0.5).abs() < 1e-4);
    }
}
