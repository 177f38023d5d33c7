//! No command destroys what it did not write, or what someone has changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

#[cfg(feature = "torch")]
use crate::support::assert_lacks;
use crate::support::{
    Json, PROGRAM, Sandbox, assert_contains, quoted, repository, wait_until, windows_executable,
};

const MODEL: &str = "v1/run/latest.safetensors";

/// One way to write.
struct Writer {
    /// What it writes.
    kind: &'static str,
    /// A path completes it.
    call: String,
}

fn writers() -> Vec<Writer> {
    let mut writers = Vec::new();
    let mut add = |kind, call: &str| {
        let call = call.to_owned();
        writers.push(Writer { kind, call });
    };
    let export = |format: &str| format!("export {MODEL} --format {format} --out");
    let study = "balance connect-four --games 2 --sims 1";
    add("bot", &export("bot --executable program"));
    add("site", &export("web"));
    add("package", &export("js"));
    add("sample", "solve --rules tiny.toml --sample 2 --out");
    add("model", &export("model"));
    add("onnx", &export("onnx"));
    add("torchscript", &export("torchscript"));
    add("balance", &format!("{study} --out"));
    add(
        "openings",
        &format!("{study} --out aside/page.html --save-openings"),
    );
    add("openings", "openings builtin --count 2 --sims 0 --out");
    add("report", "report v2/run --out");
    add("results", "ladder random uct@sims=2 --games 2 --results");
    add("records", "arena random random --games 2 --records");
    add(
        "records",
        &format!("selfplay {MODEL}@sims=2 --games 1 --records"),
    );
    add("records", "inspect v2/run --records");
    if cfg!(feature = "torch") {
        let compare = "compare --config tiny.toml --vary training.reuse=1,2 --seeds 1 \
                       --iterations 1 --games 2 --sims 1";
        add("run", "train --config tiny.toml --iterations 1 --run");
        add("comparison", &format!("{compare} --out"));
    }
    writers
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for version in ["v1", "v2", "v3"] {
        sandbox.copy(repository(&format!("tests/fixtures/{version}")), version);
    }
    sandbox.write("program", windows_executable());
    sandbox
}

/// Every file at or under a path.
fn contents(path: PathBuf) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    if let Ok(entries) = path.read_dir() {
        for entry in entries {
            files.extend(contents(entry.unwrap().path()));
        }
    } else if let Ok(bytes) = std::fs::read(&path) {
        files.insert(path, bytes);
    }
    files
}

fn assert_refused(sandbox: &Sandbox, call: &str, guarded: &str, causes: &[&str]) {
    let before = contents(sandbox.path(guarded));
    sandbox.refuses(call, causes);
    assert!(contents(sandbox.path(guarded)) == before, "{call}");
}

#[test]
fn every_flag_that_takes_a_path_is_known_to_read_or_is_tried_as_a_writer() {
    let sandbox = Sandbox::new();
    let readers = [
        "--config",
        "--openings",
        "--positions",
        "--load",
        "--executable",
        "--nutcracker",
    ];
    let commands = sandbox.listed_commands();
    let mut flags = BTreeSet::new();
    for command in commands.iter().filter(|command| *command != "help") {
        let help = sandbox.ok(&format!("{command} --help"));
        let words: Vec<&str> = help.split_whitespace().collect();
        for pair in words.windows(2) {
            let (flag, value) = (pair[0], pair[1]);
            let takes_path =
                flag.starts_with("--") && ["<FILE>", "<DIR>", "<PATH>"].contains(&value);
            if takes_path && !readers.contains(&flag) {
                flags.insert(format!("{command} {flag}"));
            }
        }
    }
    flags.retain(|flag| {
        cfg!(feature = "torch") || !["train --run", "compare --out"].contains(&flag.as_str())
    });
    let mut tried = BTreeSet::new();
    for Writer { call, .. } in writers() {
        let command = call.split(' ').next().unwrap();
        let flag = call.rsplit(' ').next().unwrap();
        tried.insert(format!("{command} {flag}"));
    }
    assert_eq!(flags, tried);
}

