//! Reads a file of game records of any size, in which a crash may have damaged some lines.

use std::path::Path;

use nutcracker_engine::{Error, Result};
use serde::de::IgnoredAny;

use crate::lines::is_cut_short;
use crate::text::{FileLines, content_of};

/// Only this many damaged lines of one file are reported.
const MOST_NAMED: u64 = 10;

/// Skips the lines that are cut short, and reports them. Any other line that is not a game is an
/// error.
pub struct RecordReader {
    lines: FileLines,
    damaged_lines: u64,
    has_read_a_game: bool,
}

impl RecordReader {
    pub fn open(path: &Path) -> Result<RecordReader> {
        Ok(RecordReader {
            lines: FileLines::open(path)?,
            damaged_lines: 0,
            has_read_a_game: false,
        })
    }

    /// The file and the line of the last game.
    pub fn place(&self) -> String {
        self.lines.place()
    }

    /// What `parse` makes of the next line, or `None` at the end. `note` gets a message for each
    /// damaged line that is skipped.
    pub fn next_game<T>(
        &mut self,
        mut parse: impl FnMut(&str) -> Result<T>,
        note: &mut dyn FnMut(String),
    ) -> Result<Option<T>> {
        while let Some(line) = self.lines.next_line()? {
            // A power cut can leave zeros where a line was to be, with the next line right behind
            // them.
            let mut line = line.as_str();
            if let Some((_, after_zeros)) = line.rsplit_once('\0') {
                let damage = "zeros stand in the place of a record, which is left out";
                self.report_skipped(damage, note);
                line = after_zeros;
            }
            let Some(content) = content_of(line)? else {
                continue;
            };
            let error = match parse(&content) {
                Ok(game) => {
                    self.has_read_a_game = true;
                    return Ok(Some(game));
                }
                Err(_) if !self.has_read_a_game && begins_other_json(&content) => Error::input(
                    "each record must be one JSON object on a line of its own, \
                     as `jq -c` writes it",
                ),
                Err(_) if is_cut_short(content.as_bytes()) => {
                    self.report_skipped("this record is cut short, and is left out", note);
                    continue;
                }
                Err(_) if has_non_finite_number(&content) => {
                    Error::input("it has NaN or Infinity in the place of a number")
                }
                Err(error) => error,
            };
            return Err(error.at(self.place()));
        }
        Ok(None)
    }

    fn report_skipped(&mut self, damage: &str, note: &mut dyn FnMut(String)) {
        self.damaged_lines += 1;
        if self.damaged_lines <= MOST_NAMED {
            note(format!("{}: {damage}", self.place()));
        } else if self.damaged_lines == MOST_NAMED + 1 {
            note(format!(
                "{}: {damage}; later damaged lines are left out too, and not named",
                self.place()
            ));
        }
    }
}

/// Whether a line fails to parse at `NaN` or `Infinity`. Python writes those, though JSON lacks
/// them.
fn has_non_finite_number(line: &str) -> bool {
    let Err(error) = serde_json::from_str::<IgnoredAny>(line) else {
        return false;
    };
    let rest = line
        .get(error.column().saturating_sub(1)..)
        .unwrap_or_default();
    rest.starts_with("NaN") || rest.starts_with("Infinity")
}

/// Whether a line begins an indented object, or an array of objects.
fn begins_other_json(line: &str) -> bool {
    match line.strip_prefix('[') {
        Some(rest) => rest.is_empty() || rest.trim_start().starts_with('{'),
        None => line == "{",
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_engine::game::record::Record;
    use nutcracker_testing::catalog;

    use super::*;

    const RECORD: &str = concat!(
        r#"{"version":1,"rules":"base","white":"гра","turns":"c3","reason":null,"#,
        r#""searches":[{"value":-1.5e-3}]}"#
    );

    /// The number of games, and the notes.
    fn read_bytes(bytes: &[u8]) -> Result<(usize, Vec<String>)> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let catalog = catalog();
        let mut notes = Vec::new();
        let mut reader = RecordReader::open(file.path())?;
        let mut games = 0;
        let parse = |line: &str| Record::parse(line, &catalog);
        let mut note = |note| notes.push(note);
        while reader.next_game(parse, &mut note)?.is_some() {
            games += 1;
        }
        Ok((games, notes))
    }

    #[test]
    fn a_line_that_is_cut_anywhere_costs_only_itself_and_is_named() {
        let whole = RECORD.as_bytes();
        for length in 1..whole.len() {
            for (rest, games) in [(&b""[..], 1), (b"\0\0\0", 1), (b"\n", 2), (b"\0\0", 2)] {
                let next = if games == 2 { whole } else { b"" };
                let (found, notes) =
                    read_bytes(&[whole, b"\n", &whole[..length], rest, next].concat()).unwrap();
                assert!(
                    found == games && notes.len() == 1 && notes[0].contains(":2: "),
                    "{length}: {notes:?}"
                );
            }
        }
    }

    #[test]
    fn a_number_that_is_none_is_named_as_the_cause() {
        for number in ["NaN", "Infinity", "-Infinity"] {
            let error = read_bytes(RECORD.replace("-1.5e-3", number).as_bytes()).unwrap_err();
            assert!(
                error.to_string().contains("NaN or Infinity"),
                "{number}: {error}"
            );
        }
    }

    #[test]
    fn other_layouts_of_json_are_refused_with_their_cause() {
        for text in [
            format!("[{RECORD}]"),
            format!("[\n{RECORD}\n]"),
            RECORD.replace('{', "{\n  "),
        ] {
            let error = read_bytes(text.as_bytes()).unwrap_err();
            assert!(error.to_string().contains("jq -c"), "{text}");
        }
    }
}
