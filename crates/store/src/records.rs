//! Files of game records.

mod reader;

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use nutcracker_engine::game::Game;
use nutcracker_engine::game::record::Record;
use nutcracker_engine::{Result, Task};
pub use reader::RecordReader;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lines;

/// Replays a record, and gives its length.
pub struct CountTurns;

impl Task<&Record> for CountTurns {
    type Output = usize;

    fn run_on<G: Game>(self, game: &G, record: &Record) -> Result<usize> {
        Ok(record.history(game)?.turns().len())
    }
}

/// A file that records are added to. It takes no game that it already held when it was opened.
pub struct RecordFile {
    pub path: PathBuf,
    /// Hashes of those games.
    games: HashSet<u64>,
    /// How many it has turned away.
    pub repeats: u64,
    /// Whether it ended in half a line, which has been cut off.
    pub was_torn: bool,
}

/// The fields that make two records the same game, as they were read or are to be written.
#[derive(Deserialize, Hash)]
struct GameKey {
    rules: Value,
    position: Option<String>,
    white: Option<String>,
    black: Option<String>,
    turns: String,
    result: Option<String>,
    #[serde(rename = "match")]
    place: Option<Place>,
}

/// In a match, the players are known by what they are, whatever they are called.
#[derive(Deserialize, Hash)]
struct Place {
    players: Value,
    game: Value,
}

impl GameKey {
    /// By the players' names, and for a game of a match also by the players themselves.
    fn hashes(mut self) -> impl Iterator<Item = u64> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let place = self.place.take();
        let named = hasher.hash_one(&self);
        let placed = place.map(|place| {
            hasher.hash_one(GameKey {
                white: None,
                black: None,
                place: Some(place),
                ..self
            })
        });
        [named].into_iter().chain(placed)
    }
}

impl RecordFile {
    pub fn open(path: &Path) -> Result<RecordFile> {
        let was_torn = lines::prepare::<Record>(path, "game records")?;
        let games = lines::sound::<GameKey>(path)?
            .flat_map(GameKey::hashes)
            .collect();
        Ok(RecordFile {
            path: path.to_owned(),
            games,
            repeats: 0,
            was_torn,
        })
    }

    /// For a caller that knows which games are missing, even if they are copies of others.
    pub fn taking_all(self) -> RecordFile {
        RecordFile {
            games: HashSet::new(),
            ..self
        }
    }

    fn holds(&self, record: &impl Serialize) -> bool {
        let key = || {
            serde_json::to_value(record)
                .and_then(serde_json::from_value::<GameKey>)
                .ok()
        };
        !self.games.is_empty()
            && key().is_some_and(|key| key.hashes().any(|hash| self.games.contains(&hash)))
    }

    pub fn add<S: Serialize>(&mut self, records: &[Record<S>]) -> Result<()> {
        let new: Vec<&Record<S>> = records
            .iter()
            .filter(|record| !self.holds(record))
            .collect();
        lines::append(&self.path, &new)?;
        self.repeats += (records.len() - new.len()) as u64;
        Ok(())
    }
}
