//! A package of somebody's own, with dependencies by path.

use std::path::Path;
use std::process::Command;

fn write(root: &Path, name: &str, content: &str) {
    let path = root.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

fn package(root: &Path, name: &str, rest: &str) {
    let manifest =
        format!("[package]\nname = '{name}'\nversion = '1.2.3'\nedition = '2024'\n{rest}");
    write(root, &format!("{name}/Cargo.toml"), &manifest);
    write(root, &format!("{name}/src/lib.rs"), "");
}

#[test]
fn a_program_gets_the_notices_of_all_that_it_links_and_of_nothing_else() {
    let folder = tempfile::Builder::new().prefix("стіл ").tempdir().unwrap();
    let root = folder.path();
    let dependencies = "[dependencies]\nwrapper.path = '../wrapper'\n\
        [target.'cfg(windows)'.dependencies]\nwindows-only.path = '../windows-only'\n\
        [dev-dependencies]\ntests-only.path = '../tests-only'";
    package(root, "game", dependencies);
    write(root, "game/src/main.rs", "fn main() {}");
    package(
        root,
        "wrapper",
        "license = 'BSD-3-Clause'\n[dependencies]\nbare.path = '../bare'",
    );
    write(root, "wrapper/LICENSE", "The wrapper's terms\r\n");
    write(
        root,
        "wrapper/vendor/LICENSE.txt",
        "The bundled code's terms",
    );
    write(
        root,
        "wrapper/vendor/COPYING",
        "  GNU GENERAL PUBLIC LICENSE",
    );
    write(root, "wrapper/src/license.rs", "// Source code");
    package(root, "bare", "license = 'MIT'\nauthors = ['The bare team']");
    package(root, "windows-only", "license-file = 'terms.md'");
    write(root, "windows-only/terms.md", "Terms for Windows");
    package(root, "tests-only", "");
    let game = root.join("game");
    let locking = Command::new(env!("CARGO"))
        .args(["generate-lockfile", "--offline"])
        .current_dir(&game)
        .output();
    assert!(locking.unwrap().status.success());

    let notices = |target| {
        nutcracker_notices::render(
            &nutcracker_notices::of_program(&game.join("src"), "game", target).unwrap(),
        )
    };
    let linux = notices("x86_64-unknown-linux-gnu");
    for part in [
        "- wrapper 1.2.3: BSD-3-Clause",
        "The wrapper's terms\n",
        "bundled code's",
        "(c) The bare team",
    ] {
        assert!(linux.contains(part), "{part}");
    }
    for part in [
        "- game",
        "tests-only",
        "windows-only",
        "MinGW",
        "GNU GENERAL",
        "Source code",
        "стіл",
    ] {
        assert!(!linux.contains(part), "{part}");
    }
    let windows = notices("x86_64-pc-windows-gnu");
    assert!(windows.contains("Terms for Windows") && windows.contains("mingw-w64 project"));
    assert!(nutcracker_notices::of_program(&game, "other", "x86_64-unknown-linux-gnu").is_err());
}
