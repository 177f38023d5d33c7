//! Settings as a user gave them, and how they are checked against their declarations.

use nutcracker_engine::settings::{Setting, normalize_name, parse_value};
use nutcracker_engine::{Error, Result, text};
use serde_json::Value;

use super::flat::{Flat, name_in};

/// The key that picks a preset of the rules. No table declares it.
pub(super) const PRESET: &str = "rules.preset";

/// The settings from one source, such as a file or the command line. They are checked only when
/// they are applied.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub(super) entries: Vec<Override>,
}

/// One key, with the value that a user gave it.
#[derive(Clone, Debug)]
pub(super) struct Override {
    pub key: String,
    pub value: Value,
    /// Where it was given, such as `my.toml:3` or `--set`. It may be empty.
    pub place: String,
}

impl Overrides {
    /// A single setting. `place` says where it was given, for error messages, and may be empty.
    pub fn setting(key: &str, value: &str, place: &str) -> Overrides {
        Overrides {
            entries: vec![Override::new(key, value, place)],
        }
    }

    /// The arguments of `--set`.
    pub fn assignments(assignments: &[String]) -> Result<Overrides> {
        let mut entries = Vec::new();
        for assignment in assignments {
            let Some((key, value)) = assignment.split_once('=') else {
                return Err(Error::input(format!(
                    "--set {}: write KEY=VALUE, as in search.simulations=64",
                    text::quoted(assignment)
                )));
            };
            entries.push(Override::new(key, value, "--set"));
        }
        Ok(Overrides { entries })
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.key.as_str())
    }

    pub fn sets(&self, key: &str) -> bool {
        self.keys().any(|own| own == key)
    }

    /// The checked value of each key except the rules, which [`Overrides::rules`] resolves.
    pub(super) fn values(&self, settings: &[Setting]) -> Result<Flat> {
        let mut values = Flat::new();
        for entry in &self.entries {
            if entry.rule_name().is_none() {
                values.insert(entry.key.clone(), entry.checked_value(settings)?);
            }
        }
        Ok(values)
    }
}

impl Override {
    pub fn new(key: &str, value: &str, place: &str) -> Override {
        Override {
            key: normalize_name(key),
            value: value.trim().trim_matches(['"', '\'']).into(),
            place: place.to_owned(),
        }
    }

    /// For a key under `[rules]`, its name within that table.
    pub fn rule_name(&self) -> Option<&str> {
        name_in("rules", &self.key)
    }

    /// The value in the type of its setting. Fails for an unknown key, or a value out of bounds.
    pub fn checked_value(&self, settings: &[Setting]) -> Result<Value> {
        let Some(setting) = settings.iter().find(|setting| setting.key == self.key) else {
            return Err(self.locate(unknown_key(&self.key, settings)));
        };
        parse_value(&as_text(&self.value), setting.allowed)
            .map_err(|error| self.locate(error.at(&self.key).about_key(&self.key)))
    }

    /// Adds to an error the place where this key was given.
    pub fn locate(&self, error: Error) -> Error {
        if self.place.is_empty() {
            error
        } else {
            error.at(&self.place)
        }
    }
}

/// A value as it would be written on the command line.
pub(super) fn as_text(value: &Value) -> String {
    match value {
        Value::String(word) => word.clone(),
        other => other.to_string(),
    }
}

/// Suggests the same name in another table if there is one, and otherwise the most similar key.
fn unknown_key(key: &str, settings: &[Setting]) -> Error {
    let mut candidates: Vec<&str> = settings.iter().map(|known| known.key.as_str()).collect();
    candidates.push(PRESET);
    let has_same_name = |known: &&str| known.rsplit('.').next() == key.rsplit('.').next();
    if candidates.iter().any(has_same_name) {
        candidates.retain(has_same_name);
    }
    let hint = text::suggestion(key, candidates);
    Error::input(format!("unknown key {}{hint}", text::quoted(key))).about_key(key)
}
