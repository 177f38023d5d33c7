//! A game, and what is asked about it.

use std::time::Duration;

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Level, Limit, Lines};
use nutcracker_engine::{Error, Result, ensure, limits, text};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Search;

/// The options of a search, in every binding.
pub const SEARCH_KEYS: &[&str] = &["sims", "movetime", "level", "seed", "lines", "only"];

/// Numbers are read as on the command line, so that a wrong one gets the same message.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    pub rules: Option<Value>,
    pub position: Option<String>,
    pub turns: String,
    /// Whether the position is that of a stored game, and so is taken as it is.
    pub stored: bool,
    /// For `load`: records, a position or a list of turns.
    pub text: String,
    level: Option<Value>,
    sims: Option<Value>,
    movetime: Option<Value>,
    seed: Option<Value>,
    lines: Option<Value>,
    /// Turns, in one text or in a list.
    only: Option<Value>,
}

fn written(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn read<T>(
    name: &str,
    value: &Option<Value>,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    value
        .as_ref()
        .map(|value| parse(&written(value)).map_err(|error| error.at(name)))
        .transpose()
}

impl Request {
    /// Refuses a key that `method` has no use for.
    pub fn read(method: &str, fields: Map<String, Value>) -> Result<Request> {
        let keys = match method {
            "load" => vec!["rules", "text"],
            // `state` does not search, but one object may serve for both questions.
            _ => [&["rules", "position", "turns", "stored"], SEARCH_KEYS].concat(),
        };
        Request::with_keys(&keys, fields)
    }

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

    /// What it asks of a search in `history`.
    pub fn search<G: Game>(&self, history: &History<G>) -> Result<Search<G>> {
        Ok(Search {
            limit: self.limit()?,
            level: read("level", &self.level, Level::parse)?,
            seed: read("seed", &self.seed, |written| {
                text::whole(written, 0, u64::MAX)
            })?,
            lines: self.lines(history)?,
        })
    }

    fn limit(&self) -> Result<Limit> {
        let simulations = read("sims", &self.sims, |written| {
            text::whole(written, 0, limits::SIMULATIONS)
        })?;
        let milliseconds = read("movetime", &self.movetime, |written| {
            text::whole(written, 1, limits::MILLISECONDS)
        })?;
        Ok(Limit {
            simulations,
            time: milliseconds.map(Duration::from_millis),
            ..Limit::NONE
        })
    }

    fn lines<G: Game>(&self, history: &History<G>) -> Result<Lines<G::Turn>> {
        let count = read("lines", &self.lines, |written| {
            text::whole(written, 1, limits::LINES as u64)
        })?;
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
