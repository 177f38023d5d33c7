//! Games as lines of JSON.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::ensure;
use crate::game::{Ending, Game, History, registry};
use crate::io::{lines, sealed, text};
use crate::replay::Experience;
use crate::{Error, Result};

const VERSION: u32 = 1;
const UNFINISHED: &str = "*";

/// What self-play's search made of one turn.
#[derive(Clone, Debug, Serialize)]
struct Search {
    value: f32,
    draw: f32,
    policy: BTreeMap<String, f32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    #[serde(default)]
    version: u64,
    pub rules: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    position: Option<String>,
    #[serde(default)]
    pub white: String,
    #[serde(default)]
    pub black: String,
    turns: String,
    #[serde(default)]
    pub result: String,
    #[serde(default)]
    pub reason: Option<String>,
    /// One for each turn, and `null` for a random one.
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    searches: Vec<Option<Search>>,
}

impl Record {
    pub fn new<G: Game>(history: &History<G>, [white, black]: [&str; 2], ending: Option<Ending>) -> Record {
        Record {
            version: VERSION.into(),
            rules: registry::to_record(&history.game().rules()),
            position: history.start_text(),
            white: white.to_owned(),
            black: black.to_owned(),
            turns: history.turns_text(),
            result: ending.map_or(UNFINISHED, |ending| ending.outcome.text()).to_owned(),
            reason: ending.map(|ending| ending.reason.to_owned()),
            searches: Vec::new(),
        }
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
        let searches = std::iter::repeat_n(None, experience.random_turns()).chain(searched).collect();
        Ok(Record { searches, ..Record::new(&history, [player; 2], Some(ending)) })
    }

    pub fn parse(line: &str) -> Result<Record> {
        let unreadable = |cause| Error::input(format!("this is not a game record: {cause}"));
        let fields: Value = serde_json::from_str(line).map_err(unreadable)?;
        sealed::check_version("record", fields["version"].as_u64().unwrap_or(0), VERSION)?;
        let record: Record = serde_json::from_value(fields).map_err(unreadable)?;
        registry::AnyGame::from_record(&record.rules).map(|_| record)
    }

    /// Replays the turns. Fails unless the record is of this game, and agrees with its rules about the result.
    pub fn history<G: Game>(&self, game: &G) -> Result<History<G>> {
        registry::AnyGame::from_record(&self.rules)?.rules().expect_same("the record", &game.rules(), "the player")?;
        let history = History::parse(game, self.position.as_deref(), &self.turns)?;
        if let Some(result) = history.ending().map(|ending| ending.outcome.text()) {
            let agrees = ["", UNFINISHED, result].contains(&self.result.as_str());
            ensure!(agrees, "the result is given as {}, but the turns end in {result}", text::quoted(&self.result));
        }
        Ok(history)
    }
}

/// A file that records are added to.
pub struct RecordFile(PathBuf);

impl RecordFile {
    pub fn open(path: &Path) -> Result<RecordFile> {
        lines::prepare::<Record>(path, "game records").map(|()| RecordFile(path.to_owned()))
    }

    pub fn add(&self, records: &[Record]) -> Result<()> {
        lines::append(&self.0, records)
    }
}
