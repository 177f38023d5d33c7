//! The exported site, in a real browser and under Node.

use std::ffi::OsString;

use crate::support::{Sandbox, quoted, repository};

/// Runs a file of tests in `tests/browser`.
pub fn run_with_node(sandbox: &Sandbox, file: &str, variables: &[(&str, OsString)]) {
    let file = quoted(repository(&format!("tests/browser/{file}")));
    let mut node = sandbox.command_of("node", &format!("--test --test-reporter=spec {file}"));
    let output = node.envs(variables.iter().cloned()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

fn test_site(file: &str) {
    let sandbox = Sandbox::new();
    sandbox.ok("export builtin --format web --out site");
    let program = sandbox.command("").get_program().to_owned();
    run_with_node(&sandbox, file, &[("SITE", sandbox.path("site").into()), ("NUTCRACKER", program)]);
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
fn the_package_works_in_node_and_under_vite() {
    let sandbox = Sandbox::new();
    let program = sandbox.command("").get_program().to_owned();
    run_with_node(&sandbox, "package.test.js", &[("SITE", sandbox.path("site").into()), ("NUTCRACKER", program)]);
}

#[test]
fn every_exported_folder_has_the_licences_and_the_web_gets_the_smallest_weights() {
    let sandbox = Sandbox::new();
    let model = quoted(repository("tests/fixtures/v1/run/latest.safetensors"));
    for (format, precision) in [("web", "int6"), ("js", "int6"), ("bot", "f32")] {
        assert_eq!(sandbox.json(&format!("export {model} --format {format} --out {format}"))["precision"], precision);
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            assert_eq!(sandbox.bytes(&format!("{format}/{licence}")), std::fs::read(repository(licence)).unwrap());
        }
    }
}

#[test]
fn an_export_replaces_a_site_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.ok("export builtin --format web --out site");
    let first_worker = sandbox.text("site/offline.js");
    sandbox.write("site/mine.html", "kept");
    sandbox.ok("export builtin --rules dara --format web --out site");
    assert!(sandbox.path("site/dara.safetensors").exists() && !sandbox.path("site/base.safetensors").exists());
    assert!(sandbox.text("site/mine.html") == "kept" && sandbox.text("site/offline.js") != first_worker);
    std::fs::create_dir(sandbox.path("other")).unwrap();
    sandbox.write("other/index.html", "mine");
    sandbox.refuses("export builtin --format web --out other", &["not a site", "index.html"]);
    sandbox.refuses("export builtin --rules connect-four --format web --out four", &["Nutcrackers alone"]);
    assert!(sandbox.text("other/index.html") == "mine" && !sandbox.path("four").exists());
}
