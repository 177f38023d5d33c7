//! The licences and notices in a package's folder.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::Text;
use crate::cargo::Package;

pub const APACHE: &str = include_str!("../LICENSE-APACHE");
const OWN_MIT: &str = include_str!("../LICENSE-MIT");
const END_OF_APACHE_TERMS: &str = "END OF TERMS AND CONDITIONS";

/// How the name of a file with a licence or a notice begins.
const NAMES: [&str; 6] = [
    "license",
    "licence",
    "unlicense",
    "copying",
    "copyright",
    "notice",
];
/// Files of these kinds are code or data, whatever their names.
const OTHER_EXTENSIONS: [&str; 10] = [
    "rs", "c", "h", "js", "py", "sh", "toml", "json", "yml", "html",
];
/// Nothing in these goes into a dependent's binary.
const UNLINKED_FOLDERS: [&str; 6] = [
    "benches",
    "examples",
    "fuzz",
    "node_modules",
    "target",
    "tests",
];

/// The MIT licence, for a component that does not bring its text.
pub fn mit(holders: &str) -> String {
    let terms = OWN_MIT
        .find("Permission is hereby granted")
        .expect("the MIT licence has these words");
    format!(
        "MIT License\n\nCopyright (c) {holders}\n\n{}",
        &OWN_MIT[terms..]
    )
}

/// A text without its layout. Two texts with the same wording count as one.
pub fn wording(text: &str) -> String {
    text.to_lowercase()
        .replace("https:", "http:")
        .chars()
        .filter(|letter| letter.is_alphanumeric())
        .collect()
}

/// A package's licences and notices, with those of bundled code, such as zstd's C in `zstd-sys`.
pub fn of_package(package: &Package) -> io::Result<Vec<Text>> {
    let folder = package.manifest_path.with_file_name("");
    let licence = package.license.as_deref().unwrap_or_default();
    let mut files = BTreeSet::from_iter(package.license_file.clone());
    find_files(&folder, Path::new(""), &mut files)?;

    let mut texts = Vec::new();
    for file in files {
        let content = String::from_utf8_lossy(&std::fs::read(folder.join(&file))?).into_owned();
        // Bundled code may be offered under the GPL too. The package's own licence says that it
        // took the other choice.
        if is_gpl(&content) && package.license.is_some() && !licence.contains("GPL") {
            continue;
        }
        let file = file.to_string_lossy().replace('\\', "/");
        texts.extend(parts(&content).into_iter().map(|part| Text {
            file: Some(file.clone()),
            content: part.to_owned(),
        }));
    }
    if texts.is_empty() {
        texts = standard_texts(package, licence);
    }
    Ok(texts)
}

/// Adds the files of licences and notices in `folder` and below it. `folder` is relative to the
/// package's `root`.
fn find_files(root: &Path, folder: &Path, files: &mut BTreeSet<PathBuf>) -> io::Result<()> {
    for entry in root.join(folder).read_dir()? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if entry.file_type()?.is_dir() {
            let is_other_package = entry.path().join("Cargo.toml").exists();
            if !is_other_package
                && !name.starts_with('.')
                && !UNLINKED_FOLDERS.contains(&name.as_str())
            {
                find_files(root, &path, files)?;
            }
            continue;
        }
        let is_named_like_a_licence =
            NAMES.iter().any(|start| name.starts_with(start)) || folder.ends_with("LICENSES");
        let is_code = name
            .rsplit_once('.')
            .is_some_and(|(_, extension)| OTHER_EXTENSIONS.contains(&extension));
        if is_named_like_a_licence && !is_code && entry.path().is_file() {
            files.insert(path);
        }
    }
    Ok(())
}

fn is_gpl(text: &str) -> bool {
    text.trim_start().starts_with("GNU GENERAL PUBLIC LICENSE")
}

/// Splits the Apache licence from what a file adds to it, so that a hundred crates can share one
/// copy of the licence.
fn parts(text: &str) -> Vec<&str> {
    let (terms, appendix) = APACHE
        .split_once(END_OF_APACHE_TERMS)
        .expect("the Apache licence has these words");
    let (own_terms, rest) = text.split_once(END_OF_APACHE_TERMS).unwrap_or((text, ""));
    if wording(own_terms) != wording(terms) {
        vec![text]
    } else if wording(appendix).starts_with(&wording(rest)) {
        vec![APACHE]
    } else {
        vec![APACHE, rest]
    }
}

/// For a package that only names its licence.
fn standard_texts(package: &Package, licence: &str) -> Vec<Text> {
    let names: Vec<&str> = licence.split([' ', '/', '(', ')']).collect();
    let mut contents = Vec::new();
    if names.contains(&"MIT") {
        let mut holders = package.authors.join(", ");
        if holders.is_empty() {
            holders = format!("the authors of {}", package.name);
        }
        contents.push(mit(&holders));
    }
    if names.contains(&"Apache-2.0") {
        contents.push(APACHE.to_owned());
    }
    contents
        .into_iter()
        .map(|content| Text {
            file: None,
            content,
        })
        .collect()
}
