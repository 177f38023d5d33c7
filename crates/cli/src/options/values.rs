//! Parsers for the values of flags.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use nutcracker_engine::{Result, ensure, limits};
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::text;

const MOST_MINUTES: f64 = 1e7;

/// A parser for a whole number within bounds, which `T` must be able to hold.
pub fn whole<T: TryFrom<u64> + Default>(
    least: u64,
    most: u64,
) -> impl Fn(&str) -> Result<T> + Clone {
    move |written| {
        let number = text::whole(written, least, most)?;
        Ok(number.try_into().unwrap_or_default())
    }
}

/// A parser for one of these words, in any case.
pub fn one_of(words: &'static [&'static str]) -> impl Fn(&str) -> Result<String> + Clone {
    move |written| Ok(text::choice(written, words)?.to_owned())
}

pub fn threads(written: &str) -> Result<usize> {
    whole(1, limits::THREADS as u64)(written)
}

pub fn seed(written: &str) -> Result<u64> {
    text::whole(written, 0, u64::MAX)
}

/// A parser for a path to write to. It refuses one that belongs to a run.
pub fn output() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| RunFolder::expect_unclaimed(&path).map(|()| path))
}

pub fn minutes(written: &str) -> Result<Duration> {
    let minutes = text::number(written)?;
    ensure!(
        minutes > 0.0 && minutes <= MOST_MINUTES,
        "minutes must be above 0, and at most {MOST_MINUTES}"
    );
    Ok(Duration::from_secs_f64(60.0 * minutes))
}
