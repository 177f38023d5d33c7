//! The command `new`, which writes a package for a game of one's own from the files in `template`.

use std::path::{Path, PathBuf};

use nutcracker_cli::options;
use nutcracker_cli::output::{self, say};
use nutcracker_engine::{Result, ensure};
use nutcracker_store::{files, text};

use crate::export::{Source, package_name};

/// The package's name in the template.
const PLACEHOLDER: &str = "my-game";
/// Cargo refuses these for a package or a program, or they are a dependency's.
const TAKEN_NAMES: [&str; 7] = [
    "build",
    "deps",
    "examples",
    "incremental",
    "nutcracker",
    "rules",
    "test",
];
const TEMPLATE: [(&str, &str); 6] = [
    (".gitignore", "/.cargo\n/runs\n/target\n"),
    ("README.md", include_str!("template/README.md")),
    ("build.rs", include_str!("template/build.rs")),
    ("src/game.rs", include_str!("template/game.rs")),
    ("src/lib.rs", include_str!("template/lib.rs")),
    ("src/main.rs", include_str!("template/main.rs")),
];
const MANIFEST: &str = include_str!("template/manifest.toml");
/// With this, the package starts with the versions of libraries that nutcracker is tested with.
const LOCK_FILE: &str = include_str!("../../../Cargo.lock");

/// Write a package for a game of your own, with a small game that already trains.
#[derive(clap::Args)]
pub struct Args {
    /// The package's folder, which must be new or empty. The game is named after it
    #[arg(value_name = "DIR", value_parser = options::output())]
    folder: PathBuf,
    /// Where the package gets nutcracker from: the path of a checkout, or a git URL
    #[arg(long, value_name = "PATH_OR_GIT_URL")]
    nutcracker: String,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let source = Source::parse(&self.nutcracker).map_err(|error| error.at("--nutcracker"))?;
        expect_empty(&self.folder)?;
        let name = name_for(&self.folder);

        let manifest = MANIFEST
            .replace(PLACEHOLDER, &name)
            .replace("{toolkit}", &source.inline_keys(""))
            .replace("{engine}", &source.inline_keys("crates/engine"));
        let mut contents = vec![("Cargo.toml", manifest), ("Cargo.lock", LOCK_FILE.into())];
        contents.extend(TEMPLATE.map(|(file, text)| (file, text.replace(PLACEHOLDER, &name))));
        let libtorch = option_env!("NUTCRACKER_LIBTORCH");
        if let Some(folder) = libtorch {
            let config = format!("[env]\nLIBTORCH = {}\n", toml::Value::from(folder));
            contents.push((".cargo/config.toml", config));
        }
        let mut staged = files::Staged::default();
        for (file, content) in contents {
            staged.add(&self.folder.join(file), content.as_bytes())?;
        }
        staged.commit()?;

        say(format!(
            "Wrote {}. Its rules are in src/game.rs. Next:\n  cd {}\n  \
             cargo run --release -- train --minutes 2\n  \
             cargo run --release -- serve runs/{name}",
            text::printable(self.folder.display()),
            output::shell_word(self.folder.display()),
        ));
        if libtorch.is_none() {
            output::note("note: the package needs LibTorch, as its README.md explains");
        }
        Ok(())
    }
}

/// A new git repository counts as empty.
fn expect_empty(folder: &Path) -> Result<()> {
    files::expect_folder_or_nothing(folder)?;
    let mut names = files::names(folder);
    names.retain(|name| !files::is_litter(name) && name != ".git");
    ensure!(
        names.is_empty(),
        "{} is not empty; choose a new folder",
        folder.display()
    );
    Ok(())
}

fn name_for(folder: &Path) -> String {
    let name = package_name(folder).replace('.', "-");
    if name.is_empty() {
        PLACEHOLDER.to_owned()
    } else if name.starts_with(|first: char| first.is_ascii_digit()) {
        format!("game-{name}")
    } else if TAKEN_NAMES.contains(&name.as_str()) || name.starts_with("nutcracker-") {
        format!("my-{name}")
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_gets_a_name_that_cargo_takes() {
        let folders = ["games/Go Moku", "9.men", "test", "nutcracker-engine", "гра"];
        let names = folders.map(|folder| super::name_for(folder.as_ref()));
        let expected = [
            "go-moku",
            "game-9-men",
            "my-test",
            "my-nutcracker-engine",
            "my-game",
        ];
        assert_eq!(names, expected);
    }
}
