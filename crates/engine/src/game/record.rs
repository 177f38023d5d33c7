//! A game as one line of JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Ending, Game, History};
use crate::refusal::Refusal;
use crate::{Catalog, Error, Result, limits, text};

/// Version 2 adds `match`. A record without it is still written as version 1.
pub const VERSION: u32 = 2;
const UNFINISHED: &str = "*";

/// What self-play's search made of one turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    pub value: f32,
    pub draw: f32,
    pub policy: BTreeMap<String, f32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    #[serde(default)]
    pub version: u64,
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
    /// Which game of which match it is.
    #[serde(default, rename = "match", skip_serializing_if = "Option::is_none")]
    pub place: Option<Value>,
    /// One for each turn, and `null` for a random one.
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pub searches: Vec<Option<Search>>,
}

impl Record {
    pub fn new<G: Game>(history: &History<G>, [white, black]: [&str; 2], ending: Option<Ending>) -> Record {
        Record {
            version: 1,
            rules: Catalog::of(history.game()).to_record(&history.game().rules()),
            position: history.start_text(),
            white: white.to_owned(),
            black: black.to_owned(),
            turns: history.turns_text(),
            result: ending.map_or(UNFINISHED, |ending| ending.outcome.text()).to_owned(),
            reason: ending.map(|ending| ending.reason.to_owned()),
            place: None,
            searches: Vec::new(),
        }
    }

    pub fn parse(line: &str, catalog: &Catalog) -> Result<Record> {
        let unreadable = |cause| Error::input(format!("this is not a game record: {cause}"));
        let fields: Value = serde_json::from_str(line).map_err(unreadable)?;
        limits::check_version("record", fields["version"].as_u64().unwrap_or(0), VERSION)?;
        let record: Record = serde_json::from_value(fields).map_err(unreadable)?;
        catalog.of_record(&record.rules).map(|_| record)
    }

    pub fn in_match(self, place: Value) -> Record {
        Record { version: VERSION.into(), place: Some(place), ..self }
    }

    pub fn check_version(&self) -> Result<()> {
        limits::check_version("record", self.version, VERSION)
    }

    /// Fails, naming both and what differs, unless it has the rules of `game`.
    pub fn expect_rules<G: Game>(&self, own_name: &str, game: &G, other_name: &str) -> Result<()> {
        let catalog = Catalog::of(game);
        let of_other_game = |_| {
            let games = format!("the game is {} against {}", self.rules, catalog.describe(&catalog.rules));
            Error::input(format!("the rules of {own_name} and {other_name} differ: {}", games.replace('"', "")))
        };
        catalog.of_record(&self.rules).map_err(of_other_game)?.expect_same(own_name, &catalog.rules, other_name)
    }

    /// Replays the turns. Fails unless the record is of this game, and agrees with its rules about the result.
    pub fn history<G: Game>(&self, game: &G) -> Result<History<G>> {
        self.expect_rules("the record", game, "the player")?;
        let history = History::restore(game, self.position.as_deref(), &self.turns)?;
        if let Some(result) = history.ending().map(|ending| ending.outcome.text()) {
            let agrees = ["", UNFINISHED, result].contains(&self.result.as_str());
            Refusal::WrongResult { given: text::quoted(&self.result), result }.unless(agrees)?;
        }
        Ok(history)
    }
}
