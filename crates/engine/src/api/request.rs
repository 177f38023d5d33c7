//! A game, and what is asked about it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::players::{Level, Limit};
use crate::{Error, Result, ensure, limits, text};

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
}

fn read<T>(name: &str, value: &Option<Value>, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    let written = value.as_ref().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    written.map(|written| parse(&written).map_err(|error| error.at(name))).transpose()
}

impl Request {
    /// Refuses a key that `method` has no use for.
    pub fn read(method: &str, fields: Map<String, Value>) -> Result<Request> {
        let keys: &[&str] = match method {
            "load" => &["rules", "text"],
            // `state` does not search, but one object may serve for both questions.
            _ => &["rules", "position", "turns", "stored", "sims", "movetime", "level", "seed"],
        };
        Request::with_keys(keys, fields)
    }

    pub fn with_keys(keys: &[&str], fields: Map<String, Value>) -> Result<Request> {
        let mut known = Map::new();
        for (key, value) in fields {
            let key = text::choice(&key, keys)?;
            ensure!(known.insert(key.to_owned(), value).is_none(), "`{key}` is given twice");
        }
        serde_json::from_value(known.into()).map_err(Error::input)
    }

    pub fn level(&self) -> Result<Option<Level>> {
        read("level", &self.level, Level::parse)
    }

    pub fn seed(&self) -> Result<Option<u64>> {
        read("seed", &self.seed, |written| text::whole(written, 0, u64::MAX))
    }

    pub fn limit(&self) -> Result<Limit> {
        let simulations = read("sims", &self.sims, |written| text::whole(written, 0, limits::SIMULATIONS))?;
        let milliseconds = read("movetime", &self.movetime, |written| text::whole(written, 1, limits::MILLISECONDS))?;
        Ok(Limit { simulations, time: milliseconds.map(Duration::from_millis), ..Limit::NONE })
    }
}
