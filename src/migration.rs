//! Outputs of version 0.1.0, which have no stamp and no receipt. A file is known by its look, and
//! the files of a folder vouch for each other.

use std::path::Path;

use nutcracker_engine::{Catalog, Model, limits};
use nutcracker_store::files;
use nutcracker_store::models::BOT_MODEL;
use nutcracker_store::output::Receipt;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::export::{Format, bot, graph_format, web};

/// Hashes of the text that was the same in every export.
const README_END: u64 = 0x8e03_5d69_f801_aafb;
const SERVICE_WORKER_END: u64 = 0x1936_b39f_bcfc_14c3;

pub fn is_page(bytes: &[u8]) -> bool {
    let head = b"<!doctype html>\n<html lang='en'><meta charset='utf-8'>\
        <meta name='viewport' content='width=device-width,initial-scale=1'>";
    bytes.starts_with(head) && bytes.ends_with(b"</html>\n")
}

pub fn is_list_of_openings(bytes: &[u8]) -> bool {
    bytes.starts_with(b"# The openings of nutcracker balance\n")
}

pub fn is_onnx(bytes: &[u8]) -> bool {
    graph_format(bytes) == Some(Format::Onnx)
}

pub fn is_torchscript(bytes: &[u8]) -> bool {
    graph_format(bytes) == Some(Format::Torchscript)
}

fn read(folder: &Path, name: &str) -> Option<(String, Vec<u8>)> {
    Some((
        name.to_owned(),
        files::read(&folder.join(name), limits::EXECUTABLE_BYTES).ok()?,
    ))
}

/// The README describes the model and the executable.
pub fn receipt_of_bot(folder: &Path, catalog: &Catalog) -> Option<Receipt> {
    let readme = read(folder, bot::README)?;
    let (start, end) = str::from_utf8(&readme.1)
        .ok()?
        .split_once("\n\n| command |")?;
    let name = if end.contains("bot.exe") {
        "bot.exe"
    } else {
        "bot"
    };
    let program = read(folder, name)?;
    let weights = read(folder, BOT_MODEL)?;
    let model = Model::from_bytes(&weights.1).ok()?;
    let content = String::from_utf8_lossy(&program.1);
    // The label is put together here, or this program would seem to bear it.
    let (target, _) = content
        .split_once(&format!(
            "nutcracker-bot {}.0 for ",
            std::hint::black_box("0.1")
        ))?
        .1
        .split_once(';')?;
    let needs = start.strip_prefix(&format!(
        "# A nutcracker bot\n\nIt plays the rules `{}`, with a network ({}) that learned from {} games against itself.\n\
         It runs on `{target}`, as long as the two files beside this one stay together.",
        catalog.describe(&model.rules),
        model.shape.describe(),
        model.progress.games,
    ))?;
    let is_need = |line: &str| {
        ["Of the system's libraries it needs ", "It needs glibc "]
            .iter()
            .any(|own| line.starts_with(own))
    };
    let is_as_written = needs.lines().skip(1).all(is_need)
        && needs.lines().next().is_none_or(str::is_empty)
        && xxh3_64(end.replace("bot.exe", "bot").as_bytes()) == README_END;
    is_as_written.then(|| Receipt::of(bot::KIND, &[readme.clone(), weights, program.clone()]))
}

/// The service worker lists all files but two, and has a hash of all.
pub fn receipt_of_site(folder: &Path) -> Option<Receipt> {
    let worker = read(folder, "offline.js")?;
    let (_, rest) = str::from_utf8(&worker.1)
        .ok()?
        .split_once("const VERSION = \"")?;
    let (version, rest) = rest.split_once("\";\nconst FILES = ")?;
    let (list, end) = rest.split_once(";\n")?;
    let mut names: Vec<&str> = serde_json::from_str(list).ok()?;
    for (unlisted, next) in [
        ("nutcracker.d.ts", "nutcracker.js"),
        ("package.json", "nutcracker.wasm"),
    ] {
        names.insert(names.iter().position(|&name| name == next)?, unlisted);
    }
    let mut site = names
        .into_iter()
        .map(|name| read(folder, name))
        .collect::<Option<Vec<_>>>()?;
    let mut hasher = Xxh3::new();
    site.iter().for_each(|(_, content)| hasher.update(content));
    let is_as_written = format!("{:016x}", hasher.digest()) == version
        && xxh3_64(end.as_bytes()) == SERVICE_WORKER_END;
    site.push(worker);
    is_as_written.then(|| Receipt::of(web::KIND, &site))
}
