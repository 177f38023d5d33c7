//! What an executable needs of a system, and the removal of what it tells of the machine that built it.

use std::ops::Range;

use elf::abi::{DT_NEEDED, DT_RPATH, DT_RUNPATH};
use elf::endian::AnyEndian;
use elf::{ElfBytes, ParseError};

/// The folders of the dependencies' sources, parted by `;`. The messages of panics name files in them.
const SOURCE_FOLDERS: &str = env!("NUTCRACKER_SOURCE_FOLDERS");

/// What the loader will look for.
#[derive(Default)]
pub struct Needs {
    pub libraries: Vec<String>,
    /// The newest version of glibc that a symbol asks for.
    pub glibc: Option<Vec<u32>>,
}

/// Removes the builder's paths from an ELF or Windows executable, and tells what an ELF one needs. Any other kind is
/// left as it is, since a change would break a Mach-O file's signature.
pub fn make_portable(bytes: &mut [u8]) -> Result<Needs, ParseError> {
    let is_elf = bytes.starts_with(&elf::abi::ELFMAGIC);
    if is_elf || bytes.starts_with(b"MZ") {
        blank_source_folders(bytes);
    }
    if is_elf { remove_search_paths(bytes) } else { Ok(Needs::default()) }
}

fn blank_source_folders(bytes: &mut [u8]) {
    for folder in SOURCE_FOLDERS.split(';').filter(|folder| !folder.is_empty()) {
        let mut from = 0;
        while let Some(at) = bytes[from..].windows(folder.len()).position(|part| part == folder.as_bytes()) {
            from += at + folder.len();
            bytes[from - folder.len()..from].fill(b'_');
        }
    }
}

fn remove_search_paths(bytes: &mut [u8]) -> Result<Needs, ParseError> {
    let original = bytes.to_vec();
    let file = ElfBytes::<AnyEndian>::minimal_parse(&original)?;
    let (Some(table), Some(names)) =
        (file.section_header_by_name(".dynamic")?, file.section_header_by_name(".dynstr")?)
    else {
        return Ok(Needs::default());
    };
    let strings = file.section_data_as_strtab(&names)?;
    let mut needs = Needs { libraries: Vec::new(), glibc: newest_glibc(file.section_data(&names)?.0) };
    let mut kept = Vec::new();
    let entries = file.section_data(&table)?.0.chunks(table.sh_entsize.max(1) as usize);
    for (entry, entry_bytes) in file.dynamic()?.into_iter().flatten().zip(entries) {
        let name = || strings.get(entry.d_val() as usize);
        if [DT_RPATH, DT_RUNPATH].contains(&entry.d_tag) {
            let length = name()?.len() as u64;
            bytes[span(names.sh_offset + entry.d_val(), length)].fill(0);
            continue;
        }
        if entry.d_tag == DT_NEEDED {
            needs.libraries.push(name()?.to_owned());
        }
        kept.extend(entry_bytes);
    }
    // An entry of zeros ends the table.
    kept.resize(table.sh_size as usize, 0);
    bytes[span(table.sh_offset, table.sh_size)].copy_from_slice(&kept);
    Ok(needs)
}

fn span(start: u64, length: u64) -> Range<usize> {
    start as usize..(start + length) as usize
}

fn newest_glibc(names: &[u8]) -> Option<Vec<u32>> {
    let version = |name: &[u8]| {
        let numbers = str::from_utf8(name).ok()?.strip_prefix("GLIBC_")?.split('.');
        numbers.map(|number| number.parse().ok()).collect()
    };
    names.split(|&byte| byte == 0).filter_map(version).max()
}
