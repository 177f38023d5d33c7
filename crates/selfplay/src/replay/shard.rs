//! A shard: the file that holds one iteration's games. A resume refills the replay buffer from
//! them.

use std::path::Path;

use nutcracker_engine::game::{Game, RuleTable};
use nutcracker_engine::{Error, GameList, Games, Result, Task, limits};
use nutcracker_store::files;
use nutcracker_store::run_folder::SHARDS;
use nutcracker_store::sealed::{self, Format};
use serde::{Deserialize, Serialize};

use super::{Experience, ExperienceV1};

const FORMAT: Format = Format {
    tag: *b"NUTSHARD",
    version: 2,
    name: "replay shard",
};

/// The games of one iteration.
#[derive(Debug, Serialize, Deserialize)]
pub struct Shard {
    /// A [`RuleTable`] as JSON.
    rules: String,
    pub games: Vec<Experience>,
}

impl Shard {
    pub fn new(rules: &RuleTable, games: Vec<Experience>) -> Shard {
        Shard {
            rules: rules.to_json(),
            games,
        }
    }

    pub fn rules(&self) -> Result<RuleTable> {
        RuleTable::from_json(&self.rules)
    }

    pub fn positions(&self) -> u64 {
        self.games
            .iter()
            .map(|game| game.searches.len() as u64)
            .sum()
    }

    /// Checks every game against the rules, unless this program does not have those rules.
    pub fn verify(&self, games: &Games<impl GameList>) -> Result<()> {
        let Ok(rules) = games.complete(&self.rules()?) else {
            return Ok(());
        };
        games.run(&rules, self, ()).map_err(Error::damaged)
    }

    pub fn is_stored_at(path: &Path) -> bool {
        files::head(path, 8) == FORMAT.tag
    }

    /// Whether a file is a shard, or is named like one and may be a damaged one.
    pub fn is_meant_at(path: &Path) -> bool {
        Shard::is_stored_at(path)
            || path
                .extension()
                .is_some_and(|extension| extension == SHARDS.extension)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Shard> {
        if sealed::version(bytes) == Some(1) {
            let (rules, games): (String, Vec<ExperienceV1>) = FORMAT.open(bytes)?;
            let games = games.into_iter().map(Experience::from).collect();
            return Ok(Shard { rules, games });
        }
        FORMAT.open(bytes)
    }

    pub fn read(path: &Path) -> Result<Shard> {
        let bytes = files::read(path, limits::STORED_BYTES as u64)?;
        Shard::from_bytes(&bytes).map_err(|error| error.at(path.display()))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        FORMAT.seal(self)
    }

    /// The checksum that is stored in the first bytes of a shard's file.
    pub fn checksum(head: &[u8]) -> u64 {
        sealed::checksum(head)
    }
}

impl Task<()> for &Shard {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, (): ()) -> Result<()> {
        for experience in &self.games {
            experience.replay(game, |_, _| {})?;
        }
        Ok(())
    }
}
