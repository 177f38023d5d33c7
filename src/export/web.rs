//! Exports a static site: the page of `serve`, with the engine as WebAssembly.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use nutcracker_engine::network::Precision;
use nutcracker_engine::{Catalog, Model, Result};
use nutcracker_store::files;
use nutcracker_store::output::Folder;
use nutcracker_web as assets;
use serde_json::json;
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::xxh3_64;

use super::build::{Binding, Build};
use super::{Files, FolderExport, file, notices, slug};

/// The default for a site and a package. In a match it is as strong as `f32`, and with one bit less
/// it is not.
pub const WEB_PRECISION: Precision = Precision::Int6;
/// The engine for the shipped games, which `scripts/build_wasm.sh` builds.
const SHIPPED_ENGINE: &[u8] = include_bytes!("nutcracker.wasm");

/// The engine as WebAssembly, with the notices of the libraries in it.
pub(super) struct WebEngine {
    pub bytes: Vec<u8>,
    pub notices: String,
}

impl WebEngine {
    /// For a game of one's own, this compiles it.
    pub fn of(export: &FolderExport) -> Result<WebEngine> {
        if !export.origin.has_own_game() {
            return Ok(WebEngine {
                bytes: SHIPPED_ENGINE.to_vec(),
                notices: notices::OF_WEB.to_owned(),
            });
        }
        let build = Build::new(export, Binding::Wasm, &[])?;
        let bytes = files::read_whole(&build.compile(export)?.join("nutcracker_wasm.wasm"))?;
        let notices = build.notices;
        Ok(WebEngine { bytes, notices })
    }
}

/// Writes a site that offers the rules of each model, and those of the first by default.
pub fn write_site(export: &FolderExport, models: &[Model]) -> Result<()> {
    let folder = Folder::open(export.out, "site")?;
    let engine = WebEngine::of(export)?;
    let mut site = module(export, engine.bytes, models)?;
    for (name, mut text) in assets::page(&*export.catalog.game(&models[0].rules)?) {
        if name == assets::INDEX {
            text = text.replace(r#"data-engine="server""#, r#"data-engine="worker""#);
        }
        site.push(file(name, text));
    }
    site.push(file("offline.js", service_worker(&site)));
    // Node treats a `.js` file as a module only if this says so.
    site.push(file("package.json", "{ \"type\": \"module\" }\n"));
    site.extend(notices::files(&engine.notices));
    export.write(&folder, &site)
}

/// A model's entry in the list `OFFERS`. `loader` is the JavaScript that leads to its bytes.
pub(super) fn offer(model: &Model, catalog: &Catalog, loader: &str) -> String {
    let name = json!(catalog.label(&model.rules));
    let rules = catalog.to_record(&model.rules);
    format!("  {{ name: {name}, rules: {rules}, model: {loader} }},\n")
}

/// The JavaScript module, with the engine and the models as files of their own.
fn module(export: &FolderExport, engine: Vec<u8>, models: &[Model]) -> Result<Files> {
    let mut files = vec![file("nutcracker.wasm", engine)];
    let mut offers = String::new();
    for model in models {
        let stem = slug(&export.catalog.label(&model.rules));
        let name = format!(
            "{}.safetensors",
            if stem.is_empty() { "model" } else { &stem }
        );
        let loader = format!("new URL(\"./{name}\", import.meta.url)");
        offers += &offer(model, export.catalog, &loader);
        files.push(file(&name, export.bytes_of(model)?));
    }
    let offers = format!("OFFERS = [\n{offers}]");
    for &(name, text) in assets::MODULE {
        files.push(file(name, text.replace("OFFERS = []", &offers)));
    }
    Ok(files)
}

/// The script that keeps the site for use offline. It lists a hash of each file, so its text
/// changes with any of them, and that is how a browser learns of a new export.
fn service_worker(site: &Files) -> String {
    let mut hashes = BTreeMap::new();
    for (name, content) in site {
        // Some hosts refuse to serve TypeScript, and one failure would spoil the whole copy.
        if !name.ends_with(".ts") {
            let digest = BASE64_STANDARD.encode(Sha256::digest(content));
            hashes.insert(name, format!("sha256-{digest}"));
        }
    }
    let hashes = json!(hashes).to_string();
    assets::SERVICE_WORKER
        .replace("{version}", &format!("{:016x}", xxh3_64(hashes.as_bytes())))
        .replace("FILES = {}", &format!("FILES = {hashes}"))
}
