//! A game's rules as plain data, which is how files store them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Result};

/// A set of rules by value, for any game: the `[rules]` table of a configuration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RuleTable(
    /// The settings by their keys.
    pub BTreeMap<String, Value>,
);

impl RuleTable {
    /// The rules of a game that a name describes fully.
    pub fn named(name: &str) -> RuleTable {
        RuleTable(BTreeMap::from([("preset".to_owned(), name.into())]))
    }

    /// The same rules with one more setting.
    pub fn with(mut self, key: &str, value: i64) -> RuleTable {
        self.0.insert(key.to_owned(), value.into());
        self
    }

    /// The value of a setting that is a whole number.
    pub fn number(&self, key: &str) -> Option<i64> {
        self.0.get(key)?.as_i64()
    }

    /// What the user calls the game. In every stored format, a table without a name belongs to
    /// Nutcrackers.
    pub fn game_name(&self) -> &str {
        self.preset().unwrap_or("Nutcrackers")
    }

    /// The name that was given to [`RuleTable::named`], which tells one game from another.
    pub fn preset(&self) -> Option<&str> {
        self.0.get("preset")?.as_str()
    }

    /// The table as a JSON object, as files store it.
    pub fn to_json(&self) -> String {
        Value::from_iter(self.0.clone()).to_string()
    }

    /// Reads what [`RuleTable::to_json`] writes.
    pub fn from_json(text: &str) -> Result<RuleTable> {
        serde_json::from_str(text).map_err(|cause| {
            Error::damaged(format!("its rules cannot be read: {cause}")).caused_by(cause)
        })
    }

    /// Fails, naming the settings that differ, unless both tables are the same.
    pub fn expect_same(&self, own_name: &str, other: &RuleTable, other_name: &str) -> Result<()> {
        if self == other {
            return Ok(());
        }
        let error_about = |differences: String| {
            Error::input(format!(
                "the rules of {own_name} and {other_name} differ: {differences}"
            ))
        };
        if self.preset() != other.preset() {
            let (ours, theirs) = (self.game_name(), other.game_name());
            return Err(error_about(format!("the game is {ours} against {theirs}")));
        }
        let keys = self.differing_keys(other);
        let mut differences = Vec::new();
        for key in &keys {
            let (ours, theirs) = (self.describe_value(key), other.describe_value(key));
            differences.push(format!("rules.{key} is {ours} against {theirs}"));
        }
        let mut error = error_about(differences.join(", "));
        for key in keys {
            error = error.about_key(format!("rules.{key}"));
        }
        Err(error)
    }

    fn differing_keys<'a>(&'a self, other: &'a RuleTable) -> BTreeSet<&'a String> {
        let all_keys = self.0.keys().chain(other.0.keys());
        all_keys
            .filter(|&key| self.0.get(key) != other.0.get(key))
            .collect()
    }

    fn describe_value(&self, key: &str) -> String {
        match self.0.get(key) {
            Some(value) => value.to_string(),
            None => "the default".to_owned(),
        }
    }
}
