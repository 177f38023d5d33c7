//! The licences and the third parties' notices that go with an export.

use std::io;
use std::path::{Path, PathBuf};

pub use nutcracker_notices::FILE;

use super::{Files, Origin, file};

/// The notices for `nutcracker-bot`, which also cover all that the library adds to another program.
/// `scripts/notices.sh` writes this file and the next.
pub const OF_PROGRAM: &str = include_str!("notices/program.txt");
/// The notices for the WebAssembly engine.
pub const OF_WEB: &str = include_str!("notices/web.txt");

/// The files with nutcracker's own licences, and with these `notices`.
pub fn files(notices: &str) -> Files {
    vec![
        file("LICENSE-APACHE", include_bytes!("../../LICENSE-APACHE")),
        file("LICENSE-MIT", include_bytes!("../../LICENSE-MIT")),
        file(FILE, notices),
    ]
}

/// The notices for a program with a game of its own, from the lock file of its package. Unless the
/// program knows it, that is the one that `cargo run` names, or in whose folder the program lies.
pub fn of_own_program(origin: Origin, target: &str) -> io::Result<String> {
    let program = std::env::current_exe()?.canonicalize()?;
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    let folder = match (origin, std::env::var_os("CARGO_MANIFEST_DIR")) {
        (Origin::Package { manifest }, _) => Path::new(manifest).with_file_name(""),
        (_, Some(folder)) => PathBuf::from(folder),
        (_, None) => program.parent().unwrap_or(Path::new(".")).to_owned(),
    };
    let components = nutcracker_notices::of_program(&folder, &name, target)?;
    Ok(nutcracker_notices::render(&components))
}
