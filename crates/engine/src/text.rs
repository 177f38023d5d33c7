//! Reads words and numbers as people write them, and quotes them in error messages.

use crate::{Error, Result, ensure, limits};

/// Only this much of a user's text is quoted in a message, or compared for a suggestion.
const MOST_LETTERS: usize = 80;
/// A whole number that is written like `1e5` must be below this, so that it fits in a `u64`.
const SCIENTIFIC_LIMIT: f64 = 1e18;

const BYTE_ORDER_MARK: char = '\u{FEFF}';
const NO_BREAK_SPACE: char = '\u{A0}';

/// The text with Unix line endings and plain spaces. Fails for binary data.
pub fn tidy(text: &str) -> Result<String> {
    ensure!(
        !text.contains('\0'),
        "this is not a text file; save it as UTF-8"
    );
    let text = text
        .replace(BYTE_ORDER_MARK, "")
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace(NO_BREAK_SPACE, " ");
    for (index, line) in text.lines().enumerate() {
        ensure!(
            line.len() <= limits::LINE_BYTES,
            "line {} is longer than {} bytes",
            index + 1,
            limits::LINE_BYTES
        );
    }
    Ok(text)
}

/// The text without what follows a `#` on each line.
pub fn without_comments(text: &str) -> String {
    let lines: Vec<&str> = text
        .lines()
        .filter_map(|line| line.split('#').next())
        .collect();
    lines.join("\n").trim().to_owned()
}

/// Replaces Cyrillic letters, and the sign `×`, by the Latin letters that they look like.
pub fn latin(text: &str) -> String {
    text.chars().map(latin_letter).collect()
}

fn latin_letter(letter: char) -> char {
    const LOOKALIKES: &str = "асехорііАВСЕНХ×";
    const LATIN: &str = "acexopiiABCEHXx";
    if letter.is_ascii() {
        return letter;
    }
    for (lookalike, latin) in LOOKALIKES.chars().zip(LATIN.chars()) {
        if letter == lookalike {
            return latin;
        }
    }
    letter
}

/// A user's text as an error message shows it: in backquotes, on one line, and cut if it is long.
pub fn quoted(text: &str) -> String {
    let mut letters = text.chars();
    let mut shown = String::new();
    for letter in letters.by_ref().take(MOST_LETTERS) {
        shown.push(if letter.is_control() { ' ' } else { letter });
    }
    if letters.next().is_some() {
        shown.push('…');
    }
    format!("`{shown}`")
}

/// A user's text in the form in which its similarity to a known word is measured.
pub(crate) fn comparable(text: &str) -> String {
    let lower_case = latin(text).to_lowercase();
    lower_case.chars().take(MOST_LETTERS).collect()
}

/// An ending for an error message, which names the choice that is nearest to `given`. It is empty
/// if there are no choices.
pub fn suggestion<S: AsRef<str>>(given: &str, choices: impl IntoIterator<Item = S>) -> String {
    let given = comparable(given);
    let distance = |choice: &S| strsim::damerau_levenshtein(&given, choice.as_ref());
    match choices.into_iter().min_by_key(distance) {
        Some(nearest) => format!("; did you mean `{}`?", nearest.as_ref()),
        None => String::new(),
    }
}

/// Whether a user's text is this word, in any letter case, and with `-` or `_`.
pub(crate) fn means(given: &str, word: &str) -> bool {
    let given = latin(given.trim()).replace('_', "-");
    given.eq_ignore_ascii_case(&word.replace('_', "-"))
}

/// Reads one of `choices`, in any letter case. An error lists them, and suggests the nearest.
pub fn choice<'a>(given: &str, choices: &[&'a str]) -> Result<&'a str> {
    if let Some(choice) = choices.iter().find(|choice| means(given, choice)) {
        return Ok(choice);
    }
    Err(Error::input(format!(
        "{} is not one of {}{}",
        quoted(given),
        choices.join(", "),
        suggestion(given, choices)
    )))
}

/// Reads a finite number, such as `0.5`, `1e5` or `100_000`.
pub fn number(text: &str) -> Result<f64> {
    ensure!(
        !text.contains(','),
        "{} has a comma; write a decimal point, and no separator of thousands",
        quoted(text)
    );
    match text.trim().replace('_', "").parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ => Err(Error::input(format!(
            "{} is not a finite number",
            quoted(text)
        ))),
    }
}

/// Whether the points in a number could separate thousands, as in `10.000` in much of the world.
pub fn may_separate_thousands(text: &str) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let is_three_digits = |group: &str| group.len() == 3 && is_digits(group);
    let Some((first, rest)) = text.trim_start_matches('+').split_once('.') else {
        return false;
    };
    first.starts_with(|digit| digit != '0')
        && is_digits(first)
        && rest.split('.').all(is_three_digits)
}

/// Reads a whole number from `least` to `most`. It may be written as `1e5`.
pub fn whole(text: &str, least: u64, most: u64) -> Result<u64> {
    ensure!(
        !may_separate_thousands(text.trim()),
        "{} is ambiguous, as its point may separate thousands; write a whole number without one",
        quoted(text)
    );
    let whole = match text.trim().parse::<u64>() {
        Ok(whole) => Some(whole),
        Err(_) => as_whole(number(text)?),
    };
    match whole {
        Some(whole) if (least..=most).contains(&whole) => Ok(whole),
        _ => Err(Error::input(format!(
            "{} is not a whole number from {least} to {most}",
            quoted(text)
        ))),
    }
}

fn as_whole(number: f64) -> Option<u64> {
    let is_whole = number.fract() == 0.0 && (0.0..SCIENTIFIC_LIMIT).contains(&number);
    is_whole.then_some(number as u64)
}

/// A number with its noun, as in "1 turn" and "2 turns".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_people_write_them() {
        assert_eq!(whole("1e5", 1, 1 << 20).unwrap(), 100_000);
        assert!(number("0,5").unwrap_err().to_string().contains("comma"));
        assert_eq!(whole("10.0", 0, 10).unwrap(), 10);
        assert_eq!(whole("0.000", 0, 10).unwrap(), 0);
        for ambiguous in ["10.000", " 1.500", "1.000.000", "4000.000"] {
            let error = whole(ambiguous, 0, u64::MAX).unwrap_err();
            assert!(error.to_string().contains("ambiguous"), "{ambiguous}");
        }
        for bad in ["-1", "1.5", "nan", "inf", "11", ""] {
            assert!(whole(bad, 0, 10).is_err(), "{bad}");
        }
    }
}
