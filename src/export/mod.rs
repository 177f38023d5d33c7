//! The ways in which a model leaves the toolkit.

pub mod bot;
mod executable;
mod graph;
mod notices;
mod onnx;
mod onnx_schema;
pub mod package;
mod torchscript;
pub mod web;

use std::collections::BTreeMap;
use std::path::Path;

pub use bot::{BotProgram, is_copied_bot, write_bot};
use graph::{Graph, MARK};
use nutcracker_engine::game::Game;
use nutcracker_engine::network::{Precision, padded};
use nutcracker_engine::{Error, Model, Result, ensure};
use nutcracker_store::output::{self, Kind};
use nutcracker_store::{files, models};

const ONNX: Kind = Kind {
    name: "ONNX export",
};
const TORCHSCRIPT: Kind = Kind {
    name: "TorchScript export",
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A folder with an executable that needs nothing else
    Bot,
    /// A static site that plays in a browser, with a module for JavaScript
    Web,
    /// That module alone, as an npm package
    Js,
    /// A .safetensors file
    Model,
    Onnx,
    Torchscript,
}

impl Format {
    pub fn is_folder(self) -> bool {
        matches!(self, Format::Bot | Format::Web | Format::Js)
    }
}

/// The names and the contents of a folder's files.
type Files = Vec<(String, Vec<u8>)>;

/// The format of an ONNX or TorchScript file of this program's, by how it begins.
pub fn graph_format(bytes: &[u8]) -> Option<Format> {
    let is_marked = bytes[..bytes.len().min(64)]
        .windows(MARK.len())
        .any(|part| part == MARK.as_bytes());
    let format = match bytes {
        [b'P', b'K', ..] => Format::Torchscript,
        [onnx::FIRST_BYTE, ..] => Format::Onnx,
        _ => return None,
    };
    is_marked.then_some(format)
}

/// What such a file says of its model.
pub fn graph_metadata(format: Format, bytes: &[u8]) -> Result<BTreeMap<String, String>> {
    if ONNX.is_changed(bytes) || TORCHSCRIPT.is_changed(bytes) {
        return Err(Error::damaged("it is not as it was exported"));
    }
    if format == Format::Onnx {
        onnx::metadata(bytes)
    } else {
        torchscript::metadata(bytes)
    }
}

pub fn write_graph<G: Game>(
    game: &G,
    model: &Model,
    format: Format,
    precision: Precision,
    out: &Path,
) -> Result<()> {
    let graph = Graph::new(
        model,
        precision,
        padded::inputs(game, model, &game.start())?,
    );
    match format {
        Format::Onnx => ONNX.write(out, onnx::encode(graph, ONNX.blank_stamp())),
        _ => TORCHSCRIPT.write(out, torchscript::encode(graph, TORCHSCRIPT.blank_stamp())?),
    }
}

/// Any model file may be the only copy, so one is replaced only by the same model.
pub fn write_model(model: &Model, precision: Precision, out: &Path) -> Result<()> {
    let bytes = model.to_bytes(precision)?;
    let new = Model::from_bytes(&bytes)?;
    let is_same =
        |old: Model| old.fingerprint() == new.fingerprint() && old.metadata() == new.metadata();
    ensure!(
        files::is_vacant(out) || (out.is_file() && models::read(out).is_ok_and(is_same)),
        "{} exists and holds something else; remove it, or choose another --out",
        out.display()
    );
    files::write(&output::target(out), &bytes)
}
