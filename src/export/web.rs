//! The engine as WebAssembly, in a static site with the page of `serve`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use nutcracker_engine::network::Precision;
use nutcracker_engine::{Catalog, Model, Result, ensure};
use nutcracker_store::output::Folder;
use nutcracker_web as assets;
use serde_json::json;
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::xxh3_64;

use super::{Files, notices};

/// A match does not tell it from `f32`, as it does with one bit less.
pub const PRECISION: Precision = Precision::Int6;
/// Built by `scripts/build_wasm.sh`.
pub(super) const ENGINE: &[u8] = include_bytes!("nutcracker.wasm");

/// Writes a site that offers the rules of each model, the first by default. `source` is the model's
/// file.
pub fn write_site(
    models: &[Model],
    catalog: &Catalog,
    precision: Precision,
    out: &Path,
    source: Option<PathBuf>,
) -> Result<()> {
    let folder = Folder::open(out, "site")?;
    let mut site = module(models, catalog, precision)?;
    site.extend(
        assets::PAGE
            .iter()
            .map(|&(name, text)| (name.to_owned(), text.into())),
    );
    let index = assets::INDEX.replace(r#"data-engine="server""#, r#"data-engine="worker""#);
    site.push(("index.html".to_owned(), index.into()));
    site.push(("offline.js".to_owned(), service_worker(&site).into()));
    // Node takes a `.js` file for a module only where this says so.
    site.push((
        "package.json".to_owned(),
        b"{ \"type\": \"module\" }\n".into(),
    ));
    site.extend(notices::files(notices::OF_WEB));
    folder.write(&site, source.as_slice())
}

/// A model's entry in `OFFERS`. `source` is the JavaScript that gives its bytes.
pub(super) fn offer(model: &Model, catalog: &Catalog, source: &str) -> Result<String> {
    ensure!(
        catalog.game(&model.rules)?.has_page(),
        "the page and the module are for Nutcrackers alone; use --format bot for this game"
    );
    let name = catalog.label(&model.rules);
    let rules = catalog.to_record(&model.rules);
    Ok(format!(
        "  {{ name: \"{name}\", rules: {rules}, model: {source} }},\n"
    ))
}

fn module(models: &[Model], catalog: &Catalog, precision: Precision) -> Result<Files> {
    let mut files = vec![("nutcracker.wasm".to_owned(), ENGINE.to_vec())];
    let mut offers = String::new();
    for model in models {
        let file = format!("{}.safetensors", catalog.label(&model.rules));
        offers += &offer(
            model,
            catalog,
            &format!("new URL(\"./{file}\", import.meta.url)"),
        )?;
        files.push((file, model.to_bytes(precision)?));
    }
    let filled = |text: &str| text.replace("OFFERS = []", &format!("OFFERS = [\n{offers}]"));
    files.extend(
        assets::MODULE
            .iter()
            .map(|&(name, text)| (name.to_owned(), filled(text).into())),
    );
    Ok(files)
}

/// Its text changes with any file of the site, which is how a browser learns of a new export.
fn service_worker(site: &Files) -> String {
    let integrity =
        |content: &[u8]| format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(content)));
    // Some hosts refuse to serve a file that no browser needs, and one failure would spoil the
    // whole copy.
    let needed = site.iter().filter(|file| !file.0.ends_with(".ts"));
    let hashes = json!(BTreeMap::from_iter(
        needed.map(|(name, content)| (name, integrity(content)))
    ))
    .to_string();
    assets::SERVICE_WORKER
        .replace("{version}", &format!("{:016x}", xxh3_64(hashes.as_bytes())))
        .replace("FILES = {}", &format!("FILES = {hashes}"))
}
