//! Compiles a binding for the games of this program.
//!
//! Each binding in `bindings` is a module `interface`, which knows no game, under a crate root that
//! only says which games there are. For an export, this writes another such root, with a manifest
//! that has the binding's dependencies, and builds that.

mod source;
pub mod tools;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use nutcracker_engine::{Error, Model, Result, ensure};
use nutcracker_store::files;
use serde::Deserialize;
use toml::{Table, Value, toml};
use xxhash_rust::xxh3::Xxh3;

pub use self::source::Source;
use super::FolderExport;
use super::origin::Origin;

/// The name under which the new crate depends on a user's package.
const OWN_GAME: &str = "own_game";
const SHIPPED_GAMES: &str = "nutcracker-games";
const SHIPPED_MODELS: &str = "nutcracker-models";

/// A folder of `bindings`.
#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    C,
    Python,
    Wasm,
}

impl Binding {
    fn name(self) -> &'static str {
        match self {
            Binding::C => "c",
            Binding::Python => "python",
            Binding::Wasm => "wasm",
        }
    }

    /// The version in the crate's manifest.
    fn version(self, model_hash: u32) -> String {
        let version = env!("CARGO_PKG_VERSION");
        match self {
            // Every wheel is imported as `nutcracker`, and so is the same distribution. Its local
            // version makes pip replace one of another game or model, which it would otherwise keep.
            Binding::Python => format!("{version}+model{model_hash:08x}"),
            _ => version.to_owned(),
        }
    }

    fn target(self) -> &'static str {
        match self {
            Binding::Wasm => tools::WASM_TARGET,
            _ => env!("NUTCRACKER_TARGET"),
        }
    }
}

/// What `cargo metadata` says about a user's package.
#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    target_directory: PathBuf,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    source: Option<String>,
    manifest_path: PathBuf,
}

/// Where the parts of a build come from.
struct Inputs {
    source: Source,
    /// Nutcracker's files. For a git source, that is Cargo's own checkout.
    checkout: PathBuf,
    /// The name and the folder of a user's package.
    own_game: Option<(String, PathBuf)>,
    /// Its versions are kept.
    lock_file: PathBuf,
    /// The folder in which builds are kept.
    builds: PathBuf,
}

impl Inputs {
    fn of_shipped_games(checkout: &Path) -> Result<Inputs> {
        let checkout = Source::checkout(checkout).map_err(|error| {
            Error::input(format!(
                "this export is compiled from source, and {error}; give one as --nutcracker PATH"
            ))
        })?;
        let cache = files::cache_folder().ok_or_else(|| {
            Error::input("there is no cache folder to build in; set NUTCRACKER_CACHE")
        })?;
        Ok(Inputs {
            source: Source::Checkout(checkout.clone()),
            own_game: None,
            lock_file: checkout.join("Cargo.lock"),
            builds: files::resolve(&cache).join("export"),
            checkout,
        })
    }

    fn of_package(manifest: &Path) -> Result<Inputs> {
        ensure!(
            manifest.is_file(),
            "this export is compiled from the game's package, and {} is gone; build the program \
             again where the package is now",
            manifest.display()
        );
        let mut cargo = tools::cargo();
        cargo.args(["metadata", "--format-version=1", "--no-default-features"]);
        cargo.args(["--filter-platform", env!("NUTCRACKER_TARGET")]);
        let json = tools::output_of(cargo.arg("--manifest-path").arg(manifest))?;
        let metadata: Metadata = serde_json::from_str(&json).map_err(Error::failure)?;
        let find = |is_wanted: &dyn Fn(&Package) -> bool| {
            let lacking = "the package must depend on nutcracker-engine, as one from `new` does";
            let found = metadata.packages.iter().find(|package| is_wanted(package));
            found.ok_or_else(|| Error::input(lacking))
        };
        let own = find(&|package| package.manifest_path == manifest)?;
        let engine = find(&|package| package.name == "nutcracker-engine")?;
        // The engine's manifest is `crates/engine/Cargo.toml`.
        let checkout =
            Source::checkout(engine.manifest_path.ancestors().nth(3).unwrap_or(manifest))?;
        let git_source = engine.source.as_deref().and_then(Source::of_git_id);
        Ok(Inputs {
            source: git_source.unwrap_or(Source::Checkout(checkout.clone())),
            checkout,
            own_game: Some((own.name.clone(), manifest.with_file_name(""))),
            lock_file: metadata.workspace_root.join("Cargo.lock"),
            builds: metadata.target_directory.join("export"),
        })
    }
}

