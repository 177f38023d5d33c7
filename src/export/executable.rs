//! What an executable needs of a system, and the removal of what it tells of the machine that built
//! it.

use std::ops::Range;

use elf::abi::{DT_NEEDED, DT_RPATH, DT_RUNPATH, ELFMAGIC, STB_GLOBAL, STB_WEAK};
use elf::endian::AnyEndian;
use elf::file::Class;
use elf::{ElfBytes, ParseError};

/// The folders of the dependencies' sources, parted by `;`. The messages of panics name files in
/// them.
const SOURCE_FOLDERS: &str = env!("NUTCRACKER_SOURCE_FOLDERS");

/// What the loader will look for.
#[derive(Default)]
pub struct Needs {
    pub libraries: Vec<String>,
    /// The newest version of glibc that a symbol asks for.
    pub glibc: Option<Vec<u32>>,
}

/// Removes the builder's paths from an ELF or Windows executable. An ELF one also loses its need
/// for LibTorch, which no command of a bot calls, and tells what else it needs.
pub fn make_portable(bytes: &mut [u8]) -> Result<Needs, ParseError> {
    for folder in SOURCE_FOLDERS
        .split(';')
        .filter(|folder| !folder.is_empty())
    {
        replace_text(bytes, folder, &vec![b'_'; folder.len()]);
    }
    if bytes.starts_with(&ELFMAGIC) {
        remove_ties(bytes)
    } else {
        Ok(Needs::default())
    }
}

/// `new` has the same length. Only ELF and Windows executables change, since that would break a
/// Mach-O file's signature.
pub fn replace_text(bytes: &mut [u8], old: &str, new: &[u8]) {
    if bytes.starts_with(&ELFMAGIC) || bytes.starts_with(b"MZ") {
        let mut from = 0;
        while let Some(at) = bytes[from..]
            .windows(old.len())
            .position(|part| part == old.as_bytes())
        {
            from += at + old.len();
            bytes[from - old.len()..from].copy_from_slice(new);
        }
    }
}

/// Removes the loader's search paths, and the libraries of LibTorch.
fn remove_ties(bytes: &mut [u8]) -> Result<Needs, ParseError> {
    let original = bytes.to_vec();
    let file = ElfBytes::<AnyEndian>::minimal_parse(&original)?;
    let (Some(table), Some(names)) = (
        file.section_header_by_name(".dynamic")?,
        file.section_header_by_name(".dynstr")?,
    ) else {
        return Ok(Needs::default());
    };
    let strings = file.section_data_as_strtab(&names)?;
    let mut needs = Needs {
        libraries: Vec::new(),
        glibc: newest_glibc(file.section_data(&names)?.0),
    };
    let mut kept = Vec::new();
    let entries = file
        .section_data(&table)?
        .0
        .chunks(table.sh_entsize.max(1) as usize);
    for (entry, entry_bytes) in file.dynamic()?.into_iter().flatten().zip(entries) {
        let name = || strings.get(entry.d_val() as usize);
        let is_libtorch = entry.d_tag == DT_NEEDED
            && ["libtorch", "libc10"]
                .iter()
                .any(|own| name().is_ok_and(|name| name.starts_with(own)));
        if is_libtorch {
            make_imports_optional(&file, bytes)?;
        }
        if is_libtorch || [DT_RPATH, DT_RUNPATH].contains(&entry.d_tag) {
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

/// The loader refuses a program that lacks a symbol, unless that is weak.
fn make_imports_optional(file: &ElfBytes<AnyEndian>, bytes: &mut [u8]) -> Result<(), ParseError> {
    let Some((table, (symbols, _))) = file
        .section_header_by_name(".dynsym")?
        .zip(file.dynamic_symbol_table()?)
    else {
        return Ok(());
    };
    let binding_offset = if file.ehdr.class == Class::ELF64 {
        4
    } else {
        12
    };
    for (index, symbol) in (0..)
        .zip(symbols)
        .filter(|(_, symbol)| symbol.is_undefined() && symbol.st_bind() == STB_GLOBAL)
    {
        bytes[(table.sh_offset + index * table.sh_entsize + binding_offset) as usize] =
            STB_WEAK << 4 | symbol.st_symtype();
    }
    Ok(())
}

fn span(start: u64, length: u64) -> Range<usize> {
    start as usize..(start + length) as usize
}

fn newest_glibc(names: &[u8]) -> Option<Vec<u32>> {
    let version = |name: &[u8]| {
        let numbers = str::from_utf8(name)
            .ok()?
            .strip_prefix("GLIBC_")?
            .split('.');
        numbers.map(|number| number.parse().ok()).collect()
    };
    names.split(|&byte| byte == 0).filter_map(version).max()
}
