//! Settings as a user gave them, each with its place, and their reading into typed values.

use std::collections::BTreeMap;
use std::path::Path;

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::settings::{Setting, normalize_name, parse_value};
use nutcracker_engine::{Catalog, Error, Result, ensure, limits};
use serde_json::Value;
use toml_edit::{Document, Item, TableLike};

use super::settings::{self, TABLES};
use crate::text;

const PRESET: &str = "rules.preset";

/// Values by `table.key`.
pub(super) type Flat = BTreeMap<String, Value>;

#[derive(Clone, Debug)]
struct Entry {
    key: String,
    value: Value,
    place: String,
}

/// The settings of one file, or of the command line.
#[derive(Clone, Debug, Default)]
pub struct Overrides(Vec<Entry>);

impl Overrides {
    pub fn read(path: &Path) -> Result<Overrides> {
        Overrides::parse(
            &text::read(path, limits::CONFIG_FILE_BYTES)?,
            &path.display().to_string(),
        )
    }

    pub fn parse(source: &str, name: &str) -> Result<Overrides> {
        let line_at = |offset: usize| {
            source
                .bytes()
                .take(offset)
                .filter(|&byte| byte == b'\n')
                .count()
        };
        let document = Document::parse(source).map_err(|error| {
            let line = line_at(error.span().map_or(0, |span| span.start));
            let written = source.lines().nth(line).unwrap_or_default();
            let has_comma = written
                .as_bytes()
                .windows(3)
                .any(|at| matches!(at, [b'0'..=b'9', b',', b'0'..=b'9']));
            let cause = if has_comma {
                "a number has a comma; write a decimal point"
            } else {
                error.message()
            };
            Error::input(format!(
                "{name}:{}: {}: {}",
                line + 1,
                text::quoted(written),
                cause.trim()
            ))
        })?;
        let mut overrides = Overrides::default();
        overrides.collect(document.as_table(), "", source, &|offset| {
            format!("{name}:{}", line_at(offset) + 1)
        })?;
        Ok(overrides)
    }

    fn collect(
        &mut self,
        table: &dyn TableLike,
        prefix: &str,
        source: &str,
        place_at: &dyn Fn(usize) -> String,
    ) -> Result<()> {
        for (name, item) in table.iter() {
            let key = format!("{prefix}{}", normalize_name(name));
            let place = place_at(
                table
                    .key(name)
                    .and_then(|key| key.span())
                    .map_or(0, |span| span.start),
            );
            if let Some(inner) = item.as_table_like() {
                let hint = text::suggestion(&key, TABLES);
                ensure!(
                    TABLES.contains(&key.as_str()),
                    "{place}: unknown table {}{hint}",
                    text::quoted(&key)
                );
                self.collect(inner, &format!("{key}."), source, place_at)?;
            } else {
                ensure!(
                    self.0.iter().all(|entry| entry.key != key),
                    "{place}: {key} is set twice"
                );
                ensure!(
                    self.0.len() < 1000,
                    "{place}: there are more keys than any configuration has"
                );
                // Only the setting knows whether `4.000` is plainly four.
                let written = item
                    .span()
                    .and_then(|span| source.get(span))
                    .filter(|&written| text::may_separate_thousands(written));
                self.0.push(Entry {
                    key,
                    value: written.map_or_else(|| untyped(item), Value::from),
                    place,
                });
            }
        }
        Ok(())
    }

    pub fn setting(key: &str, value: &str, place: &str) -> Overrides {
        let value = value.trim().trim_matches(['"', '\'']).into();
        Overrides(vec![Entry {
            key: normalize_name(key),
            value,
            place: place.to_owned(),
        }])
    }

    /// The arguments of `--set`.
    pub fn assignments(assignments: &[String]) -> Result<Overrides> {
        let mut overrides = Overrides::default();
        for assignment in assignments {
            let (key, value) = assignment.split_once('=').ok_or_else(|| {
                Error::input(format!(
                    "--set {}: write KEY=VALUE, as in search.simulations=64",
                    text::quoted(assignment)
                ))
            })?;
            overrides
                .0
                .extend(Overrides::setting(key, value, "--set").0);
        }
        Ok(overrides)
    }

