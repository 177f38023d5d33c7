//! The ways in which a model leaves the toolkit.

mod bot;
mod executable;
mod graph;
mod onnx;
mod onnx_schema;
mod torchscript;
mod web;

use std::path::Path;

pub use bot::write_bot;
use graph::{Graph, MARK};
pub use web::write_site;

use crate::error::ensure;
use crate::game::Game;
use crate::io::files;
use crate::network::{Precision, padded};
use crate::training::folder::CHECKPOINTS;
use crate::{Model, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A folder with an executable that needs nothing else
    Bot,
    /// A static site that plays in a browser, with a module for JavaScript
    Web,
    /// A .safetensors file
    Model,
    Onnx,
    Torchscript,
}

/// Whether `path` holds an ONNX or TorchScript file that this program wrote.
pub fn is_exported_graph(path: &Path) -> bool {
    files::head(path, 256).windows(MARK.len()).any(|bytes| bytes == MARK.as_bytes())
}

pub fn export<G: Game>(game: &G, model: &Model, format: Format, precision: Precision, out: &Path) -> Result<()> {
    let graph = || padded::inputs(game, model, &game.start()).map(|inputs| Graph::new(model, precision, inputs));
    let (bytes, may_replace) = match format {
        Format::Bot => return write_bot(model, precision, None, out),
        Format::Web => return write_site(std::slice::from_ref(model), Some(precision), out),
        Format::Model => {
            let bytes = model.to_bytes(precision)?;
            let stored = Model::from_bytes(&bytes)?;
            (bytes, Model::read(out).is_ok_and(|old| old.fingerprint() == stored.fingerprint()))
        }
        Format::Onnx => (onnx::encode(graph()?), is_exported_graph(out)),
        Format::Torchscript => (torchscript::encode(graph()?)?, is_exported_graph(out)),
    };
    ensure!(
        files::is_vacant(out) || may_replace,
        "{} exists and holds something else; remove it, or choose another --out",
        out.display()
    );
    ensure!(
        !out.parent().is_some_and(|folder| folder.ends_with(CHECKPOINTS.folder)),
        "--out must not be among a run's checkpoints"
    );
    files::write(out, &bytes)
}
