//! Records where LibTorch is, so that the program runs with no environment variable set; which of this machine's
//! folders an exported bot must not name; the target; and a hash of the engine's source.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

/// What decides how a game between two players goes.
const ENGINE: [&str; 8] = [
    "src/game",
    "src/network",
    "src/players",
    "src/search",
    "src/arena/matches.rs",
    "src/arena/openings.rs",
    "src/arena/referee.rs",
    "src/random.rs",
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=NUTCRACKER_SOURCE_FOLDERS={}", source_folders().join(";"));
    println!("cargo::rustc-env=NUTCRACKER_TARGET={}", env::var("TARGET").expect("Cargo names the target"));
    let mut hasher = DefaultHasher::new();
    for path in ENGINE {
        println!("cargo::rerun-if-changed={path}");
        hash_source(Path::new(path), &mut hasher);
    }
    println!("cargo::rustc-env=NUTCRACKER_ENGINE={:016x}", hasher.finish());
    if let Ok(libraries) = env::var("DEP_TCH_LIBTORCH_LIB") {
        link_libtorch(&libraries);
    }
}

fn hash_source(path: &Path, hasher: &mut DefaultHasher) {
    if let Ok(entries) = path.read_dir() {
        let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        paths.iter().for_each(|path| hash_source(path, hasher));
    } else if path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("tests.rs") {
        std::fs::read(path).expect("the source can be read").hash(hasher);
    }
}

fn link_libtorch(libraries: &str) {
    // Windows has no rpath, and finds LibTorch through PATH.
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        return;
    }
    println!("cargo::rustc-link-arg=-Wl,-rpath,{libraries}");
    if env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple") {
        println!("cargo::rustc-link-arg-bin=nutcracker-bot=-Wl,-dead_strip_dylibs");
    }
    // No symbol refers to the CUDA half, so the linker would drop it. The bot must stay free of it.
    if Path::new(libraries).join("libtorch_cuda.so").exists() {
        let keep = "-Wl,--no-as-needed,-ltorch,--as-needed";
        println!("cargo::rustc-link-arg-bin=nutcracker={keep}");
        println!("cargo::rustc-link-arg-examples={keep}");
        // A packaged crate has no tests, and Cargo refuses a flag for targets that do not exist.
        if Path::new("tests/suite").exists() {
            println!("cargo::rustc-link-arg-tests={keep}");
        }
    }
}

/// Where Cargo keeps each registry's sources, and rustup the standard library's.
fn source_folders() -> Vec<String> {
    let home = |variable: &str, name: &str| {
        env::var_os(variable).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(name))).unwrap_or_default()
    };
    let parents =
        [home("CARGO_HOME", ".cargo").join("registry/src"), home("RUSTUP_HOME", ".rustup").join("toolchains")];
    let folders = parents.iter().flat_map(|parent| parent.read_dir().into_iter().flatten().flatten());
    folders.map(|folder| folder.path().display().to_string()).collect()
}
