//! The envelope of binary files and messages: a tag, a format version, a checksum, then bincode in
//! zstd.

use std::io::{self, BufWriter, Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;

use bincode::error::EncodeError;
use nutcracker_engine::{Error, Result, limits};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::files;

const HEADER_BYTES: usize = 20;

/// A kind of sealed content, which may take `MOST_BYTES` once unpacked.
pub struct Format<const MOST_BYTES: usize = { limits::STORED_BYTES }> {
    pub tag: [u8; 8],
    pub version: u32,
    pub name: &'static str,
}

impl<const MOST_BYTES: usize> Format<MOST_BYTES> {
    pub fn seal(&self, content: &impl Serialize) -> Result<Vec<u8>> {
        let mut bytes = Cursor::new(Vec::new());
        self.seal_into(content, &mut bytes)
            .map_err(Error::failure)?;
        Ok(bytes.into_inner())
    }

    /// Replaces a file whole, without holding its bytes in memory. An optimiser's state is three
    /// times as large as its model.
    pub fn write(&self, path: &Path, content: &impl Serialize) -> Result<()> {
        files::write_with(path, |file| self.seal_into(content, file))
    }

    /// `out` is empty. The header is written last, as it has the checksum.
    fn seal_into(
        &self,
        content: &impl Serialize,
        out: &mut (impl Read + Write + Seek),
    ) -> io::Result<()> {
        out.write_all(&[0; HEADER_BYTES])?;
        let mut writer = BufWriter::new(zstd::Encoder::new(&mut *out, 1)?);
        match bincode::serde::encode_into_std_write(
            content,
            &mut writer,
            bincode::config::standard(),
        ) {
            Ok(length) if length <= MOST_BYTES => writer.into_inner()?.finish()?,
            Ok(_) => {
                return Err(io::Error::other(format!(
                    "a {} may take at most {MOST_BYTES} bytes",
                    self.name
                )));
            }
            Err(EncodeError::Io { inner, .. }) => return Err(inner),
            Err(cause) => return Err(io::Error::other(cause.to_string())),
        };
        let mut checksum = Xxh3::with_seed(self.version.into());
        out.seek(SeekFrom::Start(HEADER_BYTES as u64))?;
        io::copy(out, &mut checksum)?;
        out.rewind()?;
        out.write_all(&self.header(checksum.digest()))
    }

    /// The envelope around any bytes, for tests of what reads them.
    pub fn wrap(&self, packed: &[u8]) -> Vec<u8> {
        [
            &self.header(xxh3_64_with_seed(packed, self.version.into())),
            packed,
        ]
        .concat()
    }

    fn header(&self, checksum: u64) -> Vec<u8> {
        [
            &self.tag[..],
            &self.version.to_le_bytes(),
            &checksum.to_le_bytes(),
        ]
        .concat()
    }

    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        let Some((header, packed)) = bytes
            .split_first_chunk::<HEADER_BYTES>()
            .filter(|_| bytes.starts_with(&self.tag))
        else {
            if bytes.is_empty() {
                return Err(Error::damaged("it is empty"));
            }
            return Err(Error::damaged(format!(
                "it does not begin like a {}",
                self.name
            )));
        };
        let version = u32::from_le_bytes(std::array::from_fn(|i| header[8 + i]));
        if xxh3_64_with_seed(packed, version.into()) != checksum(header) {
            return Err(Error::damaged(
                match limits::check_version(self.name, version.into(), self.version) {
                    Ok(()) => "its checksum does not match".to_owned(),
                    Err(newer) => format!("its checksum does not match, or {newer}"),
                },
            ));
        }
        limits::check_version(self.name, version.into(), self.version)?;
        let mut plain = Vec::new();
        zstd::Decoder::with_buffer(packed)
            .and_then(|decoder| decoder.take(MOST_BYTES as u64).read_to_end(&mut plain))
            .map_err(Error::damaged_by)?;
        // Borrowed decoding checks each length against the bytes that are there before it
        // allocates.
        let config = bincode::config::standard().with_limit::<MOST_BYTES>();
        Ok(bincode::serde::borrow_decode_from_slice(&plain, config)
            .map_err(Error::damaged_by)?
            .0)
    }

    pub fn read<T: DeserializeOwned>(&self, path: &Path) -> Result<T> {
        self.open(&files::read(path, MOST_BYTES as u64)?)
            .map_err(|error| error.at(path.display()))
    }
}

/// The checksum in the header that `bytes` begin with.
pub fn checksum(bytes: &[u8]) -> u64 {
    bytes
        .get(12..)
        .and_then(<[u8]>::first_chunk)
        .map_or(0, |&checksum| u64::from_le_bytes(checksum))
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