/// A crate that is written and ready to be built.
pub struct Build {
    binding: Binding,
    inputs: Inputs,
    pub folder: PathBuf,
    /// The notices of the libraries that it links.
    pub notices: String,
    /// Two exports at once must not build each other's models.
    _lock: File,
}

impl Build {
    /// Writes the crate. `models` become its `builtin`, and the first one's rules its default.
    pub fn new(export: &FolderExport, binding: Binding, models: &[Model]) -> Result<Build> {
        tools::expect_rust()?;
        match binding {
            Binding::C => {}
            Binding::Python => tools::expect_pip()?,
            Binding::Wasm => tools::expect_wasm_target()?,
        }
        let inputs = match export.origin {
            Origin::Package { manifest } => Inputs::of_package(manifest.as_ref())?,
            Origin::Nutcracker { checkout } => Inputs::of_shipped_games(checkout)?,
            Origin::Program => unreachable!("such a program offers no format that is compiled"),
        };
        let folder = inputs.builds.join(binding.name());
        let mut build = Build {
            binding,
            _lock: lock(&folder).map_err(|cause| Error::writing(&folder, cause))?,
            folder,
            notices: String::new(),
            inputs,
        };
        let mut model_hash = Xxh3::new();
        for (index, model) in models.iter().enumerate() {
            let bytes = export.bytes_of(model)?;
            model_hash.update(&bytes);
            build.write(&format!("{index}.safetensors"), bytes)?;
        }
        let version = binding.version(model_hash.digest() as u32);
        build.write("Cargo.toml", build.manifest(&version)?.to_string())?;
        build.write("Cargo.lock", files::read_whole(&build.inputs.lock_file)?)?;
        build.write("lib.rs", build.crate_root(models))?;
        build.notices = build.find_notices()?;
        build.write(nutcracker_notices::FILE, &build.notices)?;
        Ok(build)
    }

    /// A file of the binding, in nutcracker's checkout.
    pub fn file_of_binding(&self, name: &str) -> PathBuf {
        let bindings = self.inputs.checkout.join("bindings");
        bindings.join(self.binding.name()).join(name)
    }

