//! A folder that plays by itself.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use nutcracker_cli::output;
use nutcracker_engine::network::Precision;
use nutcracker_engine::{Catalog, Error, Model, Result, limits};
use nutcracker_store::output::Folder;
use nutcracker_store::{files, models};

use super::executable::{self, Needs};
use super::notices;

const README: &str = "README.md";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Where the executable of an exported bot comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum BotProgram {
    /// `nutcracker-bot`, which is installed beside this program.
    Companion,
    /// This program itself, since no other has its game. Its label tells the copy that it is a bot.
    Copy,
}

/// What a program for a game of one's own bears, until it is copied into a bot. The copy says `own`
/// for `kit`, and so does not pass for a `nutcracker-bot`, which has other games.
const KIT_LABEL: &str = concat!(
    "nutcracker-kit ",
    env!("CARGO_PKG_VERSION"),
    " for ",
    env!("NUTCRACKER_TARGET"),
    ";"
);

/// Whether this program is such a copy. One for macOS cannot be changed, as it is signed, and is
/// known by its place.
#[inline]
pub fn is_copied_bot() -> bool {
    let is_in_place =
        |own: PathBuf| own.ends_with("bot") && own.with_file_name(models::BOT_MODEL).exists();
    std::hint::black_box(KIT_LABEL).starts_with("nutcracker-own")
        || std::env::current_exe().is_ok_and(is_in_place)
}

/// A `nutcracker-bot`.
struct Program {
    path: PathBuf,
    bytes: Vec<u8>,
    /// Rust's name for its processor and system.
    target: String,
}

impl Program {
    fn for_this_system(kind: BotProgram) -> Result<Program> {
        let own = std::env::current_exe()
            .and_then(std::fs::canonicalize)
            .map_err(Error::failure)?;
        let path = if kind == BotProgram::Copy {
            own
        } else {
            own.with_file_name(format!("nutcracker-bot{EXE_SUFFIX}"))
        };
        let advice = "build or install both executables, as `cargo build --release` does";
        let bytes = files::read_whole(&path)
            .map_err(|error| Error::failure(format!("{error}; {advice}")))?;
        Ok(Program {
            path,
            bytes,
            target: env!("NUTCRACKER_TARGET").to_owned(),
        })
    }

    /// One for any system, by the label that its `main` leaves in it.
    fn read(path: &Path, kind: BotProgram) -> Result<Program> {
        let bytes = files::read(path, limits::EXECUTABLE_BYTES)?;
        let (role, wanted) = match kind {
            BotProgram::Companion => (
                "bot",
                "nutcracker-bot of this version; scripts/build_bot.sh builds one",
            ),
            BotProgram::Copy => (
                "kit",
                "build of this program with this version of nutcracker",
            ),
        };
        let content = String::from_utf8_lossy(&bytes);
        let target = content
            .split_once(&label_of(role))
            .and_then(|(_, rest)| Some(rest.split_once(';')?.0.to_owned()));
        let target =
            target.ok_or_else(|| Error::input(format!("{} is no {wanted}", path.display())))?;
        Ok(Program {
            path: path.to_owned(),
            bytes,
            target,
        })
    }

    /// An executable names each library that it needs.
    fn needs_libtorch(&self) -> bool {
        let content = String::from_utf8_lossy(&self.bytes);
        let libraries = [("libtorch_cpu", ""), ("libc10", ""), ("torch_cpu", "dll")];
        // The names are put together here, or a program that holds this code would seem to need
        // them.
        libraries
            .iter()
            .any(|(name, extension)| content.contains(&format!("{name}.{extension}")))
    }
}

