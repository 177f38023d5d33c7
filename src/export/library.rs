//! Exports the C library and the Python wheel, with the models compiled in as `builtin`.

use std::path::Path;

use nutcracker_engine::{Error, Model, Result};
use nutcracker_store::files;
use nutcracker_store::output::Folder;

use super::build::{Binding, Build, tools};
use super::{FolderExport, file, notices};

/// The shared and the static library on each system, and what Windows needs to link the first.
const LIBRARY_FILES: [&str; 7] = [
    "libnutcracker_c.so",
    "libnutcracker_c.dylib",
    "libnutcracker_c.a",
    "libnutcracker_c.dll.a",
    "nutcracker_c.dll",
    "nutcracker_c.dll.lib",
    "nutcracker_c.lib",
];

pub fn write_c_library(export: &FolderExport, models: &[Model]) -> Result<()> {
    let folder = Folder::open(export.out, "C library")?;
    let build = Build::new(export, Binding::C, models)?;
    let products = build.compile(export)?;
    let usage = "`nutcracker.h` documents every function, and `play.c` plays a game:\n\n\
                 ```sh\n\
                 cc play.c -L . -l nutcracker_c -o play && LD_LIBRARY_PATH=. ./play builtin\n\
                 ```";
    let mut contents = vec![file(
        "README.md",
        readme(export, models, "C library", usage),
    )];
    for (name, source) in [
        ("nutcracker.h", "nutcracker.h"),
        ("play.c", "samples/play.c"),
    ] {
        contents.push(file(
            name,
            files::read_whole(&build.file_of_binding(source))?,
        ));
    }
    for name in LIBRARY_FILES {
        if products.join(name).is_file() {
            contents.push(file(name, files::read_whole(&products.join(name))?));
        }
    }
    contents.extend(notices::files(&build.notices));
    export.write(&folder, &contents)
}

/// Writes a folder with the wheel, and returns the wheel's name.
pub fn write_wheel(export: &FolderExport, models: &[Model]) -> Result<String> {
    let folder = Folder::open(export.out, "wheel's folder")?;
    let build = Build::new(export, Binding::Python, models)?;
    let mut sources = vec!["pyproject.toml".to_owned()];
    for name in files::names(&build.file_of_binding("nutcracker")) {
        // A checkout may also hold a module that was compiled for the shipped games.
        if [".py", ".pyi", ".typed"]
            .iter()
            .any(|end| name.ends_with(end))
        {
            sources.push(format!("nutcracker/{name}"));
        }
    }
    for name in sources {
        build.write(&name, files::read_whole(&build.file_of_binding(&name))?)?;
    }
    for (name, content) in notices::files(&build.notices) {
        build.write(&name, content)?;
    }

    let wheels = files::unfinished_folder(&build.folder)
        .map_err(|cause| Error::writing(&build.folder, cause))?;
    let mut pip = tools::pip();
    pip.args(["wheel", "--verbose", "--no-deps", ".", "--wheel-dir"]);
    build.run(pip.arg(wheels.path()), export)?;
    let name = only_file(wheels.path())?;
    let usage = format!(
        "```sh\n\
         pip install {name}\n\
         python -c 'import nutcracker; print(nutcracker.Bot().analyze(nutcracker.Game()).best)'\n\
         ```\n\n\
         It replaces any other wheel of nutcracker in the same environment."
    );
    let contents = vec![
        file("README.md", readme(export, models, "Python wheel", &usage)),
        file(&name, files::read_whole(&wheels.path().join(&name))?),
    ];
    export.write(&folder, &contents)?;
    Ok(name)
}

fn only_file(folder: &Path) -> Result<String> {
    let name = files::names(folder).pop();
    name.ok_or_else(|| Error::failure("pip has written no wheel"))
}

fn readme(export: &FolderExport, models: &[Model], kind: &str, usage: &str) -> String {
    let rules = models
        .iter()
        .map(|model| export.catalog.describe(&model.rules));
    format!(
        "# A nutcracker bot as a {kind}\n\n\
         Its player `builtin` has a model for the rules `{}`. It runs on `{}`.\n\n\
         {usage}\n\n\
         {}\n\
         `{}` has the notices of the libraries in it, and must go with every copy.\n",
        Vec::from_iter(rules).join("`, `"),
        env!("NUTCRACKER_TARGET"),
        export.origin.terms(),
        notices::FILE,
    )
}
