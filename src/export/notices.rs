//! The licences and the third parties' notices that go with an export.

use std::io;
use std::path::{Path, PathBuf};

pub use nutcracker_notices::FILE;

use super::Files;

/// `scripts/notices.sh` writes these two. This one covers `nutcracker-bot`, and all that the
/// library adds to a program.
pub const OF_PROGRAM: &str = include_str!("notices/program.txt");
pub const OF_WEB: &str = include_str!("notices/web.txt");

/// Nutcracker's own licences, and `notices`.
pub fn files(notices: &str) -> Files {
    vec![
        (
            "LICENSE-APACHE".to_owned(),
            include_bytes!("../../LICENSE-APACHE").into(),
        ),
        (
            "LICENSE-MIT".to_owned(),
            include_bytes!("../../LICENSE-MIT").into(),
        ),
        (FILE.to_owned(), notices.into()),
    ]
}

/// Those of this program, which has a game of its own, from the lock file of its own package. That
/// package is the one that `cargo run` names, or else the one that the program lies in.
pub fn of_own_program(target: &str) -> io::Result<String> {
    let program = std::env::current_exe()?.canonicalize()?;
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    let folder = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let folder = folder
        .as_deref()
        .or(program.parent())
        .unwrap_or(Path::new("."));
    let components = nutcracker_notices::of_program(folder, &name, target)?;
    Ok(nutcracker_notices::render(&components))
}
