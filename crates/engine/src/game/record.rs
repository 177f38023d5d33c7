//! A game as one line of JSON.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{Ending, Game, History, Outcome};
use crate::refusal::Refusal;
use crate::{Catalog, Error, Result, ensure, limits, text};

/// The version that records are written in. Version 1 had no `match`.
pub const VERSION: u32 = 2;
const UNFINISHED: &str = "*";

/// What self-play's search made of one turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    pub value: f32,
    pub draw: f32,
    pub policy: BTreeMap<String, f32>,
}

/// A search of which only the presence matters. Most readers need no more, and the searches are
/// most of a record.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "IgnoredAny")]
pub struct UnreadSearch {}

impl From<IgnoredAny> for UnreadSearch {
    fn from(_: IgnoredAny) -> UnreadSearch {
        UnreadSearch {}
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "S: Deserialize<'de>"))]
pub struct Record<S = UnreadSearch> {
    #[serde(default, deserialize_with = "default_for_null")]
    pub version: u64,
    pub rules: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    position: Option<String>,
    #[serde(default, deserialize_with = "default_for_null")]
    pub white: String,
    #[serde(default, deserialize_with = "default_for_null")]
    pub black: String,
    #[serde(deserialize_with = "joined_turns")]
    turns: String,
    #[serde(default, deserialize_with = "default_for_null")]
    pub result: String,
    #[serde(default)]
    pub reason: Option<String>,
    /// Which game of which match it is.
    #[serde(default, rename = "match", skip_serializing_if = "Option::is_none")]
    pub place: Option<Value>,
    /// One for each turn, and `null` for a random one.
    #[serde(
        default = "Vec::new",
        deserialize_with = "default_for_null",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub searches: Vec<Option<S>>,
}

/// Tools that write tables give `null` for a field that a record lacks.
fn default_for_null<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(
    field: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(field)?.unwrap_or_default())
}

fn joined_turns<'de, D: Deserializer<'de>>(field: D) -> Result<String, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "`turns` must be a string, or a list of strings")]
    enum Turns {
        Joined(String),
        Listed(Vec<String>),
    }
    Ok(match Turns::deserialize(field)? {
        Turns::Joined(turns) => turns,
        Turns::Listed(turns) => turns.join(" "),
    })
}

fn outcome_of(result: &str) -> Option<Outcome> {
    [Outcome::WhiteWins, Outcome::Draw, Outcome::BlackWins]
        .into_iter()
        .find(|outcome| outcome.text() == result)
}

/// A result as the program writes it. It may be empty.
fn plain_result(written: &str) -> Result<String> {
    let result = written
        .replace(char::is_whitespace, "")
        .replace(['–', '—'], "-")
        .replace('½', "1/2");
    ensure!(
        outcome_of(&result).is_some() || result.is_empty() || result == UNFINISHED,
        "the `result` {} is none of 1-0, 0-1, 1/2-1/2, and * for an unfinished game",
        text::quoted(written)
    );
    Ok(result)
}

impl Record {
    pub fn new<G: Game>(
        history: &History<G>,
        players: [&str; 2],
        ending: Option<Ending>,
    ) -> Record {
        Record::with_searches(history, players, ending, Vec::new())
    }

    pub fn parse(line: &str, catalog: &Catalog) -> Result<Record> {
        Record::parse_with_searches(line, catalog)
    }

    pub fn in_match(self, place: Value) -> Record {
        Record {
            place: Some(place),
            ..self
        }
    }
}

/// Why a line could not be read as a record.
fn unreadable(line: &str, cause: serde_json::Error) -> Error {
    // A later version may have other fields.
    let fields: Value = serde_json::from_str(line).unwrap_or_default();
    if let Err(error) =
        limits::check_version("record", fields["version"].as_u64().unwrap_or(0), VERSION)
    {
        return error;
    }
    if serde_json::from_str::<Record>(line).is_ok() {
        return Error::input(format!("its `searches` cannot be read: {cause}"));
    }
    Error::input(format!("this is not a game record: {cause}"))
}

impl<S: DeserializeOwned> Record<S> {
    pub fn with_searches<G: Game>(
        history: &History<G>,
        [white, black]: [&str; 2],
        ending: Option<Ending>,
        searches: Vec<Option<S>>,
    ) -> Record<S> {
        Record {
            version: VERSION.into(),
            rules: Catalog::of(history.game()).to_record(&history.game().rules()),
            position: history.start_text(),
            white: white.to_owned(),
            black: black.to_owned(),
            turns: history.turns_text(),
            result: ending
                .map_or(UNFINISHED, |ending| ending.outcome.text())
                .to_owned(),
            reason: ending.map(|ending| ending.reason.to_owned()),
            place: None,
            searches,
        }
    }

    pub fn parse_with_searches(line: &str, catalog: &Catalog) -> Result<Record<S>> {
        let mut record: Record<S> =
            serde_json::from_str(line).map_err(|cause| unreadable(line, cause))?;
        record.check_version()?;
        catalog.of_record(&record.rules)?;
        record.result = plain_result(&record.result)?;
        Ok(record)
    }

    /// What its `result` says, unless that is unfinished.
    pub fn outcome(&self) -> Option<Outcome> {
        outcome_of(&self.result)
    }

    /// The first turns, which the players did not choose: a match's opening, or the random turns of
    /// self-play.
    pub fn opening_turns(&self) -> usize {
        let of_match = self
            .place
            .as_ref()
            .and_then(|place| place["opening_turns"].as_u64());
        // A list of nothing but `null` says only that no search was recorded.
        let random_turns = self.searches.iter().position(Option::is_some).unwrap_or(0);
        of_match.map_or(random_turns, |turns| turns as usize)
    }

    pub fn check_version(&self) -> Result<()> {
        limits::check_version("record", self.version, VERSION)
    }

    /// Fails, naming both and what differs, unless it has the rules of `game`.
    pub fn expect_rules<G: Game>(&self, own_name: &str, game: &G, other_name: &str) -> Result<()> {
        let catalog = Catalog::of(game);
        let of_other_game = |_| {
            let games = format!(
                "the game is {} against {}",
                self.rules,
                catalog.describe(&catalog.rules)
            );
            Error::input(format!(
                "the rules of {own_name} and {other_name} differ: {}",
                games.replace('"', "")
            ))
        };
        catalog
            .of_record(&self.rules)
            .map_err(of_other_game)?
            .expect_same(own_name, &catalog.rules, other_name)
    }

    /// Replays the turns. Fails unless the record is of this game, and agrees with its rules about
    /// the result.
    pub fn history<G: Game>(&self, game: &G) -> Result<History<G>> {
        self.expect_rules("the record", game, "the player")?;
        let history = History::restore(game, self.position.as_deref(), &self.turns)?;
        if let Some(result) = history.ending().map(|ending| ending.outcome.text()) {
            let agrees = ["", UNFINISHED, result].contains(&self.result.as_str());
            Refusal::WrongResult {
                given: text::quoted(&self.result),
                result,
            }
            .unless(agrees)?;
        }
        Ok(history)
    }
}
