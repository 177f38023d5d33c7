//! JSON Lines files, such as logs and game records, which are only ever appended to.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use nutcracker_engine::{Error, Result, ensure, limits};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{files, text};

/// How every line that this program writes begins.
const OWN_START: &[u8] = b"{\"version\":";

/// Makes a file ready for lines of `T` to be appended, and refuses one that holds something else.
/// `content` names such lines in that error.
///
/// If a crash has left half a line at the end, it is cut off, and the result is `true`.
pub fn prepare<T: DeserializeOwned>(path: &Path, content: &str) -> Result<bool> {
    let cannot_read = |cause| Error::reading(path, cause);
    let cannot_write = |cause| Error::writing(path, cause);
    if files::is_vacant(path) {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(cannot_write)?;
        }
        files::append(path, b"")?;
        return Ok(false);
    }
    ensure!(
        path.is_file(),
        "{} is not a plain file; choose another path",
        path.display()
    );
    ensure!(
        !is_utf16(path),
        "{} is saved as UTF-16, and lines are added in UTF-8; save it as UTF-8",
        path.display()
    );

    let mut file = BufReader::new(File::open(path).map_err(cannot_read)?);
    let (last_start, last) = last_line(&mut file).map_err(cannot_read)?;
    let is_torn = is_own_half_line(&last);
    let is_only_a_torn_line = is_torn && last_start == 0;
    file.rewind().map_err(cannot_read)?;
    ensure!(
        is_only_a_torn_line || first_line_holds::<T>(&mut file),
        "{} exists and does not hold {content} in UTF-8; choose another path",
        path.display()
    );

    if is_torn {
        let file = File::options()
            .write(true)
            .open(path)
            .map_err(cannot_write)?;
        file.set_len(last_start).map_err(cannot_write)?;
    } else {
        end_last_line(path)?;
    }
    Ok(is_torn)
}

fn is_utf16(path: &Path) -> bool {
    match encoding_rs::Encoding::for_bom(&files::head(path, 3)) {
        Some((encoding, _)) => encoding != encoding_rs::UTF_8,
        None => false,
    }
}

/// Whether this is the beginning of a line that this program did not finish writing.
fn is_own_half_line(line: &[u8]) -> bool {
    let begins_like_ours = line.starts_with(OWN_START) || OWN_START.starts_with(line);
    line.len() < limits::LINE_BYTES && begins_like_ours && is_cut_short(line)
}

/// Whether the first line that is neither blank nor a comment is a `T`.
fn first_line_holds<T: DeserializeOwned>(file: &mut BufReader<File>) -> bool {
    while let Some(Ok(line)) = text::next_line(file) {
        if !line.is_empty() && !line.starts_with('#') {
            return serde_json::from_str::<T>(&line).is_ok();
        }
    }
    false
}

/// Adds a line ending if the file lacks one, so that what is appended next begins a line.
pub fn end_last_line(path: &Path) -> Result<()> {
    let is_ended = files::is_vacant(path)
        || last_byte(path).map_err(|cause| Error::reading(path, cause))? == b'\n';
    files::append(path, if is_ended { b"" } else { b"\n" })
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let mut file = File::open(path)?;
    let mut byte = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte)?;
    Ok(byte[0])
}

/// Whether a line is the beginning of a JSON object, without its end.
pub(crate) fn is_cut_short(line: &[u8]) -> bool {
    line.starts_with(b"{")
        && serde_json::from_slice::<Value>(line).is_err_and(|error| error.is_eof())
}

/// The offset just after the last line ending, and the bytes from there on.
fn last_line(file: &mut BufReader<File>) -> io::Result<(u64, Vec<u8>)> {
    let length = file.seek(SeekFrom::End(0))?;
    let tail_start = length.saturating_sub(limits::LINE_BYTES as u64);
    file.seek(SeekFrom::Start(tail_start))?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    let last = tail
        .rsplit(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    Ok((length - last.len() as u64, last.to_vec()))
}

/// Each line that holds a `T`. Other lines are skipped, so damage costs only the lines that it
/// hits. The file is read a line at a time, and may have any size.
pub fn read_valid<T: DeserializeOwned>(path: &Path) -> Result<impl Iterator<Item = T>> {
    let mut file = BufReader::new(File::open(path).map_err(|cause| Error::reading(path, cause))?);
    let lines = std::iter::from_fn(move || text::next_line(&mut file)).flatten();
    // A power cut can leave zeros where a line was to be.
    Ok(lines.filter_map(|line| serde_json::from_str(line.trim_matches('\0')).ok()))
}

/// One line of JSON for each item.
pub fn encode<T: Serialize>(items: &[T]) -> Result<String> {
    let mut lines = String::new();
    for item in items {
        lines += &serde_json::to_string(item).map_err(Error::failure)?;
        lines.push('\n');
    }
    Ok(lines)
}

pub fn append<T: Serialize>(path: &Path, items: &[T]) -> Result<()> {
    files::append(path, encode(items)?.as_bytes())
}