    /// The argument of `--rules`: a preset, or a file of which only `[rules]` counts.
    pub fn of_rules(argument: &str, place: &str, catalog: &Catalog) -> Result<Overrides> {
        let path = Path::new(argument);
        let is_file = path.is_file() || argument.contains(['.', '/']);
        if catalog.preset(argument).is_ok() || !is_file {
            return Ok(Overrides::setting(PRESET, argument, place));
        }
        let mut overrides = Overrides::read(path)?;
        overrides.apply_settings(&settings::all(catalog), &mut Flat::new())?;
        overrides.0.retain(|entry| entry.key.starts_with("rules."));
        ensure!(!overrides.0.is_empty(), "{argument} has no [rules] table");
        if let Some((usual, _)) = catalog.presets().next().filter(|_| !overrides.sets(PRESET)) {
            overrides
                .0
                .extend(Overrides::setting(PRESET, usual, argument).0);
        }
        Ok(overrides)
    }

    /// The catalog's rules after each layer in turn. A preset starts afresh, and the other keys of
    /// its layer override it.
    pub fn rules(catalog: &Catalog, sources: &[Overrides]) -> Result<RuleTable> {
        let settings = settings::all(catalog);
        let mut table = catalog.rules.clone();
        let mut places = Vec::new();
        for overrides in sources {
            let entries = || {
                overrides
                    .0
                    .iter()
                    .filter_map(|entry| Some((entry.key.strip_prefix("rules.")?, entry)))
            };
            // Another program's game is known only by its own table.
            if RuleTable(
                entries()
                    .map(|(key, entry)| (key.to_owned(), entry.value.clone()))
                    .collect(),
            ) == table
            {
                continue;
            }
            for (_, entry) in entries().filter(|(_, entry)| entry.key == PRESET) {
                table = catalog
                    .preset(&written(&entry.value))
                    .map_err(|error| entry.blame(error.at(PRESET)))?;
            }
            for (key, entry) in entries().filter(|(_, entry)| entry.key != PRESET) {
                // A rule that cannot be set may still be restated.
                let value = entry.typed(&settings);
                if value.is_ok()
                    || table
                        .0
                        .get(key)
                        .is_none_or(|fixed| written(fixed) != written(&entry.value))
                {
                    table.0.insert(key.to_owned(), value?);
                    places.push(entry);
                }
            }
        }
        if places.is_empty() {
            return Ok(table);
        }
        catalog.complete(&table).map_err(|error| {
            let given = |key: &String| places.iter().rfind(|entry| entry.key == *key);
            let culprit = error.keys().iter().find_map(given);
            culprit.unwrap_or(&places[places.len() - 1]).blame(error)
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|entry| entry.key.as_str())
    }

    pub fn sets(&self, key: &str) -> bool {
        self.keys().any(|own| own == key)
    }

    pub(super) fn apply_settings(&self, settings: &[Setting], flat: &mut Flat) -> Result<()> {
        for entry in self
            .0
            .iter()
            .filter(|entry| !entry.key.starts_with("rules."))
        {
            flat.insert(entry.key.clone(), entry.typed(settings)?);
        }
        Ok(())
    }
}

fn untyped(item: &Item) -> Value {
    use toml_edit::Value as Toml;
    match item.as_value() {
        Some(Toml::Boolean(flag)) => (*flag.value()).into(),
        Some(Toml::Integer(number)) => (*number.value()).into(),
        Some(Toml::Float(number)) if number.value().is_finite() => (*number.value()).into(),
        Some(Toml::Float(number)) => number.value().to_string().into(),
        Some(Toml::String(word)) => word.value().as_str().into(),
        Some(Toml::Array(items)) => items
            .iter()
            .map(|item| untyped(&Item::Value(item.clone())))
            .collect(),
        _ => item.type_name().into(),
    }
}

fn written(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

impl Entry {
    fn blame(&self, error: Error) -> Error {
        if self.place.is_empty() {
            error
        } else {
            error.at(&self.place)
        }
    }

    /// The value in the type of its setting, within its range.
    fn typed(&self, settings: &[Setting]) -> Result<Value> {
        let Some(setting) = settings.iter().find(|setting| setting.key == self.key) else {
            let keys = || {
                settings
                    .iter()
                    .map(|setting| setting.key.as_str())
                    .chain([PRESET])
            };
            let last_part = |key: &str| key.rsplit('.').next().map(str::to_owned);
            let misplaced: Vec<&str> = keys()
                .filter(|key| last_part(key) == last_part(&self.key))
                .collect();
            let hint = text::suggestion(
                &self.key,
                if misplaced.is_empty() {
                    keys().collect()
                } else {
                    misplaced
                },
            );
            return Err(self.blame(Error::input(format!(
                "unknown key {}{hint}",
                text::quoted(&self.key)
            ))));
        };
        parse_value(&written(&self.value), setting.allowed)
            .map_err(|error| self.blame(error.at(&self.key)))
    }
}