    /// Adds a file to the crate. An unchanged one is left alone, or Cargo would build again.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.folder.join(name);
        if files::read_whole(&path).is_ok_and(|old| old == content.as_ref()) {
            return Ok(());
        }
        files::write(&path, content.as_ref())
    }

    /// Builds the crate with Cargo, and returns the folder that has its libraries.
    pub fn compile(&self, export: &FolderExport) -> Result<PathBuf> {
        let mut cargo = tools::cargo();
        cargo.args(["build", "--release", "--locked"]);
        let mut products = self.target_folder();
        if self.binding == Binding::Wasm {
            cargo.args(["--target", tools::WASM_TARGET]);
            products.push(tools::WASM_TARGET);
        }
        self.run(&mut cargo, export)?;
        Ok(products.join("release"))
    }

    /// Runs a command that calls Cargo, in the crate's folder.
    pub fn run(&self, command: &mut Command, export: &FolderExport) -> Result<()> {
        command
            .current_dir(&self.folder)
            .env("CARGO_TARGET_DIR", self.target_folder())
            .env("CARGO_ENCODED_RUSTFLAGS", self.rust_flags()?.join("\x1f"));
        tools::build(command, export.stop)
    }

    /// All bindings share it, and so the crates that they have in common.
    fn target_folder(&self) -> PathBuf {
        self.inputs.builds.join("target")
    }

    /// They replace the user's own flags, which may be for this machine's processor. Panic messages
    /// name their source files, so each folder of this machine gets a neutral name.
    fn rust_flags(&self) -> Result<Vec<String>> {
        let home = std::env::home_dir().unwrap_or_default();
        let cargo_home = std::env::var_os("CARGO_HOME").map_or(home.join(".cargo"), PathBuf::from);
        let registries = cargo_home.join("registry/src");
        let sysroot = PathBuf::from(tools::ask_rustc(&["--print", "sysroot"])?);
        let mut folders = vec![(sysroot, "rust")];
        for registry in files::names(&registries) {
            folders.push((registries.join(registry), "crates"));
        }
        folders.push((cargo_home.join("git/checkouts"), "crates"));
        folders.push((self.inputs.checkout.clone(), "nutcracker"));
        folders.extend(self.inputs.own_game.clone().map(|(_, own)| (own, "game")));

        let remap = |(folder, name): (PathBuf, &str)| {
            format!("--remap-path-prefix={}={name}", folder.display())
        };
        let mut flags = Vec::from_iter(folders.into_iter().map(remap));
        if self.binding == Binding::Wasm {
            flags.push("-Ctarget-feature=+simd128".to_owned());
        }
        Ok(flags)
    }

    /// The binding's own manifest, with its dependencies taken from the right source, and with the
    /// user's package in place of the shipped games.
    fn manifest(&self, version: &str) -> Result<Table> {
        let own = read_manifest(&self.file_of_binding("Cargo.toml"))?;
        let workspace = read_manifest(&self.inputs.checkout.join("Cargo.toml"))?;
        let folder_of = |name: &str| {
            let known = workspace["workspace"]["dependencies"].get(name)?;
            known.get("path")?.as_str()
        };
        let mut dependencies = own["dependencies"].as_table().cloned().unwrap_or_default();
        dependencies.remove(SHIPPED_MODELS);
        dependencies.insert(SHIPPED_GAMES.to_owned(), Table::new().into());
        for (name, keys) in &mut dependencies {
            if let Some(folder) = folder_of(name) {
                *keys = self.inputs.source.keys(folder).into();
            }
        }
        if let Some((name, folder)) = &self.inputs.own_game {
            let (name, folder) = (name.as_str(), folder.to_string_lossy().into_owned());
            let keys = toml! {
                package = name
                path = folder
                default-features = false
            };
            dependencies.remove(SHIPPED_GAMES);
            dependencies.insert(OWN_GAME.to_owned(), keys.into());
        }

        let name = self.package_name();
        let crate_types = own["lib"]["crate-type"].clone();
        let mut manifest = toml! {
            [package]
            name = name
            version = version
            edition = "2024"

            [lib]
            path = "lib.rs"
            crate-type = crate_types

            // Only this inlines the rules, which are in a crate of their own, into the search.
            [profile.release]
            lto = "fat"
            codegen-units = 1
            strip = true

            [workspace]
        };
        manifest.insert("dependencies".to_owned(), dependencies.into());
        Ok(manifest)
    }

    fn package_name(&self) -> String {
        format!("nutcracker-{}", self.binding.name())
    }

    fn crate_root(&self, models: &[Model]) -> String {
        let mut games = match self.inputs.own_game {
            Some(_) => format!("Games::new(({OWN_GAME}::game(),))"),
            None => "nutcracker_games::all()".to_owned(),
        };
        if !models.is_empty() {
            let mut entries = String::new();
            for (index, model) in models.iter().enumerate() {
                let rules = model.rules.to_json();
                entries += &format!("({rules:?}, include_bytes!(\"{index}.safetensors\")), ");
            }
            games = format!("nutcracker_bindings::with_models({games}, &[{entries}])");
        }
        format!(
            "#[path = {interface:?}]\n\
             mod interface;\n\n\
             use nutcracker_engine::{{GameList, Games}};\n\n\
             #[allow(dead_code)]\n\
             const NOTICES: &str = include_str!({notices:?});\n\n\
             fn games() -> Games<impl GameList> {{\n    {games}\n}}\n",
            interface = self.file_of_binding("src/interface/mod.rs"),
            notices = nutcracker_notices::FILE,
        )
    }

    /// Also completes the lock file, and fetches what it lacks.
    fn find_notices(&self) -> Result<String> {
        let target = self.binding.target();
        let mut fetch = tools::cargo();
        fetch.args(["fetch", "--target", target]);
        tools::output_of(fetch.current_dir(&self.folder))?;
        let packages = [&*self.package_name()];
        let mut components = nutcracker_notices::of_packages(&self.folder, &packages, &[target])
            .map_err(Error::failure)?;
        // Nutcracker's licences are files of their own, and the game's code is no third party's.
        let own_name = self.inputs.own_game.as_ref().map(|(name, _)| name.as_str());
        components.retain(|component| {
            let name = component.name.split(' ').next().unwrap_or_default();
            !name.starts_with("nutcracker-") && Some(name) != own_name
        });
        Ok(nutcracker_notices::render(&components))
    }
}

/// Waits until no other export builds in this folder.
fn lock(folder: &Path) -> std::io::Result<File> {
    std::fs::create_dir_all(folder)?;
    let file = File::create(folder.join("export.lock"))?;
    file.lock()?;
    Ok(file)
}

fn read_manifest(path: &Path) -> Result<Value> {
    let content = std::fs::read_to_string(path).map_err(|cause| Error::reading(path, cause))?;
    toml::from_str(&content).map_err(|cause| Error::damaged_by(cause).at(path.display()))
}
