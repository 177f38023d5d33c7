//! The container format of binary files and messages, such as shards and the optimiser's state.
//!
//! A header of 20 bytes has a tag, a format version and a checksum. The content follows, encoded by
//! bincode and compressed by zstd. To *seal* a value is to put it into this form.

use std::io::{self, BufWriter, Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;

use bincode::error::EncodeError;
use nutcracker_engine::{Error, Result, limits};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::files;

const VERSION_OFFSET: usize = 8;
const CHECKSUM_OFFSET: usize = 12;
const HEADER_BYTES: usize = 20;
const COMPRESSION_LEVEL: i32 = 1;

/// A kind of sealed content, which may take `MOST_BYTES` once unpacked.
pub struct Format<const MOST_BYTES: usize = { limits::STORED_BYTES }> {
    pub tag: [u8; 8],
    pub version: u32,
    /// What messages call it.
    pub name: &'static str,
}

impl<const MOST_BYTES: usize> Format<MOST_BYTES> {
    /// The sealed bytes of a value.
    pub fn seal(&self, content: &impl Serialize) -> Result<Vec<u8>> {
        let mut bytes = Cursor::new(Vec::new());
        self.seal_into(content, &mut bytes)
            .map_err(Error::failure)?;
        Ok(bytes.into_inner())
    }

    /// Replaces a file atomically. The bytes are streamed and never held in memory, since an
    /// optimiser's state is three times as large as its model.
    pub fn write(&self, path: &Path, content: &impl Serialize) -> Result<()> {
        files::write_with(path, |file| self.seal_into(content, file))
    }

    /// `out` must be empty. The header is filled in last, once the checksum is known.
    fn seal_into(
        &self,
        content: &impl Serialize,
        out: &mut (impl Read + Write + Seek),
    ) -> io::Result<()> {
        out.write_all(&[0; HEADER_BYTES])?;
        let mut writer = BufWriter::new(zstd::Encoder::new(&mut *out, COMPRESSION_LEVEL)?);
        let encoding = bincode::config::standard();
        let length = match bincode::serde::encode_into_std_write(content, &mut writer, encoding) {
            Ok(length) => length,
            Err(EncodeError::Io { inner, .. }) => return Err(inner),
            Err(cause) => return Err(io::Error::other(cause)),
        };
        if length > MOST_BYTES {
            let message = format!("a {} may take at most {MOST_BYTES} bytes", self.name);
            return Err(io::Error::other(message));
        }
        writer.into_inner()?.finish()?;

        let mut checksum = Xxh3::with_seed(self.version.into());
        out.seek(SeekFrom::Start(HEADER_BYTES as u64))?;
        io::copy(out, &mut checksum)?;
        out.rewind()?;
        out.write_all(&self.header(checksum.digest()))
    }

    /// Puts a valid header in front of any bytes, so that tests can get past the checksum.
    pub fn wrap(&self, packed: &[u8]) -> Vec<u8> {
        let mut bytes = self.header(xxh3_64_with_seed(packed, self.version.into()));
        bytes.extend(packed);
        bytes
    }

    fn header(&self, checksum: u64) -> Vec<u8> {
        [
            &self.tag[..],
            &self.version.to_le_bytes(),
            &checksum.to_le_bytes(),
        ]
        .concat()
    }

    /// The value that sealed bytes hold.
    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        let packed = self.check_header(bytes)?;
        let mut plain = Vec::new();
        zstd::Decoder::with_buffer(packed)
            .and_then(|decoder| decoder.take(MOST_BYTES as u64).read_to_end(&mut plain))
            .map_err(Error::damaged_by)?;
        // Borrowed decoding checks each length against the bytes that are there before it
        // allocates.
        let encoding = bincode::config::standard().with_limit::<MOST_BYTES>();
        let (content, _length) = bincode::serde::borrow_decode_from_slice(&plain, encoding)
            .map_err(Error::damaged_by)?;
        Ok(content)
    }

    /// Checks the tag, the checksum and the version, and returns what follows the header.
    fn check_header<'a>(&self, bytes: &'a [u8]) -> Result<&'a [u8]> {
        if bytes.is_empty() {
            return Err(Error::damaged("it is empty"));
        }
        let Some(version) = version(bytes).filter(|_| bytes.starts_with(&self.tag)) else {
            let reason = format!("it does not begin like a {}", self.name);
            return Err(Error::damaged(reason));
        };
        let (header, packed) = bytes.split_at(HEADER_BYTES);
        let version_check = limits::check_version(self.name, version.into(), self.version);
        if xxh3_64_with_seed(packed, version.into()) != checksum(header) {
            // A newer version may compute its checksum in another way.
            return Err(match version_check {
                Ok(()) => Error::damaged("its checksum does not match"),
                Err(newer) => Error::damaged(format!("its checksum does not match, or {newer}")),
            });
        }
        version_check?;
        Ok(packed)
    }

    /// The value that a sealed file holds.
    pub fn read<T: DeserializeOwned>(&self, path: &Path) -> Result<T> {
        let bytes = files::read(path, MOST_BYTES as u64)?;
        self.open(&bytes).map_err(|error| error.at(path.display()))
    }
}

/// The version in the header that `bytes` begin with. `None` if they are too short for a header.
pub fn version(bytes: &[u8]) -> Option<u32> {
    let version = bytes.get(VERSION_OFFSET..HEADER_BYTES)?.first_chunk()?;
    Some(u32::from_le_bytes(*version))
}

/// The checksum in the header that `bytes` begin with, or 0 if they are too short for one.
pub fn checksum(bytes: &[u8]) -> u64 {
    match bytes.get(CHECKSUM_OFFSET..).and_then(<[u8]>::first_chunk) {
        Some(&checksum) => u64::from_le_bytes(checksum),
        None => 0,
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_engine::ErrorKind;

    use super::*;

    const NOTE: Format = Format {
        tag: *b"NUTNOTES",
        version: 1,
        name: "note",
    };

    #[test]
    fn every_flipped_bit_and_every_cut_is_noticed() {
        let bytes = NOTE.seal(&"some content").unwrap();
        assert_eq!(NOTE.open::<String>(&bytes).unwrap(), "some content");
        for bit in 0..bytes.len() * 8 {
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(
                NOTE.open::<String>(&flipped).unwrap_err().kind(),
                ErrorKind::Damaged
            );
            assert_eq!(
                NOTE.open::<String>(&bytes[..bit / 8]).unwrap_err().kind(),
                ErrorKind::Damaged
            );
        }
    }

    #[test]
    fn a_newer_version_asks_for_an_upgrade() {
        let newer: Format = Format { version: 2, ..NOTE };
        let error = NOTE.open::<String>(&newer.seal(&"").unwrap()).unwrap_err();
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains("upgrade"));
    }
}
