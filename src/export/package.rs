//! Exports the JavaScript module as an npm package.
//!
//! Bundlers agree on how to follow an import, and on nothing else. So the engine, the model and the
//! worker's script are all in modules, and the package reads no file of its own.

use base64::prelude::{BASE64_STANDARD, Engine};
use nutcracker_engine::{Model, Result};
use nutcracker_store::files;
use nutcracker_store::output::Folder;
use nutcracker_web as assets;
use serde_json::json;

use super::{Files, FolderExport, file, notices, web};

const README: &str = include_str!("package.md");
const LONGEST_NPM_NAME: usize = 214;
/// Node's own modules, which an import finds before any package, and the names that npm refuses.
const TAKEN_NAMES: &str = "assert async_hooks buffer child_process cluster console constants \
    crypto dgram diagnostics_channel dns domain events fs http http2 https inspector module net \
    os path perf_hooks process punycode querystring readline repl stream string_decoder sys \
    timers tls trace_events tty url util v8 vm wasi worker_threads zlib favicon.ico node_modules";
/// zlib's default.
const COMPRESSION_LEVEL: u8 = 6;

/// Writes the package, and returns its name.
pub fn write_package(export: &FolderExport, model: &Model) -> Result<String> {
    let folder = Folder::open(export.out, "JavaScript package")?;
    let path = files::resolve(export.out);
    let name = npm_name(&path.file_name().unwrap_or_default().to_string_lossy());
    let description = format!(
        "A bot for the board game Nutcrackers, under the rules {}",
        export.catalog.label(&model.rules)
    );
    let readme = README
        .replace("{name}", &name)
        .replace("{description}", &description);

    let mut package = module(export, model)?;
    package.push(file("README.md", readme));
    package.extend(notices::files(notices::OF_WEB));
    let manifest = json!({
        "name": name,
        "version": env!("CARGO_PKG_VERSION"),
        "license": format!("({})", env!("CARGO_PKG_LICENSE")),
        "description": description,
        "type": "module",
        "main": "./nutcracker.js",
        "types": "./nutcracker.d.ts",
        "engines": { "node": ">=20" },
        "files": Vec::from_iter(package.iter().map(|(name, _)| name)),
    });
    package.push(file("package.json", format!("{manifest:#}\n")));
    folder.write(&package, export.source.as_slice())?;
    Ok(name)
}

/// The name that is closest to the folder's, among those that npm allows.
fn npm_name(folder: &str) -> String {
    let folder = folder.to_lowercase();
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "._".contains(letter);
    let words = folder.split(|letter| !is_allowed(letter));
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    let name = name.trim_start_matches(['.', '_', '-']);
    if TAKEN_NAMES.split(' ').any(|taken| taken == name) {
        format!("{name}-bot")
    } else if (1..=LONGEST_NPM_NAME).contains(&name.len()) {
        name.to_owned()
    } else {
        "nutcracker-bot".to_owned()
    }
}

/// The JavaScript module, with the engine and the model packed into modules too.
fn module(export: &FolderExport, model: &Model) -> Result<Files> {
    let loader = r#"() => import("./packed-model.js")"#;
    let offer = web::offer(model, export.catalog, loader)?;
    let offers = format!(
        "// Where the module's parts are.\n\n\
         export const OFFERS = [\n{offer}];\n\n\
         export const ENGINE = () => import(\"./packed-engine.js\");\n\n\
         export const WORKER = {};\n",
        json!(assets::WORKER)
    );
    // Bundlers keep a comment of this form, so the notices go where the engine goes.
    let legal_comment = format!("/*! {} */\n", notices::OF_WEB.replace("*/", "* /"));

    let mut files = vec![
        file("offers.js", offers),
        file("packed-engine.js", legal_comment + &packed(web::ENGINE)),
        file(
            "packed-model.js",
            packed(&model.to_bytes(export.precision)?),
        ),
    ];
    for &(name, text) in assets::MODULE {
        if name != "offers.js" {
            files.push(file(name, text));
        }
    }
    Ok(files)
}

/// A module that `unpack` in `host.js` reads. Base64 compresses badly, so the bytes are deflated
/// first.
fn packed(bytes: &[u8]) -> String {
    let deflated = miniz_oxide::deflate::compress_to_vec_zlib(bytes, COMPRESSION_LEVEL);
    format!("export default \"{}\";\n", BASE64_STANDARD.encode(deflated))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_is_named_after_its_folder() {
        let names = ["my-bot", "My Bot (2)", ".hidden_bot", "бот", "Module"].map(super::npm_name);
        assert_eq!(
            names,
            [
                "my-bot",
                "my-bot-2",
                "hidden_bot",
                "nutcracker-bot",
                "module-bot"
            ]
        );
    }
}
