//! Reads a request: a game, and the options of a search in it.

use std::time::Duration;

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Level, Limit, Lines};
use nutcracker_engine::{Error, Result, ensure, limits, text};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Search;

/// The options of a search, in every binding.
pub const SEARCH_KEYS: &[&str] = &["sims", "movetime", "level", "seed", "lines", "only"];

/// The fields of a request. Numbers are parsed as on the command line, so that a wrong one gets the
/// same message.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    pub rules: Option<Value>,
    pub position: Option<String>,
    pub turns: String,
    /// Whether the position comes from a stored game, and so need not be reachable.
    pub stored: bool,
    /// For `load`: records, a position or a list of turns.
    pub text: String,
    level: Option<Value>,
    sims: Option<Value>,
    movetime: Option<Value>,
    seed: Option<Value>,
    lines: Option<Value>,
    /// Turns, as one string or as a list.
    only: Option<Value>,
}

/// A value as it would be written on the command line.
fn written(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Parses a field that may be absent. An error names the field.
fn parse_field<T>(
    name: &str,
    value: &Option<Value>,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    let Some(value) = value else {
        return Ok(None);
    };
    let parsed = parse(&written(value)).map_err(|error| error.at(name))?;
    Ok(Some(parsed))
}

fn whole_field(name: &str, value: &Option<Value>, least: u64, most: u64) -> Result<Option<u64>> {
    parse_field(name, value, |written| text::whole(written, least, most))
}

impl Request {
    /// Refuses a key that `method` has no use for.
    pub fn read(method: &str, fields: Map<String, Value>) -> Result<Request> {
        let keys = match method {
            "load" => vec!["rules", "text"],
            // `state` does not search, but a caller may send it the same object as `think`.
            _ => [&["rules", "position", "turns", "stored"], SEARCH_KEYS].concat(),
        };
        Request::with_keys(&keys, fields)
    }

    /// Refuses any key that is not among `keys`.
    pub fn with_keys(keys: &[&str], fields: Map<String, Value>) -> Result<Request> {
        let mut known = Map::new();
        for (key, value) in fields {
            let key = text::choice(&key, keys)?;
            ensure!(
                known.insert(key.to_owned(), value).is_none(),
                "`{key}` is given twice"
            );
        }
        serde_json::from_value(known.into()).map_err(Error::input)
    }

    /// The options of a search in `history`.
    pub fn search<G: Game>(&self, history: &History<G>) -> Result<Search<G>> {
        Ok(Search {
            limit: self.limit()?,
            level: parse_field("level", &self.level, Level::parse)?,
            seed: whole_field("seed", &self.seed, 0, u64::MAX)?,
            lines: self.lines(history)?,
        })
    }

    fn limit(&self) -> Result<Limit> {
        let simulations = whole_field("sims", &self.sims, 0, limits::SIMULATIONS)?;
        let milliseconds = whole_field("movetime", &self.movetime, 1, limits::MILLISECONDS)?;
        Ok(Limit {
            simulations,
            time: milliseconds.map(Duration::from_millis),
            ..Limit::NONE
        })
    }

    fn lines<G: Game>(&self, history: &History<G>) -> Result<Lines<G::Turn>> {
        let count = whole_field("lines", &self.lines, 1, limits::LINES as u64)?;
        let only = match &self.only {
            Some(Value::Array(turns)) => turns.iter().map(written).collect::<Vec<_>>().join(" "),
            Some(turns) => written(turns),
            None => String::new(),
        };
        ensure!(
            self.only.is_none() || !history.game().split_turns(&only).is_empty(),
            "`only` needs a turn"
        );
        Lines::parse(history, &only, count.map(|count| count as usize))
            .map_err(|error| error.at("only"))
    }
}
