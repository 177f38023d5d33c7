//! Reads a TOML file of settings, and notes the line of each key for later errors.

use std::ops::Range;
use std::path::Path;

use nutcracker_engine::settings::normalize_name;
use nutcracker_engine::{Error, Result, ensure, limits};
use serde_json::Value;
use toml_edit::{Document, Item, Key, TableLike, TomlError};

use super::overrides::{Override, Overrides};
use super::settings::TABLES;
use crate::text;

const MOST_KEYS: usize = 1000;

impl Overrides {
    /// The settings of a TOML file.
    pub fn read(path: &Path) -> Result<Overrides> {
        let toml = text::read(path, limits::CONFIG_FILE_BYTES)?;
        Overrides::parse(&toml, &path.display().to_string())
    }

    /// The settings of a TOML text, which errors call `name`.
    pub fn parse(toml: &str, name: &str) -> Result<Overrides> {
        let file = TomlFile { toml, name };
        let document = Document::parse(toml).map_err(|cause| file.syntax_error(cause))?;
        let mut overrides = Overrides::default();
        file.collect(document.as_table(), "", &mut overrides)?;
        Ok(overrides)
    }
}

struct TomlFile<'a> {
    toml: &'a str,
    name: &'a str,
}

impl TomlFile<'_> {
    /// Adds the keys of a table and of the tables within it, each with `prefix` in front.
    fn collect(&self, table: &dyn TableLike, prefix: &str, found: &mut Overrides) -> Result<()> {
        for (name, item) in table.iter() {
            let key = format!("{prefix}{}", normalize_name(name));
            let place = self.place(self.line_index(table.key(name).and_then(Key::span)));
            if let Some(inner) = item.as_table_like() {
                ensure!(
                    TABLES.contains(&key.as_str()),
                    "{place}: unknown table {}{}",
                    text::quoted(&key),
                    text::suggestion(&key, TABLES)
                );
                self.collect(inner, &format!("{key}."), found)?;
                continue;
            }
            ensure!(!found.sets(&key), "{place}: {key} is set twice");
            ensure!(
                found.entries.len() < MOST_KEYS,
                "{place}: there are more keys than any configuration has"
            );
            let value = self.value(item);
            found.entries.push(Override { key, value, place });
        }
        Ok(())
    }

    /// A number such as `4.000` is kept as text. It is four for a real setting, but for a whole
    /// one it may mean four thousand.
    fn value(&self, item: &Item) -> Value {
        match item.span().and_then(|span| self.toml.get(span)) {
            Some(written) if text::may_separate_thousands(written) => written.into(),
            _ => to_json(item),
        }
    }

    fn syntax_error(&self, cause: TomlError) -> Error {
        let index = self.line_index(cause.span());
        let line = self.toml.lines().nth(index).unwrap_or_default();
        let reason = if has_comma_between_digits(line) {
            "a number has a comma; write a decimal point"
        } else {
            cause.message().trim()
        };
        let error = Error::input(format!("{}: {reason}", text::quoted(line)));
        error.at(self.place(index)).caused_by(cause)
    }

    /// The line on which a span of bytes begins, counted from 0.
    fn line_index(&self, span: Option<Range<usize>>) -> usize {
        let start = span.map_or(0, |span| span.start);
        let before = self.toml.bytes().take(start);
        before.filter(|&byte| byte == b'\n').count()
    }

    fn place(&self, line_index: usize) -> String {
        format!("{}:{}", self.name, line_index + 1)
    }
}

fn has_comma_between_digits(line: &str) -> bool {
    let mut triples = line.as_bytes().windows(3);
    triples.any(|triple| matches!(triple, [b'0'..=b'9', b',', b'0'..=b'9']))
}

/// What no setting takes, such as a date or `nan`, becomes a word for the error message.
fn to_json(item: &Item) -> Value {
    use toml_edit::Value as Toml;
    match item.as_value() {
        Some(Toml::Boolean(flag)) => (*flag.value()).into(),
        Some(Toml::Integer(number)) => (*number.value()).into(),
        Some(Toml::Float(number)) if number.value().is_finite() => (*number.value()).into(),
        Some(Toml::Float(number)) => number.value().to_string().into(),
        Some(Toml::String(word)) => word.value().as_str().into(),
        Some(Toml::Array(items)) => items
            .iter()
            .map(|item| to_json(&Item::Value(item.clone())))
            .collect(),
        _ => item.type_name().into(),
    }
}
