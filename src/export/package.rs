//! Exports the JavaScript module as an npm package.
//!
//! Bundlers agree on how to follow an import, and on nothing else. So the engine, the model and the
//! worker's script are all in modules, and the package reads no file of its own.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use nutcracker_engine::{Model, Result};
use nutcracker_store::output::Folder;
use nutcracker_web as assets;
use serde_json::json;

use super::web::{self, WebEngine};
use super::{Files, FolderExport, file, notices, package_name};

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
    let engine = WebEngine::of(export)?;
    let name = npm_name(export.out);
    let description = format!(
        "A bot for the board game {}, under the rules {}",
        model.rules.game_name(),
        export.catalog.label(&model.rules)
    );
    let readme = README
        .replace("{name}", &name)
        .replace("{terms}", export.origin.terms())
        .replace("{description}", &description);

    let mut package = module(export, &engine, model)?;
    package.push(file("README.md", readme));
    package.extend(notices::files(&engine.notices));
    // Only its author can license a game's own code.
    let licence = if export.origin.has_own_game() {
        "SEE LICENSE IN README.md"
    } else {
        concat!("(", env!("CARGO_PKG_LICENSE"), ")")
    };
    let manifest = json!({
        "name": name,
        "version": env!("CARGO_PKG_VERSION"),
        "license": licence,
        "description": description,
        "type": "module",
        "main": "./nutcracker.js",
        "types": "./nutcracker.d.ts",
        "engines": { "node": ">=20" },
        "files": Vec::from_iter(package.iter().map(|(name, _)| name)),
    });
    package.push(file("package.json", format!("{manifest:#}\n")));
    export.write(&folder, &package)?;
    Ok(name)
}

/// The name that is closest to the folder's, among those that npm allows.
fn npm_name(folder: &Path) -> String {
    let name = package_name(folder);
    if TAKEN_NAMES.split(' ').any(|taken| taken == name) {
        format!("{name}-bot")
    } else if (1..=LONGEST_NPM_NAME).contains(&name.len()) {
        name
    } else {
        "nutcracker-bot".to_owned()
    }
}

/// The JavaScript module, with the engine and the model packed into modules too.
fn module(export: &FolderExport, engine: &WebEngine, model: &Model) -> Result<Files> {
    let loader = r#"() => import("./packed-model.js")"#;
    let offer = web::offer(model, export.catalog, loader);
    let offers = format!(
        "// Where the module's parts are.\n\n\
         export const OFFERS = [\n{offer}];\n\n\
         export const ENGINE = () => import(\"./packed-engine.js\");\n\n\
         export const WORKER = {};\n",
        json!(assets::WORKER)
    );
    // Bundlers keep a comment of this form, so the notices go where the engine goes.
    let legal_comment = format!("/*! {} */\n", engine.notices.replace("*/", "* /"));

    let mut files = vec![
        file("offers.js", offers),
        file("packed-engine.js", legal_comment + &packed(&engine.bytes)),
        file("packed-model.js", packed(&export.bytes_of(model)?)),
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
        let names = ["my-bot", "My Bot (2)", ".hidden_bot", "бот", "Module"];
        let names = names.map(|folder| super::npm_name(folder.as_ref()));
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
