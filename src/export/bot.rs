//! A folder that plays by itself.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use super::executable::{self, Needs};
use crate::game::registry;
use crate::io::files;
use crate::io::output::Folder;
use crate::network::Precision;
use crate::training::locate;
use crate::{Error, Model, Result, limits};

pub const KIND: &str = "bot's folder";
pub const README: &str = "README.md";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const ADVICE: &str = "build or install both executables with the release profile, as `cargo build --release` does";

/// A `nutcracker-bot`.
struct Program {
    path: PathBuf,
    bytes: Vec<u8>,
    /// Rust's name for its processor and system.
    target: String,
}

impl Program {
    fn beside_this_one() -> Result<Program> {
        let own = std::env::current_exe().and_then(std::fs::canonicalize).map_err(Error::failure)?;
        let path = own.with_file_name(format!("nutcracker-bot{EXE_SUFFIX}"));
        let bytes = files::read_whole(&path).map_err(|error| Error::failure(format!("{error}; {ADVICE}")))?;
        Ok(Program { path, bytes, target: env!("NUTCRACKER_TARGET").to_owned() })
    }

    /// One for any system, by the label that its `main` leaves in it.
    fn read(path: &Path) -> Result<Program> {
        let bytes = files::read(path, limits::EXECUTABLE_BYTES)?;
        let content = String::from_utf8_lossy(&bytes);
        let label = content.split_once(&format!("nutcracker-bot {VERSION} for "));
        let target = label.and_then(|(_, rest)| Some(rest.split_once(';')?.0.to_owned())).ok_or_else(|| {
            let path = path.display();
            Error::input(format!("{path} is no nutcracker-bot of this version; scripts/build_bot.sh builds one"))
        })?;
        Ok(Program { path: path.to_owned(), bytes, target })
    }

    /// An executable names each library that it needs.
    fn needs_libtorch(&self) -> bool {
        let content = String::from_utf8_lossy(&self.bytes);
        let libraries = [("libtorch_cpu", ""), ("libc10", ""), ("torch_cpu", "dll")];
        // The names are put together here, or a program that holds this code would seem to need them.
        libraries.iter().any(|(name, extension)| content.contains(&format!("{name}.{extension}")))
    }
}

#[cfg(unix)]
fn make_executable(path: &Path) -> Result<()> {
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .map_err(|cause| Error::writing(path, cause))
}

#[cfg(not(unix))]
fn make_executable(_: &Path) -> Result<()> {
    Ok(())
}

/// Writes a bot for this system, or for that of `executable`. `source` is the model's file.
pub fn write_bot(
    model: &Model,
    precision: Precision,
    executable: Option<&Path>,
    out: &Path,
    source: Option<PathBuf>,
) -> Result<()> {
    let folder = Folder::open(out, KIND, super::rebuilt_receipts::of_bot)?;
    let model_bytes = model.to_bytes(precision)?;
    let mut program = executable.map_or_else(Program::beside_this_one, Program::read)?;
    let place = program.path.display();
    if program.needs_libtorch() {
        return Err(Error::failure(format!("{place} needs LibTorch, so it would not run elsewhere; {ADVICE}")));
    }
    let needs = executable::make_portable(&mut program.bytes).map_err(|cause| Error::damaged(cause).at(place))?;
    let name = if program.target.contains("windows") { "bot.exe" } else { "bot" };
    let files = vec![
        (README.to_owned(), readme(model, &program.target, name, &needs).into()),
        (locate::BOT_MODEL.to_owned(), model_bytes),
        (name.to_owned(), program.bytes),
    ];
    folder.write(&files, &Vec::from_iter(source.into_iter().chain([program.path])))?;
    make_executable(&out.join(name))
}

fn readme(model: &Model, target: &str, name: &str, needs: &Needs) -> String {
    let (trained_rules, training) = model.last_training();
    let origin = match *trained_rules == model.rules {
        true => String::new(),
        false => format!(
            "\nIt was not trained on these rules: those games had the rules `{}`.",
            registry::describe(trained_rules)
        ),
    };
    let mut system = String::new();
    if !needs.libraries.is_empty() {
        system += &format!("Of the system's libraries it needs {}.\n", needs.libraries.join(", "));
    }
    if let Some(version) = &needs.glibc {
        let numbers: Vec<String> = version.iter().map(u32::to_string).collect();
        system += &format!("It needs glibc {} or newer.\n", numbers.join("."));
    }
    format!(
        "# A nutcracker bot

It plays the rules `{}`, with a network ({}) that learned from {} games against itself.{origin}
It runs on `{target}`, as long as the two files beside this one stay together.
{system}
| command | what it does |
|---|---|
| `./{name} serve` | play in a browser (Nutcrackers only) |
| `./{name} play` | play in the terminal |
| `./{name} analyze --turns \"…\"` | the best turn and the chances |
| `./{name}` | speak the Universal Game Interface, for match runners |

`./{name} --help` has the rest. The licence is MIT or Apache-2.0, as you choose.
",
        registry::describe(&model.rules),
        model.shape.describe(),
        training.games,
    )
}
