//! Reading a record file of any size, of which a crash may have damaged a line.

use std::path::Path;

use nutcracker_engine::{Error, Result};
use serde::de::IgnoredAny;

use crate::lines::is_cut_short;
use crate::text::{FileLines, content_of};

/// Of the damaged lines of one file, so many are named.
const MOST_NAMED: u64 = 10;

/// Passes over the lines that are cut short, and names them. Any other line that is no game is an
/// error.
pub struct RecordReader {
    lines: FileLines,
    damaged_lines: u64,
    has_given_a_game: bool,
}

impl RecordReader {
    pub fn open(path: &Path) -> Result<RecordReader> {
        Ok(RecordReader {
            lines: FileLines::open(path)?,
            damaged_lines: 0,
            has_given_a_game: false,
        })
    }

    /// The file and the line of the last game.
    pub fn place(&self) -> String {
        self.lines.place()
    }

    /// What `parse` makes of the next line, or `None` at the end. `note` is told of what is passed
    /// over.
    pub fn next_game<T>(
        &mut self,
        mut parse: impl FnMut(&str) -> Result<T>,
        note: &mut dyn FnMut(String),
    ) -> Result<Option<T>> {
        while let Some(line) = self.lines.next_line()? {
            // A power cut can leave zeros where a line was to be, with the next line right behind
            // them.
            let after_zeros = line.rsplit_once('\0').map(|(_, rest)| rest);
            if after_zeros.is_some() {
                self.pass_over(
                    "zeros stand in the place of a record, which is left out",
                    note,
                );
            }
            let Some(content) = content_of(after_zeros.unwrap_or(&line))? else {
                continue;
            };
            match parse(&content) {
                Ok(game) => {
                    self.has_given_a_game = true;
                    return Ok(Some(game));
                }
                Err(_) if !self.has_given_a_game && begins_other_json(&content) => {
                    let advice = "each record must be one JSON object on a line of its own, as `jq -c` writes it";
                    return Err(Error::input(advice).at(self.place()));
                }
                Err(_) if is_cut_short(content.as_bytes()) => {
                    self.pass_over("this record is cut short, and is left out", note)
                }
                Err(_) if has_non_finite_number(&content) => {
                    return Err(
                        Error::input("it has NaN or Infinity in the place of a number")
                            .at(self.place()),
                    );
                }
                Err(error) => return Err(error.at(self.place())),
            }
        }
        Ok(None)
    }

    fn pass_over(&mut self, damage: &str, note: &mut dyn FnMut(String)) {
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

/// Python writes these, though JSON has no word for them.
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
    line == "{"
        || line == "["
        || line
            .strip_prefix('[')
            .is_some_and(|rest| rest.trim_start().starts_with('{'))
}

#[cfg(test)]
mod tests {
    use nutcracker_engine::game::record::Record;
    use nutcracker_testing::catalog;

    use super::*;

    const RECORD: &str = r#"{"version":1,"rules":"base","white":"гра","turns":"c3","reason":null,"searches":[{"value":-1.5e-3}]}"#;

    /// The number of games, and the notes.
    fn read_bytes(bytes: &[u8]) -> Result<(usize, Vec<String>)> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let catalog = catalog();
        let mut notes = Vec::new();
        let mut reader = RecordReader::open(file.path())?;
        let mut games = 0;
        while reader
            .next_game(|line| Record::parse(line, &catalog), &mut |note| {
                notes.push(note)
            })?
            .is_some()
        {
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
            assert!(
                read_bytes(text.as_bytes())
                    .unwrap_err()
                    .to_string()
                    .contains("jq -c"),
                "{text}"
            );
        }
    }
}
