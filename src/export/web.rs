//! A static site: the page of `serve`, with the engine as WebAssembly.

use std::path::{Path, PathBuf};

use nutcracker_bot::web::assets;
use nutcracker_engine::network::Precision;
use nutcracker_engine::{Catalog, Model, Result, ensure};
use nutcracker_store::output::Folder;
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use crate::migration;

pub const KIND: &str = "site";
const MANIFEST: &str = "site.json";
const MARK: &str = "nutcracker-site";
/// Built by `scripts/build_wasm.sh`.
const ENGINE: &[u8] = include_bytes!("nutcracker.wasm");

/// Writes a site that offers the rules of each model, the first by default. `source` is the model's file.
pub fn write_site(
    models: &[Model],
    catalog: &Catalog,
    precision: Option<Precision>,
    out: &Path,
    source: Option<PathBuf>,
) -> Result<()> {
    let folder = Folder::open(out, KIND, migration::receipt_of_site)?;
    let mut site = Vec::new();
    let mut presets = Vec::new();
    for model in models {
        ensure!(
            catalog.game(&model.rules)?.has_page(),
            "the page is for Nutcrackers alone; use --format bot for this game"
        );
        let name = catalog.label(&model.rules);
        let file = format!("{name}.safetensors");
        presets.push(json!({ "name": name, "rules": catalog.to_record(&model.rules), "model": file }));
        site.push((file, model.to_bytes(precision.unwrap_or(model.precision))?));
    }
    let manifest = json!({ "format": MARK, "version": 1, "presets": presets });
    site.insert(0, (MANIFEST.to_owned(), format!("{manifest:#}\n").into()));
    site.extend(fixed_files());
    site.push(("offline.js".to_owned(), service_worker(&site).into()));
    folder.write(&site, source.as_slice())
}

fn fixed_files() -> impl Iterator<Item = (String, Vec<u8>)> {
    let own = [
        ("index.html", assets::INDEX.replace(r#"data-engine="server""#, r#"data-engine="worker""#).into()),
        // Node takes a `.js` file for a module only where this says so.
        ("package.json", b"{ \"type\": \"module\" }\n".to_vec()),
        ("nutcracker.wasm", ENGINE.to_vec()),
    ];
    let shared = assets::FILES.iter().chain(assets::ENGINE_FILES).map(|&(name, text)| (name, text.into()));
    shared.chain(own).map(|(name, content)| (name.to_owned(), content))
}

/// Its text changes with any file of the site, which is how a browser learns of a new export.
fn service_worker(site: &[(String, Vec<u8>)]) -> String {
    let mut hasher = Xxh3::new();
    site.iter().for_each(|(_, content)| hasher.update(content));
    // Some hosts refuse to serve the two files that no browser needs, and one failure would spoil the whole copy.
    let names =
        site.iter().map(|file| file.0.as_str()).filter(|&name| name != "package.json" && !name.ends_with(".ts"));
    assets::SERVICE_WORKER
        .replace("{version}", &format!("{:016x}", hasher.digest()))
        .replace(r#"["{files}"]"#, &names.collect::<Value>().to_string())
}
