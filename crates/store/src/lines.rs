//! Files of one JSON object a line, which only ever grow.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use nutcracker_engine::{Error, Result, ensure, limits};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{files, text};

/// How the program's own lines begin.
const OWN_START: &[u8] = b"{\"version\":";

/// Makes sure that lines of `T` can be added to a file, and that it holds nothing else. Half a line
/// at its end, which a crash has left, is cut off. Tells whether there was one.
pub fn prepare<T: DeserializeOwned>(path: &Path, content: &str) -> Result<bool> {
    if files::is_vacant(path) {
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        folder.map_err(|cause| Error::writing(path, cause))?;
        return files::append(path, b"").map(|()| false);
    }
    ensure!(
        path.is_file(),
        "{} is not a plain file; choose another path",
        path.display()
    );
    let is_utf16 = encoding_rs::Encoding::for_bom(&files::head(path, 3))
        .is_some_and(|found| found.0 != encoding_rs::UTF_8);
    ensure!(
        !is_utf16,
        "{} is saved as UTF-16, and lines are added in UTF-8; save it as UTF-8",
        path.display()
    );
    let failed = |cause| Error::reading(path, cause);
    let mut file = BufReader::new(File::open(path).map_err(failed)?);
    let (last_start, last) = last_line(&mut file).map_err(failed)?;
    let is_torn = last.len() < limits::LINE_BYTES
        && (last.starts_with(OWN_START) || !last.is_empty() && OWN_START.starts_with(&last))
        && is_cut_short(&last);
    file.rewind().map_err(failed)?;
    let mut lines = std::iter::from_fn(|| text::next_line(&mut file)).map_while(Result::ok);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
    let is_ours = is_torn && last_start == 0
        || first.is_some_and(|line| serde_json::from_str::<T>(&line).is_ok());
    ensure!(
        is_ours,
        "{} exists and does not hold {content} in UTF-8; choose another path",
        path.display()
    );
    if is_torn {
        let cut = File::options()
            .write(true)
            .open(path)
            .and_then(|file| file.set_len(last_start));
        return cut
            .map(|()| true)
            .map_err(|cause| Error::writing(path, cause));
    }
    end_last_line(path).map(|()| false)
}

/// Makes sure that what is added to a file begins a line.
pub fn end_last_line(path: &Path) -> Result<()> {
    let last_byte = || {
        let mut file = File::open(path)?;
        let mut byte = [0];
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut byte).map(|()| byte[0])
    };
    let is_ended = files::is_vacant(path)
        || last_byte().map_err(|cause| Error::reading(path, cause))? == b'\n';
    files::append(path, if is_ended { b"" } else { b"\n" })
}

/// Whether a line begins a JSON object and ends before that does.
pub(crate) fn is_cut_short(line: &[u8]) -> bool {
    line.starts_with(b"{")
        && serde_json::from_slice::<Value>(line).is_err_and(|error| error.is_eof())
}

/// What follows the last line ending, and where it begins.
fn last_line(file: &mut BufReader<File>) -> io::Result<(u64, Vec<u8>)> {
    let length = file.seek(SeekFrom::End(0))?;
    file.seek(SeekFrom::Start(
        length.saturating_sub(limits::LINE_BYTES as u64),
    ))?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    let last = tail
        .rsplit(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    Ok((length - last.len() as u64, last.to_vec()))
}

/// The lines that hold a `T`, one at a time, so that a file may have any size and damage costs only
/// the lines it hits.
pub fn sound<T: DeserializeOwned>(path: &Path) -> Result<impl Iterator<Item = T>> {
    let mut file = BufReader::new(File::open(path).map_err(|cause| Error::reading(path, cause))?);
    let lines = std::iter::from_fn(move || text::next_line(&mut file)).flatten();
    Ok(lines.filter_map(|line| serde_json::from_str(line.trim_matches('\0')).ok()))
}

pub fn encode<T: Serialize>(items: &[T]) -> Result<String> {
    items
        .iter()
        .map(|item| Ok(serde_json::to_string(item).map_err(Error::failure)? + "\n"))
        .collect()
}

pub fn append<T: Serialize>(path: &Path, items: &[T]) -> Result<()> {
    files::append(path, encode(items)?.as_bytes())
}
