//! The exported site, in a real browser and under Node.

use std::ffi::OsString;

use crate::support::{BOT, PROGRAM, Sandbox, fixture, quoted, repository, succeed};

/// Runs a file of tests in `tests/browser`.
pub fn run_with_node(sandbox: &Sandbox, file: &str, variables: &[(&str, OsString)]) {
    let file = quoted(repository(&format!("tests/browser/{file}")));
    let mut node = sandbox.command_of("node", &format!("--test --test-reporter=spec {file}"));
    succeed(node.envs(variables.iter().cloned()));
}

/// Runs tests that take the folder `site` and the program.
fn run_with_site(sandbox: &Sandbox, file: &str) {
    let site = sandbox.path("site").into();
    let program = sandbox.command("").get_program().to_owned();
    run_with_node(sandbox, file, &[("SITE", site), ("NUTCRACKER", program)]);
}

fn test_site(file: &str) {
    let sandbox = Sandbox::new();
    sandbox.ok("export builtin --format web --out site");
    run_with_site(&sandbox, file);
}

#[test]
fn the_site_works_in_a_browser_and_offline() {
    test_site("page.test.js");
}

#[test]
fn the_module_agrees_with_the_program() {
    test_site("module.test.js");
}

#[test]
fn the_package_works_in_node_and_under_bundlers() {
    run_with_site(&Sandbox::new(), "package.test.js");
}

#[test]
fn every_exported_folder_has_the_licences_and_notices_and_the_web_gets_the_smallest_weights() {
    let sandbox = Sandbox::new();
    let model = fixture("v1/run/latest.safetensors");
    for (format, precision) in [("web", "int6"), ("js", "int6"), ("bot", "f32")] {
        let exported = sandbox.json(&format!("export {model} --format {format} --out {format}"));
        assert_eq!(exported["precision"], precision);
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            assert_eq!(
                sandbox.bytes(&format!("{format}/{licence}")),
                std::fs::read(repository(licence)).unwrap()
            );
        }
        let notices = sandbox.text(&format!("{format}/THIRD-PARTY-NOTICES.txt"));
        for part in [
            "The Rust standard library",
            "UNICODE LICENSE",
            "- serde_json 1.",
            "Boost Software License",
        ] {
            assert!(notices.contains(part), "{format}: {part}");
        }
        for place in ["crates.io", "/registry/", env!("CARGO_MANIFEST_DIR")] {
            assert!(!notices.contains(place), "{format}: {place}");
        }
        assert_eq!(
            notices.contains("Meta Platforms"),
            format == "bot",
            "only a bot has zstd's C"
        );
    }

    // An executable names the sources of its panics, and so many of the crates that it holds.
    let executable = String::from_utf8_lossy(&std::fs::read(BOT).unwrap()).into_owned();
    let notices = sandbox.text("bot/THIRD-PARTY-NOTICES.txt");
    let folders = Vec::from_iter(
        executable
            .split("/registry/src/")
            .skip(1)
            .filter_map(|path| path.split('/').nth(1)),
    );
    assert!(!folders.is_empty());
    let listed = Vec::from_iter(
        notices
            .lines()
            .filter_map(|line| line.strip_prefix("- ")?.split(':').next()),
    );
    for folder in folders {
        assert!(
            listed.iter().any(|name| name.replace(' ', "-") == folder),
            "{folder}"
        );
    }
}

#[test]
fn an_export_replaces_a_site_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.ok("export builtin --format web --out site");
    let first_worker = sandbox.text("site/offline.js");
    sandbox.write("site/mine.html", "kept");
    sandbox.ok("export builtin --rules dara --format web --out site");
    assert!(sandbox.path("site/dara.safetensors").exists());
    assert!(!sandbox.path("site/base.safetensors").exists());
    assert_eq!(sandbox.text("site/mine.html"), "kept");
    assert!(sandbox.text("site/offline.js") != first_worker);
    std::fs::create_dir(sandbox.path("other")).unwrap();
    sandbox.write("other/index.html", "mine");
    sandbox.refuses(
        "export builtin --format web --out other",
        &["not a site", "index.html"],
    );
    assert_eq!(sandbox.text("other/index.html"), "mine");
}

#[cfg(unix)]
#[test]
fn an_export_that_runs_out_of_space_leaves_the_last_one_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.ok("export builtin:connect-four --format web --out site");
    let contents = || sandbox.output_of("sh", "-c 'cd site && ls -A && cksum .n* *'");
    let before = contents();
    // The engine fits under this limit on a file's size, in blocks of 512 bytes, and the model does
    // not.
    let limited = format!(
        "trap '' XFSZ; ulimit -f 8000; {} export builtin:dara --format web --precision f32 \
         --out site 2>&1; echo status $?",
        quoted(PROGRAM)
    );
    let said = sandbox.output_of("sh", &format!("-c {}", quoted(limited)));
    assert!(
        said.contains("dara.safetensors") && !said.contains("status 0"),
        "{said}"
    );
    assert_eq!(contents(), before);
}
