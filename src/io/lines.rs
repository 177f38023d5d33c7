//! Files of one JSON object a line, which only ever grow.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{files, text};
use crate::error::ensure;
use crate::{Error, Result};

/// Makes sure that lines of `T` can be added to a file, and that it holds nothing else.
pub fn prepare<T: DeserializeOwned>(path: &Path, content: &str) -> Result<()> {
    if files::is_vacant(path) {
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        return folder.map_err(|cause| Error::writing(path, cause)).and_then(|()| files::append(path, b""));
    }
    ensure!(path.is_file(), "{} is not a plain file; choose another path", path.display());
    let mut file = BufReader::new(File::open(path).map_err(|cause| Error::reading(path, cause))?);
    let first = std::iter::from_fn(|| text::next_line(&mut file)).map_while(Result::ok).find(|line| !line.is_empty());
    let is_ours = first.is_some_and(|line| serde_json::from_str::<T>(&line).is_ok());
    ensure!(is_ours, "{} exists and does not hold {content} in UTF-8; choose another path", path.display());
    let mut last = [0];
    file.seek(SeekFrom::End(-1))
        .and_then(|_| file.read_exact(&mut last))
        .map_err(|cause| Error::reading(path, cause))?;
    files::append(path, if last == *b"\n" { b"" } else { b"\n" })
}

pub fn encode<T: Serialize>(items: &[T]) -> Result<String> {
    items.iter().map(|item| Ok(serde_json::to_string(item).map_err(Error::failure)? + "\n")).collect()
}

pub fn append<T: Serialize>(path: &Path, items: &[T]) -> Result<()> {
    files::append(path, encode(items)?.as_bytes())
}
