//! Exports: the forms in which a model leaves the toolkit.
//!
//! | format | written by |
//! |---|---|
//! | a bot's folder | `bot.rs`, from the executable that `program.rs` finds |
//! | a static site, an npm package | `web.rs`, `package.rs` |
//! | the C library, the wheel | `library.rs` |
//! | ONNX, TorchScript | `onnx.rs`, `torchscript.rs`, both from the operators of `graph.rs` |
//! | a model file | [`write_model`] |
//!
//! `build` compiles the engine for the C library and the wheel, and as WebAssembly for a game of
//! one's own.

mod bot;
mod build;
mod builder;
mod executable;
mod graph;
mod library;
mod notices;
mod onnx;
mod onnx_schema;
mod origin;
mod package;
mod pickle;
mod program;
mod torchscript;
mod web;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use nutcracker_engine::game::Game;
use nutcracker_engine::network::{Precision, padded};
use nutcracker_engine::{Catalog, Error, Model, Result, Stop, ensure};
use nutcracker_store::output::{self, Folder, Kind};
use nutcracker_store::{files, models};

pub use self::bot::write_bot;
pub use self::build::Source;
use self::graph::MARK;
pub use self::library::{write_c_library, write_wheel};
pub use self::origin::Origin;
pub use self::package::write_package;
pub use self::program::is_copied_bot;
pub use self::web::{WEB_PRECISION, write_site};

/// An ONNX or TorchScript export has [`MARK`] within this many bytes of its start.
const MARK_WITHIN: usize = 64;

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
    /// A folder with a wheel for Python
    Python,
    /// A folder with a C library and its header
    C,
    /// A .safetensors file
    Model,
    Onnx,
    Torchscript,
}

impl Format {
    pub fn is_folder(self) -> bool {
        self == Format::Bot || self.holds_engine()
    }

    /// Whether it has the engine as a library, which must be compiled for the game.
    pub fn holds_engine(self) -> bool {
        matches!(self, Format::Web | Format::Js | Format::Python | Format::C)
    }
}

/// What every export to a folder needs, beside its models.
pub struct FolderExport<'a> {
    pub catalog: &'a Catalog,
    pub origin: Origin<'a>,
    /// With `None`, each model keeps its own.
    pub precision: Option<Precision>,
    pub out: &'a Path,
    /// The model's own file, which the export must not overwrite.
    pub source: Option<PathBuf>,
    pub stop: &'a Stop,
}

impl FolderExport<'_> {
    fn bytes_of(&self, model: &Model) -> Result<Vec<u8>> {
        model.to_bytes(self.precision.unwrap_or(model.precision))
    }

    fn write(&self, folder: &Folder, files: &Files) -> Result<()> {
        folder.write(files, self.source.as_slice(), self.stop)
    }
}

/// A name in lower case, with a dash for each run of signs that a file or a package cannot have.
fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "._".contains(letter);
    let words = name.split(|letter| !is_allowed(letter));
    let joined = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    joined.trim_start_matches(['.', '_', '-']).to_owned()
}

/// The name of a folder, as that of a package. It may be empty.
pub fn package_name(folder: &Path) -> String {
    slug(
        &files::resolve(folder)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy(),
    )
}

/// The names and the contents of a folder's files.
type Files = Vec<(String, Vec<u8>)>;

fn file(name: &str, content: impl Into<Vec<u8>>) -> (String, Vec<u8>) {
    (name.to_owned(), content.into())
}

/// Recognises an ONNX or TorchScript file that this program exported, by how it begins.
pub fn graph_format(bytes: &[u8]) -> Option<Format> {
    let is_marked = bytes[..bytes.len().min(MARK_WITHIN)]
        .windows(MARK.len())
        .any(|part| part == MARK.as_bytes());
    let format = match bytes {
        // A zip archive.
        [b'P', b'K', ..] => Format::Torchscript,
        [onnx::FIRST_BYTE, ..] => Format::Onnx,
        _ => return None,
    };
    is_marked.then_some(format)
}

/// The metadata of such a file.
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

/// Writes an ONNX or a TorchScript file.
pub fn write_graph<G: Game>(
    game: &G,
    model: &Model,
    format: Format,
    precision: Precision,
    out: &Path,
) -> Result<()> {
    // Any position's inputs serve, as only their names and sizes are used.
    let inputs = padded::inputs(game, model, &game.start())?;
    let graph = builder::graph_of(model, precision, inputs);
    match format {
        Format::Onnx => ONNX.write(out, onnx::encode(graph, ONNX.blank_stamp())),
        _ => TORCHSCRIPT.write(out, torchscript::encode(graph, TORCHSCRIPT.blank_stamp())?),
    }
}

/// Any model file may be somebody's only copy, so this replaces one only by the same model.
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
