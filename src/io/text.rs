//! Text as editors and people really produce it.

use std::io::{self, BufRead, Read};
use std::path::Path;

use super::files;
use crate::error::ensure;
use crate::{Error, Result, limits};

/// Reads a text file in UTF-8 or UTF-16, with any line ending.
pub fn read(path: &Path, most_bytes: u64) -> Result<String> {
    decode(&files::read(path, most_bytes)?).map_err(|error| error.at(path.display()))
}

pub fn decode(bytes: &[u8]) -> Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let units: Vec<u16> = pairs.iter().map(|&pair| unit(pair)).collect();
        String::from_utf16(&units).ok().filter(|_| rest.is_empty())
    };
    let text = match bytes {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes),
        // Comments may be in a legacy code page. Elsewhere, a replaced letter fails with its line number.
        _ => Some(String::from_utf8_lossy(bytes).into_owned()),
    };
    let text = text.filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| Error::input("this is not a text file; save it as UTF-8"))?;
    let text = text.replace('\u{FEFF}', "").replace("\r\n", "\n").replace('\r', "\n").replace('\u{A0}', " ");
    for (index, line) in text.lines().enumerate() {
        ensure!(line.len() <= limits::LINE_BYTES, "line {} is longer than {} bytes", index + 1, limits::LINE_BYTES);
    }
    Ok(text)
}

/// Parses each line of a file that is neither blank nor a `#` comment. Errors name the file and the line.
pub fn read_lines<T>(path: &Path, parse: impl FnMut(&str) -> Result<T>) -> Result<Vec<T>> {
    Ok(read_placed_lines(path, parse)?.into_iter().map(|(parsed, _)| parsed).collect())
}

/// The same, each with its file and line, for errors that show only later.
pub fn read_placed_lines<T>(path: &Path, mut parse: impl FnMut(&str) -> Result<T>) -> Result<Vec<(T, String)>> {
    read(path, limits::TEXT_FILE_BYTES)?
        .lines()
        .map(str::trim)
        .enumerate()
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        .map(|(index, line)| {
            let place = format!("{}:{}", path.display(), index + 1);
            Ok((parse(line).map_err(|error| error.at(&place))?, place))
        })
        .collect()
}

/// The next line of a stream, or `None` at its end. Skips the rest of a line that is too long, without storing it.
pub fn next_line(input: &mut impl BufRead) -> Option<Result<String>> {
    let mut bytes = Vec::new();
    match input.by_ref().take(limits::LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes) {
        Ok(0) | Err(_) => None,
        Ok(length) if length > limits::LINE_BYTES && !bytes.ends_with(b"\n") => {
            let _: io::Result<usize> = input.skip_until(b'\n');
            Some(Err(Error::input(format!("a line is longer than {} bytes", limits::LINE_BYTES))))
        }
        Ok(_) => Some(Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').trim().to_owned())),
    }
}

/// Replaces Cyrillic letters by the Latin ones that they look like.
pub fn latin(text: &str) -> String {
    let twin = |letter: char| "асехорііАВСЕНХ×".chars().zip("acexopiiABCEHXx".chars()).find(|pair| pair.0 == letter);
    text.chars()
        .map(|letter| if letter.is_ascii() { letter } else { twin(letter).map_or(letter, |pair| pair.1) })
        .collect()
}

/// The user's text for an error message: in quotes, on one line, and short.
pub fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(80).map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
    format!("`{shown}{}`", if text.chars().nth(80).is_some() { "…" } else { "" })
}

/// The end of an error message that names the choice nearest to `given`.
pub fn suggestion<S: AsRef<str>>(given: &str, choices: impl IntoIterator<Item = S>) -> String {
    let given: String = latin(given).to_lowercase().chars().take(80).collect();
    let nearest = choices.into_iter().min_by_key(|choice| strsim::damerau_levenshtein(&given, choice.as_ref()));
    nearest.map_or_else(String::new, |choice| format!("; did you mean `{}`?", choice.as_ref()))
}

/// One of `choices`, in any letter case.
pub fn choice<'a>(given: &str, choices: &[&'a str]) -> Result<&'a str> {
    let wanted = latin(given.trim()).replace('_', "-");
    choices.iter().copied().find(|choice| choice.replace('_', "-").eq_ignore_ascii_case(&wanted)).ok_or_else(|| {
        Error::input(format!("{} is not one of {}{}", quoted(given), choices.join(", "), suggestion(given, choices)))
    })
}

/// A finite number, such as `0.5`, `1e5` or `100_000`.
pub fn number(text: &str) -> Result<f64> {
    ensure!(!text.contains(','), "{} has a comma; write a decimal point, and no separator of thousands", quoted(text));
    let number = text.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| Error::input(format!("{} is not a finite number", quoted(text))))
}

/// A whole number within bounds, which may be written as `1e5`.
pub fn whole(text: &str, least: u64, most: u64) -> Result<u64> {
    let whole = match text.trim().parse::<u64>() {
        Ok(whole) => Some(whole),
        Err(_) => Some(number(text)?).filter(|n| n.fract() == 0.0 && (0.0..1e18).contains(n)).map(|n| n as u64),
    };
    whole
        .filter(|whole| (least..=most).contains(whole))
        .ok_or_else(|| Error::input(format!("{} is not a whole number from {least} to {most}", quoted(text))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_and_line_endings_read_alike() {
        let windows = "\u{FEFF}# гра\r\nc3\r\n";
        let little: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [windows.as_bytes(), &little, &big, &little[2..], "# гра\rc3\r".as_bytes()] {
            assert_eq!(decode(bytes).unwrap(), "# гра\nc3\n");
        }
        assert!(decode(b"ab\0\x01").is_err());
    }

    #[test]
    fn numbers_are_read_as_people_write_them() {
        assert_eq!(whole("1e5", 1, 1 << 20).unwrap(), 100_000);
        assert!(number("0,5").unwrap_err().to_string().contains("comma"));
        for bad in ["-1", "1.5", "nan", "inf", "11", ""] {
            assert!(whole(bad, 0, 10).is_err(), "{bad}");
        }
    }

    #[test]
    fn an_endless_line_is_skipped() {
        let text = format!("{}\nisready\n", "x".repeat(limits::LINE_BYTES + 9));
        let mut input = text.as_bytes();
        assert!(next_line(&mut input).unwrap().is_err());
        assert_eq!(next_line(&mut input).unwrap().unwrap(), "isready");
        assert!(next_line(&mut input).is_none());
    }
}