/// The start of a label. It is put together at run time, or this program would seem to bear it.
fn label_of(role: &str) -> String {
    format!("nutcracker-{} {VERSION} for ", std::hint::black_box(role))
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
    catalog: &Catalog,
    precision: Precision,
    kind: BotProgram,
    executable: Option<&Path>,
    out: &Path,
    source: Option<PathBuf>,
) -> Result<()> {
    let folder = Folder::open(out, "bot's folder")?;
    let model_bytes = model.to_bytes(precision)?;
    let mut program = executable.map_or_else(
        || Program::for_this_system(kind),
        |path| Program::read(path, kind),
    )?;
    let place = program.path.display();
    if kind == BotProgram::Copy {
        executable::replace_text(
            &mut program.bytes,
            &label_of("kit"),
            label_of("own").as_bytes(),
        );
    }
    let needs = executable::make_portable(&mut program.bytes)
        .map_err(|cause| Error::damaged(cause).at(&place))?;
    if program.needs_libtorch() {
        let advice =
            "build the program without nutcracker's feature `torch`, and give that as --executable";
        return Err(Error::input(format!(
            "{place} needs LibTorch, so it would not run elsewhere; {advice}"
        )));
    }
    let name = if program.target.contains("windows") {
        "bot.exe"
    } else {
        "bot"
    };
    let (notices, terms) = notices_and_terms(kind, &program.target);
    let readme = readme(model, catalog, &program.target, name, &needs) + &terms;
    let mut files = vec![
        (README.to_owned(), readme.into()),
        (models::BOT_MODEL.to_owned(), model_bytes),
        (name.to_owned(), program.bytes),
    ];
    files.extend(notices::files(&notices));
    folder.write(
        &files,
        &Vec::from_iter(source.into_iter().chain([program.path])),
    )?;
    make_executable(&out.join(name))
}

/// The third parties' notices, and what the README says of them and of the licence.
fn notices_and_terms(kind: BotProgram, target: &str) -> (String, String) {
    let others = format!(
        "`{}` has the notices of the libraries in it, and must go with every copy.",
        notices::FILE
    );
    if kind == BotProgram::Companion {
        return (
            notices::OF_PROGRAM.to_owned(),
            format!("The licence is MIT or Apache-2.0, as you choose.\n{others}\n"),
        );
    }
    let own = "The game's own code is on its author's terms. It is built with nutcracker, which is under MIT or Apache-2.0.";
    match notices::of_own_program(target) {
        Ok(notices) => (notices, format!("{own}\n{others}\n")),
        Err(cause) => {
            let gap = "It covers only the libraries that nutcracker itself uses, and none that the game adds";
            output::note(format!(
                "note: {} is not made from this program's own Cargo.lock ({cause}). {gap}. \
                 To cover all, export with `cargo run` in the program's package",
                notices::FILE
            ));
            (
                notices::OF_PROGRAM.to_owned(),
                format!("{own}\n{others}\n{gap}.\n"),
            )
        }
    }
}

fn readme(model: &Model, catalog: &Catalog, target: &str, name: &str, needs: &Needs) -> String {
    let (trained_rules, training) = model.last_training();
    let origin = match *trained_rules == model.rules {
        true => String::new(),
        false => format!(
            "\nIt was not trained on these rules: those games had the rules `{}`.",
            catalog.describe(trained_rules)
        ),
    };
    let mut system = String::new();
    if !needs.libraries.is_empty() {
        system += &format!(
            "Of the system's libraries it needs {}.\n",
            needs.libraries.join(", ")
        );
    }
    if let Some(version) = &needs.glibc {
        let numbers: Vec<String> = version.iter().map(u32::to_string).collect();
        system += &format!("It needs glibc {} or newer.\n", numbers.join("."));
    }
    format!(
        "# A nutcracker bot

It plays the rules `{}`, with a network ({}) that learned from {} games against itself.{origin}
It runs on `{target}`, as long as `{name}` and the model stay together.
{system}
| command | what it does |
|---|---|
| `./{name} serve` | play in a browser (Nutcrackers only) |
| `./{name} play` | play in the terminal |
| `./{name} analyze --turns \"…\"` | the best turn and the chances |
| `./{name}` | speak the Universal Game Interface, for match runners |

`./{name} --help` has the rest.

",
        catalog.describe(&model.rules),
        model.shape.describe(),
        training.games,
    )
}
