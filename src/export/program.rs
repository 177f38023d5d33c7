//! Finds the executable of an exported bot, and makes it run on other machines.
//!
//! An executable bears a *label* in its text, `nutcracker-ROLE VERSION for TARGET;`. The role is
//! `bot` in `nutcracker-bot`, `kit` in a program with a game of its own, and `own` in the copy of
//! such a program that has become a bot.

use std::env::consts::EXE_SUFFIX;
use std::hint::black_box;
use std::path::{Path, PathBuf};

use nutcracker_engine::{Error, Result, ensure, limits};
use nutcracker_store::{files, models};

use super::Origin;
use super::executable::{self, Needs};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The label of a program with a game of its own. An export overwrites its role in the copy.
const KIT_LABEL: &str = concat!(
    "nutcracker-kit ",
    env!("CARGO_PKG_VERSION"),
    " for ",
    env!("NUTCRACKER_TARGET"),
    ";"
);

/// Whether this program is a copy that was exported as a bot. A program for macOS is signed, so its
/// label cannot be changed, and it is recognised by its name and the model beside it.
#[inline]
pub fn is_copied_bot() -> bool {
    let is_beside_model =
        |own: PathBuf| own.ends_with("bot") && own.with_file_name(models::BOT_MODEL).exists();
    black_box(KIT_LABEL).starts_with("nutcracker-own")
        || std::env::current_exe().is_ok_and(is_beside_model)
}

/// A label up to its target. It is put together at run time, because otherwise this program would
/// contain the text, and so seem to bear the label.
fn label_start(role: &str) -> String {
    format!("nutcracker-{} {VERSION} for ", black_box(role))
}

/// The executable that goes into a bot's folder.
pub struct Program {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Rust's name for its processor and system.
    pub target: String,
}

impl Program {
    pub fn for_this_system(origin: Origin) -> Result<Program> {
        let own = std::env::current_exe()
            .and_then(std::fs::canonicalize)
            .map_err(Error::failure)?;
        let path = if origin.has_own_game() {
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

    /// Reads an executable for any system. Its label says which.
    pub fn read(path: &Path, origin: Origin) -> Result<Program> {
        let bytes = files::read(path, limits::EXECUTABLE_BYTES)?;
        let (role, wanted) = if origin.has_own_game() {
            (
                "kit",
                "build of this program with this version of nutcracker",
            )
        } else {
            (
                "bot",
                "nutcracker-bot of this version; scripts/build_bot.sh builds one",
            )
        };
        let Some(target) = labelled_target(&bytes, role) else {
            return Err(Error::input(format!("{} is no {wanted}", path.display())));
        };
        Ok(Program {
            path: path.to_owned(),
            bytes,
            target,
        })
    }

    /// Labels a copy as a bot, and cuts the executable's ties to the machine that built it.
    pub fn make_portable(&mut self, origin: Origin) -> Result<Needs> {
        if let Origin::Package { manifest } = origin {
            executable::replace_text(&mut self.bytes, manifest, &vec![b'_'; manifest.len()]);
        }
        if origin.has_own_game() {
            let new_label = label_start("own");
            executable::replace_text(&mut self.bytes, &label_start("kit"), new_label.as_bytes());
        }
        let place = self.path.display();
        let needs = executable::make_portable(&mut self.bytes)
            .map_err(|cause| Error::damaged_by(cause).at(&place))?;
        ensure!(
            !needs_libtorch(&self.bytes),
            "{place} needs LibTorch, so it would not run elsewhere; build the program without \
             nutcracker's feature `torch`, and give that as --executable"
        );
        Ok(needs)
    }
}

/// An executable contains the file name of each library that it needs.
fn needs_libtorch(executable: &[u8]) -> bool {
    let content = String::from_utf8_lossy(executable);
    // The names are put together at run time, because otherwise a program with this code in it
    // would seem to need them.
    for library in ["torch_cpu", "libc10"] {
        for extension in ["so", "dylib", "dll"] {
            if content.contains(&format!("{library}.{extension}")) {
                return true;
            }
        }
    }
    false
}

/// The target in an executable's label, if it has one with this role.
fn labelled_target(bytes: &[u8], role: &str) -> Option<String> {
    let content = String::from_utf8_lossy(bytes);
    let (_, rest) = content.split_once(&label_start(role))?;
    let (target, _) = rest.split_once(';')?;
    Some(target.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_librarys_whole_file_name_counts_as_a_need() {
        for name in [
            "libtorch_cpu.so",
            "libc10.so.2",
            "libc10.dylib",
            "torch_cpu.dll",
        ] {
            assert!(needs_libtorch(format!("\0{name}\0").as_bytes()), "{name}");
        }
        // The linker may put any two of a program's own strings side by side.
        assert!(!needs_libtorch(b"libc10.dynsym"));
    }
}
