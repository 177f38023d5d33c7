//! Records of self-play, and files of records.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

pub use crate::game::record::Record;
use crate::game::record::{Search, VERSION};
use crate::game::{Ending, Game};
use crate::io::lines;
use crate::replay::Experience;
use crate::{Result, limits};

impl Record {
    pub fn in_match(mut self, place: Value) -> Record {
        self.version = VERSION.into();
        self.place = Some(place);
        self
    }

    pub fn check_version(&self) -> Result<()> {
        limits::check_version("record", self.version, VERSION)
    }

    pub fn of_experience<G: Game>(game: &G, experience: &Experience, player: &str) -> Result<Record> {
        let mut entries = Vec::new();
        let history = experience.replay(game, |turn, share| entries.push((game.format_turn(turn), share)))?;
        let mut entries = entries.into_iter();
        let searched = experience.searches.iter().map(|searched| {
            let policy = entries.by_ref().take(searched.policy.len()).collect();
            Some(Search { value: searched.value().score, draw: searched.value().draw, policy })
        });
        let ending = history.ending().unwrap_or(Ending::win(history.mover().other(), Experience::RESIGNED));
        let mut record = Record::new(&history, [player; 2], Some(ending));
        record.searches = std::iter::repeat_n(None, experience.random_turns()).chain(searched).collect();
        Ok(record)
    }
}

/// A file that records are added to. It takes no game that it already held when it was opened.
pub struct RecordFile {
    pub path: PathBuf,
    /// Hashes of those games.
    games: HashSet<u64>,
    /// How many it has turned away.
    pub repeats: u64,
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
        let placed =
            place.map(|place| hasher.hash_one(GameKey { white: None, black: None, place: Some(place), ..self }));
        [named].into_iter().chain(placed)
    }
}

impl RecordFile {
    pub fn open(path: &Path) -> Result<RecordFile> {
        lines::prepare::<Record>(path, "game records")?;
        let games = lines::sound::<GameKey>(path)?.flat_map(GameKey::hashes).collect();
        Ok(RecordFile { path: path.to_owned(), games, repeats: 0 })
    }

    /// For a caller that knows which games are missing, even if they are copies of others.
    pub fn taking_all(self) -> RecordFile {
        RecordFile { games: HashSet::new(), ..self }
    }

    fn holds(&self, record: &Record) -> bool {
        let key = || serde_json::to_value(record).and_then(serde_json::from_value::<GameKey>).ok();
        !self.games.is_empty() && key().is_some_and(|key| key.hashes().any(|hash| self.games.contains(&hash)))
    }

    pub fn add(&mut self, records: &[Record]) -> Result<()> {
        let new: Vec<&Record> = records.iter().filter(|record| !self.holds(record)).collect();
        lines::append(&self.path, &new)?;
        self.repeats += (records.len() - new.len()) as u64;
        Ok(())
    }
}
