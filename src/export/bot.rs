//! A folder that plays by itself.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use super::executable::{self, Needs};
use crate::error::ensure;
use crate::game::registry;
use crate::io::files;
use crate::network::Precision;
use crate::training::locate;
use crate::{Error, Model, Result, limits};

const README: &str = "README.md";
const TITLE: &str = "# A nutcracker bot";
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

/// Writes a bot for this system, or for that of `executable`.
pub fn write_bot(model: &Model, precision: Precision, executable: Option<&Path>, folder: &Path) -> Result<()> {
    let is_earlier_bot = files::head(&folder.join(README), TITLE.len() as u64) == TITLE.as_bytes();
    let is_free = !folder.is_file() && files::names(folder).is_empty();
    ensure!(is_free || is_earlier_bot, "{} exists and is not a bot's folder; choose another --out", folder.display());
    let model_bytes = model.to_bytes(precision)?;
    let mut program = executable.map_or_else(Program::beside_this_one, Program::read)?;
    let source = program.path.display();
    if program.needs_libtorch() {
        return Err(Error::failure(format!("{source} needs LibTorch, so it would not run elsewhere; {ADVICE}")));
    }
    let needs = executable::make_portable(&mut program.bytes).map_err(|cause| Error::damaged(cause).at(source))?;
    let [name, other] = if program.target.contains("windows") { ["bot.exe", "bot"] } else { ["bot", "bot.exe"] };
    let path = folder.join(name);
    files::write(&folder.join(README), readme(model, &program.target, name, &needs).as_bytes())?;
    files::write(&folder.join(locate::BOT_MODEL), &model_bytes)?;
    files::write(&path, &program.bytes)?;
    // An earlier export for another system may not be able to read this model.
    files::remove(&folder.join(other))?;
    #[cfg(unix)]
    std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .map_err(|cause| Error::writing(&path, cause))?;
    Ok(())
}

fn readme(model: &Model, target: &str, name: &str, needs: &Needs) -> String {
    let mut system = String::new();
    if !needs.libraries.is_empty() {
        system += &format!("Of the system's libraries it needs {}.\n", needs.libraries.join(", "));
    }
    if let Some(version) = &needs.glibc {
        let numbers: Vec<String> = version.iter().map(u32::to_string).collect();
        system += &format!("It needs glibc {} or newer.\n", numbers.join("."));
    }
    format!(
        "{TITLE}

It plays the rules `{}`, with a network ({}) that learned from {} games against itself.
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
        registry::to_record(&model.rules).to_string().trim_matches('"'),
        model.shape.describe(),
        model.progress.games,
    )
}
