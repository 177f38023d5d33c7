//! Turns as people write them, for any game.

use super::{Game, list_turns};
use crate::refusal::Refusal;
pub use crate::text::{choice, quoted, whole};
use crate::{Error, Result, text};

/// The words of a list of turns, without move numbers, commas, quotes and a closing result.
pub fn words(list: &str) -> Vec<String> {
    let mut words: Vec<&str> = list
        .split(|letter: char| letter.is_whitespace() || ",;\"".contains(letter))
        .map(|word| {
            let rest = word.trim_start_matches(|letter: char| letter.is_ascii_digit());
            if rest.starts_with(['.', ')']) {
                rest.trim_start_matches(['.', ')'])
            } else {
                word
            }
        })
        .filter(|word| !word.is_empty())
        .collect();
    words.pop_if(|last| ["1-0", "0-1", "1/2-1/2", "½-½", "*"].contains(last));
    words.into_iter().map(text::latin).collect()
}

fn plain(turn: &str) -> String {
    text::latin(turn).to_lowercase().replace(
        |letter: char| letter.is_whitespace() || "-–—".contains(letter),
        "",
    )
}

/// The legal turn that `written` names, in a position that has no ending.
pub fn parse_turn<G: Game>(game: &G, position: &G::Position, written: &str) -> Result<G::Turn> {
    let legal = list_turns(game, position);
    let names: Vec<String> = legal.iter().map(|&turn| game.format_turn(turn)).collect();
    let exact = names.iter().position(|name| name == written);
    let wanted = plain(written);
    if let Some(index) = exact.or_else(|| names.iter().position(|name| plain(name) == wanted)) {
        return Ok(legal[index]);
    }
    let cyrillic = wanted
        .chars()
        .find(|letter| ('\u{400}'..'\u{500}').contains(letter));
    let refusal = cyrillic.map(|letter| Refusal::Cyrillic { letter });
    let words = refusal
        .as_ref()
        .map(Refusal::to_string)
        .or_else(|| game.why_illegal(position, &wanted));
    let reason = words
        .as_ref()
        .map_or(String::new(), |words| format!(": {words}"));
    let nearest = text::suggestion(&wanted, &names);
    let error = Error::input(format!(
        "{} is not a legal turn{reason}{nearest}",
        text::quoted(written)
    ));
    let own_code = game.page().map(|page| page.refusal(position, &wanted));
    Err(error.coded(refusal).coded(own_code))
}

/// Turns as one string.
pub fn format_turns<G: Game>(game: &G, turns: &[G::Turn]) -> String {
    turns
        .iter()
        .map(|&turn| game.format_turn(turn))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Writes cells, numbered from the bottom left, as rows from the top with a digit for each stretch
/// of empty cells.
pub fn format_rows(letters: &[char], columns: usize) -> String {
    let format_row = |row: &[char]| -> String {
        let stretches = row.chunk_by(|left, right| *left == '.' && *right == '.');
        stretches
            .map(|stretch| {
                if stretch[0] == '.' {
                    char::from(b'0' + stretch.len() as u8)
                } else {
                    stretch[0]
                }
            })
            .collect()
    };
    letters
        .chunks(columns)
        .rev()
        .map(format_row)
        .collect::<Vec<_>>()
        .join("/")
}

/// Reads what [`format_rows`] writes.
pub fn parse_rows(written: &str, columns: usize, rows: usize, pieces: &str) -> Result<Vec<char>> {
    let count = written.split('/').count();
    Refusal::RowCount { count, rows }.unless(count == rows)?;
    let mut letters = Vec::new();
    for (index, row) in written.rsplit('/').enumerate() {
        for letter in row.chars().take(columns + 1) {
            match letter {
                '1'..='9' => {
                    letters.extend(std::iter::repeat_n('.', letter as usize - '0' as usize))
                }
                _ if pieces.contains(letter) => letters.push(letter),
                _ => {
                    return Err(Refusal::UnknownLetter {
                        letter,
                        pieces: pieces.to_owned(),
                    }
                    .into());
                }
            }
        }
        Refusal::RowLength {
            row: index + 1,
            columns,
        }
        .unless(letters.len() == (index + 1) * columns)?;
    }
    Ok(letters)
}