#[test]
fn no_command_writes_over_another_kind_or_into_a_run() {
    let sandbox = sandbox();
    let writers = writers();
    for Writer { kind, call } in &writers {
        for _ in 0..2 {
            sandbox.ok(&format!("{call} made/{kind}"));
        }
    }
    sandbox.write(
        "made/notes",
        "<!doctype html>\n<html lang='en'><meta charset='utf-8'>Mine",
    );
    sandbox.write("made/folder/README.md", "# A nutcracker bot\nMine");
    sandbox.write("made/folder/site.json", r#"{"format": "nutcracker-site"}"#);
    sandbox.write("v1/run/metrics.jsonl", "");
    let kinds: BTreeSet<&str> = writers
        .iter()
        .map(|writer| writer.kind)
        .chain(["notes", "folder"])
        .collect();
    let before = [contents(sandbox.path("made")), contents(sandbox.path("v1"))];
    for Writer { kind: own, call } in &writers {
        let others = kinds
            .iter()
            .filter(|&kind| kind != own)
            .map(|kind| format!("made/{kind}"));
        let claimed = [
            "report.html",
            "metrics.jsonl",
            "replay/../replay/000009.shard",
            "damaged",
        ];
        for path in others.chain(claimed.map(|name| format!("v1/run/{name}"))) {
            sandbox.refuses(&format!("{call} {path}"), &[&path]);
        }
    }
    assert!([contents(sandbox.path("made")), contents(sandbox.path("v1"))] == before);
}

#[test]
fn no_command_writes_over_an_edit() {
    let sandbox = sandbox();
    for Writer { kind, call } in writers() {
        // These are only added to.
        if ["records", "results", "run"].contains(&kind) {
            continue;
        }
        let call = format!("{call} {kind}");
        sandbox.ok(&call);
        let output = if kind == "comparison" {
            "comparison/report.html"
        } else {
            kind
        };
        for (path, written) in contents(sandbox.path(output)) {
            let (start, end) = written.split_at(written.len() / 2);
            std::fs::write(&path, [start, b"Mine", end].concat()).unwrap();
            let name = path.file_name().unwrap().to_str().unwrap();
            if !name.starts_with('.') {
                assert_refused(&sandbox, &call, kind, &[name]);
            }
            std::fs::write(&path, written).unwrap();
        }
        sandbox.ok(&call);
    }
}

#[test]
fn an_export_leaves_its_source_and_the_users_files_beside_it() {
    let sandbox = sandbox();
    let bot = "--format bot --executable program --out bot";
    sandbox.ok(&format!("export {MODEL} {bot}"));
    assert_refused(
        &sandbox,
        &format!("export bot --precision int8 {bot}"),
        "bot",
        &["would be lost"],
    );
    sandbox.write("bot/bot", "mine");
    sandbox.ok(&format!("export bot {bot}"));
    sandbox.ok(&format!("export v1/residual.safetensors {bot}"));
    assert_eq!(sandbox.text("bot/bot"), "mine");

    sandbox.ok("export v1/residual.safetensors --format web --out site");
    let again = "export site/full.safetensors --precision f16 --format web --out site";
    assert_refused(&sandbox, again, "site", &["would be lost"]);
    sandbox.write("two.toml", "[rules]\ncaptures_to_win = 2\n");
    sandbox.ok("export builtin --format model --out model");
    assert_refused(
        &sandbox,
        "export model@adapt --rules two.toml --format model --out model",
        "model",
        &["model"],
    );
    sandbox.refuses(
        "balance connect-four --out same --save-openings ./same",
        &["the same file"],
    );
}

#[test]
fn an_output_goes_where_a_link_leads() {
    let sandbox = sandbox();
    sandbox.ok("report v1/run --out page.html");
    std::os::unix::fs::symlink("page.html", sandbox.path("link.html")).unwrap();
    sandbox.ok("report v1/run --by games --out link.html");
    assert!(sandbox.path("link.html").is_symlink());
    assert_contains(&sandbox.text("page.html"), "games of training");
}

#[test]
fn outputs_of_earlier_versions_are_replaced_if_they_are_as_written() {
    let sandbox = sandbox();
    let call = format!("export {MODEL} --format bot --executable program --out v3/bot");
    for (path, written) in contents(sandbox.path("v3/bot")) {
        if !path.ends_with("bot.exe") && !path.ends_with(".nutcracker-receipt") {
            std::fs::write(&path, [&written[..], b"Mine"].concat()).unwrap();
            assert_refused(&sandbox, &call, "v3/bot", &["v3/bot"]);
            std::fs::write(&path, written).unwrap();
        }
    }
    sandbox.ok(&call);
    sandbox.ok("balance connect-four --games 2 --sims 2 --out v3/balance.html");
}

#[test]
fn outputs_without_a_stamp_or_a_receipt_are_refused_and_kept() {
    let sandbox = sandbox();
    let bot = format!("export {MODEL} --format bot --executable program");
    let site = format!("export {MODEL} --format web");
    let study = "balance connect-four --games 2 --sims 2".to_owned();
    for (call, path, advice) in [
        (bot, "v2/bot", "choose another --out"),
        (site, "v2/site", "choose another --out"),
        (study, "v2/balance.html", "move it away"),
    ] {
        assert_refused(
            &sandbox,
            &format!("{call} --out {path}"),
            "v2",
            &[path, advice],
        );
    }
}

#[test]
fn a_study_that_is_stopped_leaves_the_finished_one() {
    let sandbox = Sandbox::new();
    let whole = sandbox.json("balance connect-four --games 4 --sims 2 --save-openings openings");
    let written = || [sandbox.bytes("balance.html"), sandbox.bytes("openings")];
    let before = written();
    sandbox.write(
        "engine.sh",
        format!("tee -a heard | {} ugi uct", quoted(PROGRAM)),
    );
    let mut study = sandbox.start(
        "balance connect-four --player 'ugi:sh engine.sh' --games 1e6 --sims 2 \
         --save-openings openings --json",
    );
    wait_until("games have ended", || {
        sandbox.text("heard").matches("uginewgame").count() > 30
    });
    study.signal("INT");
    let part = study.read_json();
    assert_eq!(study.exit_code(), Some(0));
    assert_eq!(whole["is_finished"], true);
    assert_eq!(part["is_finished"], false);
    assert!(part["variants"][0]["games"].integer() > 0);
    assert!(part["report"].is_null());
    assert!(written() == before);
}

#[cfg(feature = "torch")]
#[test]
fn training_keeps_an_edited_report_and_a_users_backup() {
    let sandbox = Sandbox::new();
    sandbox.ok("train --config tiny.toml --run run --iterations 1");
    let edited = sandbox.text("run/report.html").replace("<h1>", "<h1>Mine");
    sandbox.write("run/report.html", &edited);
    sandbox.write("run/.config.toml.backup", "mine");
    sandbox.refuses("report run", &["was changed"]);
    sandbox.ok("train --run run --iterations 2");
    assert_eq!(sandbox.text("run/damaged/report.html"), edited);
    assert_eq!(sandbox.text("run/.config.toml.backup"), "mine");
}

#[cfg(feature = "torch")]
#[test]
fn a_run_has_its_parent_from_the_moment_that_its_folder_exists() {
    let sandbox = Sandbox::new();
    let trainer = sandbox.start(
        "train --init builtin:base --run run --set self_play.games=4 --set search.simulations=2",
    );
    while !sandbox.path("run").exists() {
        assert_lacks(&trainer.errors(), "error");
    }
    drop(trainer);
    sandbox.ok("train --run run --iterations 1");
    let turns = |player: &str| {
        sandbox.json(&format!("analyze {player} --turns 'c3 d3' --sims 50"))["turns"].clone()
    };
    assert_eq!(turns("run@iteration=0"), turns("builtin:base"));
}

#[cfg(feature = "torch")]
#[test]
fn every_call_finishes_an_iteration_and_random_weights_are_exported_only_by_name() {
    let sandbox = Sandbox::new();
    for iteration in 1..=2 {
        let summary = sandbox.json("train --config tiny.toml --run run --minutes 1e-6");
        assert_eq!(summary["iteration"], iteration);
    }
    let trainer =
        sandbox.start("train --config tiny.toml --run young --set self_play.games=200000");
    wait_until("the run has begun", || {
        sandbox.path("young/report.html").exists()
    });
    drop(trainer);
    for player in ["young", "young@best", "young/latest.safetensors"] {
        sandbox.refuses(
            &format!("export {player} --format model --out model"),
            &["random", "@iteration=0"],
        );
    }
    sandbox.ok("export young@iteration=0 --format model --out model");
}
