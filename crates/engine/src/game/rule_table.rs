use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Result};

/// A set of rules by value, for any game: the `[rules]` table of a configuration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RuleTable(pub BTreeMap<String, Value>);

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

    /// What the user calls the game. In every stored format, a table without a name is one of
    /// Nutcrackers.
    pub fn game_name(&self) -> &str {
        self.preset().unwrap_or("Nutcrackers")
    }

    /// The name that the table was made with, which tells one game from another.
    pub fn preset(&self) -> Option<&str> {
        self.0.get("preset")?.as_str()
    }

    /// As files store it.
    pub fn to_json(&self) -> String {
        Value::from_iter(self.0.clone()).to_string()
    }

    /// Reads what [`RuleTable::to_json`] writes.
    pub fn from_json(text: &str) -> Result<RuleTable> {
        serde_json::from_str(text)
            .map_err(|cause| Error::damaged(format!("its rules cannot be read: {cause}")))
    }

    /// Fails, naming the settings that differ, unless both tables are the same.
    pub fn expect_same(&self, own_name: &str, other: &RuleTable, other_name: &str) -> Result<()> {
        if self == other {
            return Ok(());
        }
        let show = |table: &RuleTable, key: &str| {
            table
                .0
                .get(key)
                .map_or("the default".to_owned(), Value::to_string)
        };
        let differences: Vec<String> = if self.preset() == other.preset() {
            let keys: BTreeSet<&String> = self.0.keys().chain(other.0.keys()).collect();
            let differing = keys
                .into_iter()
                .filter(|&key| self.0.get(key) != other.0.get(key));
            differing
                .map(|key| {
                    format!(
                        "rules.{key} is {} against {}",
                        show(self, key),
                        show(other, key)
                    )
                })
                .collect()
        } else {
            vec![format!(
                "the game is {} against {}",
                self.game_name(),
                other.game_name()
            )]
        };
        Err(Error::input(format!(
            "the rules of {own_name} and {other_name} differ: {}",
            differences.join(", ")
        )))
    }
}
