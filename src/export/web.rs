//! The engine as WebAssembly: in a static site with the page of `serve`, or in an npm package.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use nutcracker_bot::web::assets;
use nutcracker_engine::network::Precision;
use nutcracker_engine::{Catalog, Model, Result, ensure};
use nutcracker_store::files;
use nutcracker_store::output::Folder;
use serde_json::json;
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::xxh3_64;

use super::{Files, licences};
use crate::migration;

pub const KIND: &str = "site";
/// A match does not tell it from `f32`, as it does with one bit less.
pub const PRECISION: Precision = Precision::Int6;
/// Built by `scripts/build_wasm.sh`.
const ENGINE: &[u8] = include_bytes!("nutcracker.wasm");
const LONGEST_NPM_NAME: usize = 214;

/// Writes a site that offers the rules of each model, the first by default. `source` is the model's file.
pub fn write_site(
    models: &[Model],
    catalog: &Catalog,
    precision: Precision,
    out: &Path,
    source: Option<PathBuf>,
) -> Result<()> {
    let folder = Folder::open(out, KIND, migration::receipt_of_site)?;
    let mut site = module(models, catalog, precision)?;
    site.extend(assets::PAGE.iter().map(|&(name, text)| (name.to_owned(), text.into())));
    let index = assets::INDEX.replace(r#"data-engine="server""#, r#"data-engine="worker""#);
    site.push(("index.html".to_owned(), index.into()));
    site.push(("offline.js".to_owned(), service_worker(&site).into()));
    // Node takes a `.js` file for a module only where this says so.
    site.push(("package.json".to_owned(), b"{ \"type\": \"module\" }\n".into()));
    site.extend(licences());
    folder.write(&site, source.as_slice())
}

/// Writes the module alone, and gives the package's name.
pub fn write_package(
    model: &Model,
    catalog: &Catalog,
    precision: Precision,
    out: &Path,
    source: Option<PathBuf>,
) -> Result<String> {
    let folder = Folder::open(out, "JavaScript package", |_| None)?;
    let mut package = module(std::slice::from_ref(model), catalog, precision)?;
    package.extend(licences());
    let name = npm_name(&files::resolve(out).file_name().unwrap_or_default().to_string_lossy());
    let manifest = json!({
        "name": name, "version": env!("CARGO_PKG_VERSION"), "license": format!("({})", env!("CARGO_PKG_LICENSE")),
        "description": format!("A bot for the board game Nutcrackers, under the rules {}", catalog.label(&model.rules)),
        "type": "module", "main": "./nutcracker.js", "types": "./nutcracker.d.ts", "engines": { "node": ">=20" },
        "files": Vec::from_iter(package.iter().map(|file| &file.0)),
    });
    package.push(("package.json".to_owned(), format!("{manifest:#}\n").into()));
    folder.write(&package, source.as_slice()).map(|()| name)
}

/// The folder's name, as far as npm allows it.
fn npm_name(folder: &str) -> String {
    let folder = folder.to_lowercase();
    let words = folder.split(|letter: char| !letter.is_ascii_alphanumeric() && !"._".contains(letter));
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    let name = name.trim_start_matches(['.', '_', '-']);
    if (1..=LONGEST_NPM_NAME).contains(&name.len()) { name } else { "nutcracker-bot" }.to_owned()
}

fn module(models: &[Model], catalog: &Catalog, precision: Precision) -> Result<Files> {
    let mut files = vec![("nutcracker.wasm".to_owned(), ENGINE.to_vec())];
    let mut offers = String::new();
    for model in models {
        ensure!(
            catalog.game(&model.rules)?.has_page(),
            "the page and the module are for Nutcrackers alone; use --format bot for this game"
        );
        let name = catalog.label(&model.rules);
        let rules = catalog.to_record(&model.rules);
        let file = format!("{name}.safetensors");
        offers +=
            &format!("  {{ name: \"{name}\", rules: {rules}, model: new URL(\"./{file}\", import.meta.url) }},\n");
        files.push((file, model.to_bytes(precision)?));
    }
    let filled = |text: &str| text.replace("OFFERS = []", &format!("OFFERS = [\n{offers}]"));
    files.extend(assets::MODULE.iter().map(|&(name, text)| (name.to_owned(), filled(text).into())));
    Ok(files)
}

/// Its text changes with any file of the site, which is how a browser learns of a new export.
fn service_worker(site: &Files) -> String {
    let integrity = |content: &[u8]| format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(content)));
    // Some hosts refuse to serve a file that no browser needs, and one failure would spoil the whole copy.
    let needed = site.iter().filter(|file| !file.0.ends_with(".ts"));
    let hashes = json!(BTreeMap::from_iter(needed.map(|(name, content)| (name, integrity(content))))).to_string();
    assets::SERVICE_WORKER
        .replace("{version}", &format!("{:016x}", xxh3_64(hashes.as_bytes())))
        .replace("FILES = {}", &format!("FILES = {hashes}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_is_named_after_its_folder() {
        let names = ["my-bot", "My Bot (2)", ".hidden_bot", "бот"].map(super::npm_name);
        assert_eq!(names, ["my-bot", "my-bot-2", "hidden_bot", "nutcracker-bot"]);
    }
}
