//! Text as editors and people really produce it.

use crate::{Error, Result, ensure, limits};

/// The text with plain line endings and spaces. Fails for what is no text.
pub fn tidy(text: &str) -> Result<String> {
    ensure!(
        !text.contains('\0'),
        "this is not a text file; save it as UTF-8"
    );
    let text = text
        .replace('\u{FEFF}', "")
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{A0}', " ");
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

/// Replaces Cyrillic letters by the Latin ones that they look like.
pub fn latin(text: &str) -> String {
    let twin = |letter: char| {
        "асехорііАВСЕНХ×"
            .chars()
            .zip("acexopiiABCEHXx".chars())
            .find(|pair| pair.0 == letter)
    };
    text.chars()
        .map(|letter| {
            if letter.is_ascii() {
                letter
            } else {
                twin(letter).map_or(letter, |pair| pair.1)
            }
        })
        .collect()
}

/// The user's text for an error message: in quotes, on one line, and short.
pub fn quoted(text: &str) -> String {
    let shown: String = text
        .chars()
        .take(80)
        .map(|letter| if letter.is_control() { ' ' } else { letter })
        .collect();
    format!(
        "`{shown}{}`",
        if text.chars().nth(80).is_some() {
            "…"
        } else {
            ""
        }
    )
}

/// The end of an error message that names the choice nearest to `given`.
pub fn suggestion<S: AsRef<str>>(given: &str, choices: impl IntoIterator<Item = S>) -> String {
    let given: String = latin(given).to_lowercase().chars().take(80).collect();
    let nearest = choices
        .into_iter()
        .min_by_key(|choice| strsim::damerau_levenshtein(&given, choice.as_ref()));
    nearest.map_or_else(String::new, |choice| {
        format!("; did you mean `{}`?", choice.as_ref())
    })
}

/// One of `choices`, in any letter case.
pub fn choice<'a>(given: &str, choices: &[&'a str]) -> Result<&'a str> {
    let wanted = latin(given.trim()).replace('_', "-");
    choices
        .iter()
        .copied()
        .find(|choice| choice.replace('_', "-").eq_ignore_ascii_case(&wanted))
        .ok_or_else(|| {
            Error::input(format!(
                "{} is not one of {}{}",
                quoted(given),
                choices.join(", "),
                suggestion(given, choices)
            ))
        })
}

/// A finite number, such as `0.5`, `1e5` or `100_000`.
pub fn number(text: &str) -> Result<f64> {
    ensure!(
        !text.contains(','),
        "{} has a comma; write a decimal point, and no separator of thousands",
        quoted(text)
    );
    let number = text
        .trim()
        .replace('_', "")
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| Error::input(format!("{} is not a finite number", quoted(text))))
}

/// Whether a number is written as much of the world writes ten thousand: `10.000`.
pub fn may_separate_thousands(text: &str) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let Some((first, rest)) = text.trim_start_matches('+').split_once('.') else {
        return false;
    };
    first.starts_with(|digit| digit != '0')
        && is_digits(first)
        && rest
            .split('.')
            .all(|group| group.len() == 3 && is_digits(group))
}

/// A whole number within bounds, which may be written as `1e5`.
pub fn whole(text: &str, least: u64, most: u64) -> Result<u64> {
    ensure!(
        !may_separate_thousands(text.trim()),
        "{} is ambiguous, as its point may separate thousands; write a whole number without one",
        quoted(text)
    );
    let whole = match text.trim().parse::<u64>() {
        Ok(whole) => Some(whole),
        Err(_) => Some(number(text)?)
            .filter(|n| n.fract() == 0.0 && (0.0..1e18).contains(n))
            .map(|n| n as u64),
    };
    whole
        .filter(|whole| (least..=most).contains(whole))
        .ok_or_else(|| {
            Error::input(format!(
                "{} is not a whole number from {least} to {most}",
                quoted(text)
            ))
        })
}

/// As in "1 turn" and "2 turns".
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
        assert_eq!(
            [
                whole("10.0", 0, 10).unwrap(),
                whole("0.000", 0, 10).unwrap()
            ],
            [10, 0]
        );
        for ambiguous in ["10.000", " 1.500", "1.000.000", "4000.000"] {
            assert!(
                whole(ambiguous, 0, u64::MAX)
                    .unwrap_err()
                    .to_string()
                    .contains("ambiguous"),
                "{ambiguous}"
            );
        }
        for bad in ["-1", "1.5", "nan", "inf", "11", ""] {
            assert!(whole(bad, 0, 10).is_err(), "{bad}");
        }
    }
}
