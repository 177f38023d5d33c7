//! The command `new`, and the exports that are compiled. `scripts/check_install.sh` builds such a
//! package and its exports, which takes too long for a test.

use crate::support::{
    Running, Sandbox, assert_contains, assert_lacks, column, example, fixture, is_alive,
    parse_json, quoted, repository, wait_until,
};

#[test]
fn a_new_package_is_one_that_cargo_reads_and_takes_nutcracker_from_where_it_is_told() {
    let sandbox = Sandbox::new();
    let checkout = quoted(repository(""));
    let said = sandbox.ok(&format!("new 'Go Moku' --nutcracker {checkout}"));
    assert_contains(&said, "serve runs/go-moku");
    assert_contains(&sandbox.text("Go Moku/src/game.rs"), "named(\"go-moku\")");
    sandbox.ok("new other --nutcracker file:///some/where");

    let sources = |folder: &str, key: &str| {
        let arguments = format!(
            "metadata --no-deps --offline --format-version 1 --manifest-path '{folder}/Cargo.toml'"
        );
        let metadata = parse_json(&sandbox.output_of(env!("CARGO"), &arguments));
        column(&metadata["packages"][0]["dependencies"], key)
    };
    let paths = [
        env!("CARGO_MANIFEST_DIR").into(),
        repository("crates/engine"),
    ];
    assert_eq!(
        sources("Go Moku", "path"),
        paths.map(|path| path.display().to_string())
    );
    assert_eq!(sources("other", "source"), ["git+file:///some/where"; 2]);
}

#[test]
fn new_refuses_a_folder_with_files_and_a_source_that_is_none() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/src/game.rs", "mine");
    sandbox.refuses("new mine --nutcracker file:///a", &["not empty"]);
    assert_eq!(sandbox.text("mine/src/game.rs"), "mine");
    sandbox.refuses("new game --nutcracker mine", &["no checkout"]);
    sandbox.refuses("new game --nutcracker git@host:a", &["ssh://"]);
    assert!(!sandbox.path("game").exists());
}

#[test]
fn a_program_without_a_package_offers_only_what_needs_no_compiler() {
    let sandbox = Sandbox::of(example("hex"));
    let help = sandbox.ok("export --help");
    assert_contains(&help, "onnx");
    for absent in ["web", "npm", "wheel", "C library", "--nutcracker"] {
        assert_lacks(&help, absent);
    }
    assert!(!sandbox.listed_commands().contains(&"new".to_owned()));
    sandbox.refuses("export run --format web --out site", &["nutcracker new"]);
}

/// An export whose Cargo is the real one, but runs `on_build` in place of a build.
#[cfg(unix)]
fn export_with(sandbox: &Sandbox, on_build: &str) -> std::process::Command {
    let cargo = quoted(env!("CARGO"));
    let script = format!("#!/bin/sh\n[ \"$1\" = build ] || exec {cargo} \"$@\"\n{on_build}\n");
    sandbox.write("cargo", script);
    sandbox.output_of("chmod", "+x cargo");
    let model = fixture("v1/run/latest.safetensors");
    let mut export = sandbox.command(&format!("export {model} --format c --out library"));
    export.env("CARGO", sandbox.path("cargo"));
    export
}

#[cfg(unix)]
#[test]
fn a_build_that_fails_or_is_stopped_writes_nothing_and_leaves_no_process() {
    let sandbox = Sandbox::new();
    let failed = export_with(&sandbox, "echo 'error: no linker' >&2; exit 1")
        .output()
        .unwrap();
    assert_eq!(failed.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&failed.stderr), "no linker");

    let pid_file = quoted(sandbox.path("pid"));
    let export = export_with(&sandbox, &format!("echo $$ >{pid_file}; exec sleep 600"));
    let mut export = Running::start(export);
    wait_until("it builds", || sandbox.text("pid").ends_with('\n'));
    export.signal("TERM");
    assert_eq!(export.exit_code(), Some(1));
    assert!(!is_alive(sandbox.text("pid").trim()));
    assert!(!sandbox.path("library").exists());
}

#[test]
fn a_missing_tool_is_named_with_the_command_that_installs_it() {
    let sandbox = Sandbox::new();
    for (format, variable, command) in [("c", "CARGO", "rustup"), ("python", "PATH", "python3-pip")]
    {
        let mut export = sandbox.command(&format!("export builtin --format {format} --out out"));
        let output = export.env(variable, "absent").output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert_contains(&String::from_utf8_lossy(&output.stderr), command);
    }
    sandbox.refuses(
        "export builtin --format c --out out --nutcracker .",
        &["no checkout"],
    );
}
