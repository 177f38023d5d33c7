//! Records where LibTorch is, so that the program runs with no environment variable set; its
//! version; which of this machine's folders an exported bot must not name; and the target.

use std::env;
use std::path::{Path, PathBuf};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(
        "cargo::rustc-env=NUTCRACKER_SOURCE_FOLDERS={}",
        source_folders().join(";")
    );
    println!(
        "cargo::rustc-env=NUTCRACKER_TARGET={}",
        env::var("TARGET").expect("Cargo names the target")
    );
    if let Ok(libraries) = env::var("DEP_TCH_LIBTORCH_LIB") {
        link_libtorch(&libraries);
        if let Some(version) = libtorch_version(&libraries) {
            println!("cargo::rustc-env=NUTCRACKER_LIBTORCH_VERSION={version}");
        }
    }
}

fn link_libtorch(libraries: &str) {
    // For the build script of a package from `new`, and for that command.
    println!("cargo::metadata=libraries={libraries}");
    let libtorch = Path::new(libraries).parent().unwrap_or(Path::new(""));
    println!(
        "cargo::rustc-env=NUTCRACKER_LIBTORCH={}",
        libtorch.display()
    );
    // Windows has no rpath, and finds LibTorch through PATH.
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        return;
    }
    println!("cargo::rustc-link-arg=-Wl,-rpath,{libraries}");
    #[cfg(unix)]
    show_to_cargo_run(libraries);
}

/// The major and minor version, as in `2.13`, from the headers beside the libraries.
fn libtorch_version(libraries: &str) -> Option<String> {
    let path = Path::new(libraries).join("../include/torch/headeronly/version.h");
    let header = std::fs::read_to_string(path).ok()?;
    let number = |name: &str| {
        let definition = format!("#define TORCH_VERSION_{name} ");
        header
            .lines()
            .find_map(|line| line.strip_prefix(&definition))
    };
    Some(format!("{}.{}", number("MAJOR")?, number("MINOR")?))
}

/// Another package's program gets no rpath from here. But `cargo run` shows it the link paths
/// inside the target folder.
#[cfg(unix)]
fn show_to_cargo_run(libraries: &str) {
    let link = Path::new(&env::var_os("OUT_DIR").expect("Cargo names a folder")).join("libtorch");
    std::fs::remove_file(&link).ok();
    if std::os::unix::fs::symlink(libraries, &link).is_ok() {
        println!("cargo::rustc-link-search=native={}", link.display());
    }
}

/// Where Cargo keeps the sources of dependencies, and rustup the standard library's.
fn source_folders() -> Vec<String> {
    let home = |variable: &str, name: &str| {
        env::var_os(variable)
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(name)))
            .unwrap_or_default()
    };
    let cargo = home("CARGO_HOME", ".cargo");
    let parents = [
        cargo.join("registry/src"),
        cargo.join("git/checkouts"),
        home("RUSTUP_HOME", ".rustup").join("toolchains"),
    ];
    let folders = parents
        .iter()
        .flat_map(|parent| parent.read_dir().into_iter().flatten().flatten());
    // Another package that has this one by its path names these in full.
    let own = ["crates", "src"].map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    folders
        .map(|folder| folder.path())
        .chain(own)
        .map(|folder| folder.display().to_string())
        .collect()
}
