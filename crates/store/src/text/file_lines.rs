//! The lines of a text file, one at a time, so that the file may have any size.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use nutcracker_engine::{Error, Result, limits};

/// A file is refused as binary if it has a zero among this many of its first bytes.
const SNIFFED_BYTES: u64 = 64;
const BUFFER_BYTES: usize = 1 << 16;

/// Reads UTF-8, or what a byte-order mark says, with any line ending.
pub struct FileLines {
    path: PathBuf,
    input: Box<dyn BufRead + Send + Sync>,
    /// The number of the last line that was read, counted from 1.
    number: u64,
    /// Whether that line ended with a CR, to which an LF may still belong.
    follows_return: bool,
}

impl FileLines {
    pub fn open(path: &Path) -> Result<FileLines> {
        let failed = |cause| Error::reading(path, cause);
        let file = File::open(path).map_err(failed)?;
        let mut decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(file);
        let mut head = Vec::new();
        decoded
            .by_ref()
            .take(SNIFFED_BYTES)
            .read_to_end(&mut head)
            .map_err(failed)?;
        super::tidy(&String::from_utf8_lossy(&head)).map_err(|error| error.at(path.display()))?;
        let input = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(head).chain(decoded));
        Ok(FileLines {
            path: path.to_owned(),
            input: Box::new(input),
            number: 0,
            follows_return: false,
        })
    }

    /// The file and the number of the last line that was read.
    pub fn place(&self) -> String {
        format!("{}:{}", self.path.display(), self.number)
    }

    /// The next line as it stands, or `None` at the end. [`content_of`] tidies it.
    pub fn next_line(&mut self) -> Result<Option<String>> {
        let bytes = self.next_bytes();
        let Some(bytes) = bytes.map_err(|cause| Error::reading(&self.path, cause))? else {
            return Ok(None);
        };
        self.number += 1;
        if bytes.len() > limits::LINE_BYTES {
            let message = format!("the line is longer than {} bytes", limits::LINE_BYTES);
            return Err(Error::input(message).at(self.place()));
        }
        Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The next line without its ending. Reading stops soon after a line has passed the limit.
    fn next_bytes(&mut self) -> io::Result<Option<Vec<u8>>> {
        if std::mem::take(&mut self.follows_return) && self.input.fill_buf()?.starts_with(b"\n") {
            self.input.consume(1);
        }
        let mut line = Vec::new();
        while line.len() <= limits::LINE_BYTES {
            let buffered = self.input.fill_buf()?;
            if buffered.is_empty() {
                return Ok(if line.is_empty() { None } else { Some(line) });
            }
            let end = buffered
                .iter()
                .position(|&byte| byte == b'\n' || byte == b'\r');
            if let Some(end) = end {
                line.extend_from_slice(&buffered[..end]);
                self.follows_return = buffered[end] == b'\r';
                self.input.consume(end + 1);
                break;
            }
            line.extend_from_slice(buffered);
            let length = buffered.len();
            self.input.consume(length);
        }
        Ok(Some(line))
    }
}

/// A line, tidied and trimmed, or `None` if it is blank or a `#` comment.
pub fn content_of(line: &str) -> Result<Option<String>> {
    let tidied = super::tidy(line)?;
    let content = tidied.trim();
    if content.is_empty() || content.starts_with('#') {
        return Ok(None);
    }
    Ok(Some(content.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_their_numbers_are_the_same_for_any_ending_and_encoding() {
        let file = tempfile::NamedTempFile::new().unwrap();
        // One of these lengths puts the end of a buffer between a CR and its LF.
        for length in BUFFER_BYTES + 56..BUFFER_BYTES + 66 {
            let long = "x".repeat(length);
            for ending in ["\n", "\r\n", "\r"] {
                let text = [&long[..], "", "гра"].join(ending);
                let utf16 = format!("\u{FEFF}{text}")
                    .encode_utf16()
                    .flat_map(u16::to_le_bytes)
                    .collect();
                for bytes in [
                    text.clone().into_bytes(),
                    format!("\u{FEFF}{text}{ending}").into_bytes(),
                    utf16,
                ] {
                    std::fs::write(&file, bytes).unwrap();
                    let mut lines = FileLines::open(file.path()).unwrap();
                    let read: Vec<String> =
                        std::iter::from_fn(|| lines.next_line().unwrap()).collect();
                    assert!(
                        read == [&long[..], "", "гра"] && lines.place().ends_with(":3"),
                        "{length} {ending:?}"
                    );
                }
            }
        }
    }
}
