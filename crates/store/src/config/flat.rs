//! A configuration as one map from keys to values, in which form it is changed and compared.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Config;

/// Values by `table.name`.
pub type Flat = BTreeMap<String, Value>;

impl Config {
    /// Every setting, by `table.name`.
    #[doc(hidden)]
    pub fn flat(&self) -> Flat {
        let tables: BTreeMap<String, Map<String, Value>> = serde_json::to_value(self)
            .and_then(serde_json::from_value)
            .expect("a configuration is tables of keys");
        let mut flat = Flat::new();
        for (table, values) in tables {
            for (name, value) in values {
                flat.insert(format!("{table}.{name}"), value);
            }
        }
        flat
    }

    /// Takes every setting except the rules from `flat`.
    pub(super) fn with_flat(self, flat: &Flat) -> Config {
        Config {
            catalog: self.catalog,
            rules: self.rules,
            network: read_table(flat, "network"),
            growth: read_table(flat, "growth"),
            search: read_table(flat, "search"),
            self_play: read_table(flat, "self_play"),
            replay: read_table(flat, "replay"),
            training: read_table(flat, "training"),
            evaluation: read_table(flat, "evaluation"),
        }
    }

    /// Each key whose value is different in `newer`, with its old value and its new one.
    #[doc(hidden)]
    pub fn changes(&self, newer: &Config) -> Vec<(String, Value, Value)> {
        let mut old_values = self.flat();
        let mut changes = Vec::new();
        for (key, new) in newer.flat() {
            let old = old_values.remove(&key).unwrap_or_default();
            if old != new {
                changes.push((key, old, new));
            }
        }
        changes
    }
}

/// The name in a key of the form `table.name`, if the key belongs to `table`.
pub fn name_in<'a>(table: &str, key: &'a str) -> Option<&'a str> {
    key.strip_prefix(table)?.strip_prefix('.')
}

fn read_table<T: DeserializeOwned>(flat: &Flat, table: &str) -> T {
    let mut fields = Map::new();
    for (key, value) in flat {
        if let Some(name) = name_in(table, key) {
            fields.insert(name.to_owned(), value.clone());
        }
    }
    serde_json::from_value(fields.into()).expect("every value has its setting's type")
}
