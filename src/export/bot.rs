//! Exports a bot: a folder with an executable, a model and a README, which plays by itself.

use std::path::Path;

use nutcracker_cli::output;
use nutcracker_engine::{Catalog, Model, Result};
use nutcracker_store::models;
use nutcracker_store::output::Folder;

use super::executable::Needs;
use super::program::Program;
use super::{FolderExport, Origin, file, notices};

/// Writes a bot for this system, or for the system that `executable` was built for.
pub fn write_bot(export: &FolderExport, model: &Model, executable: Option<&Path>) -> Result<()> {
    let folder = Folder::open(export.out, "bot's folder")?;
    let origin = export.origin;
    let model_bytes = export.bytes_of(model)?;
    let mut program = match executable {
        Some(path) => Program::read(path, origin)?,
        None => Program::for_this_system(origin)?,
    };
    let needs = program.make_portable(origin)?;
    let name = if program.target.contains("windows") {
        "bot.exe"
    } else {
        "bot"
    };
    let licensing = Licensing::of(origin, &program.target);
    let readme = readme(model, export.catalog, &program.target, name, &needs) + &licensing.terms;
    let mut files = vec![
        file("README.md", readme),
        file(models::BOT_MODEL, model_bytes),
        file(name, program.bytes),
    ];
    files.extend(notices::files(&licensing.notices));
    let mut sources = vec![program.path];
    sources.extend(export.source.clone());
    folder.write(&files, &sources, export.stop)?;
    make_executable(&export.out.join(name))
}

#[cfg(unix)]
fn make_executable(path: &Path) -> Result<()> {
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .map_err(|cause| nutcracker_engine::Error::writing(path, cause))
}

#[cfg(not(unix))]
fn make_executable(_: &Path) -> Result<()> {
    Ok(())
}

struct Licensing {
    /// The third parties' notices.
    notices: String,
    /// The README's last paragraph.
    terms: String,
}

impl Licensing {
    fn of(origin: Origin, target: &str) -> Licensing {
        let own_terms = origin.terms();
        let mut licensing = Licensing {
            notices: notices::OF_PROGRAM.to_owned(),
            terms: format!(
                "{own_terms}\n\
                 `{}` has the notices of the libraries in it, and must go with every copy.\n",
                notices::FILE
            ),
        };
        if origin.has_own_game() {
            licensing.cover_own_libraries(origin, target);
        }
        licensing
    }

    /// A program with a game of its own may use more libraries. If their notices cannot be found,
    /// both the user and the README are told.
    fn cover_own_libraries(&mut self, origin: Origin, target: &str) {
        match notices::of_own_program(origin, target) {
            Ok(notices) => self.notices = notices,
            Err(cause) => {
                let gap = "It covers only the libraries that nutcracker itself uses, \
                           and none that the game adds";
                output::note(format!(
                    "note: {} is not made from this program's own Cargo.lock ({cause}). {gap}. \
                     To cover all, export with `cargo run` in the program's package",
                    notices::FILE
                ));
                self.terms += &format!("{gap}.\n");
            }
        }
    }
}

fn readme(model: &Model, catalog: &Catalog, target: &str, name: &str, needs: &Needs) -> String {
    let (trained_rules, training) = model.last_training();
    let mut origin = String::new();
    if *trained_rules != model.rules {
        origin = format!(
            "\nIt was not trained on these rules: those games had the rules `{}`.",
            catalog.describe(trained_rules)
        );
    }
    let mut system = String::new();
    if !needs.libraries.is_empty() {
        let libraries = needs.libraries.join(", ");
        system += &format!("Of the system's libraries it needs {libraries}.\n");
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
| `./{name} serve` | play in a browser |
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
