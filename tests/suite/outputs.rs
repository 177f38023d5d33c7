//! No command destroys what it did not write, or what someone has changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Sandbox, repository, wait_until};

const MODEL: &str = "v1/run/latest.safetensors";

/// Each way to write, with the kind that it writes. A path completes the call.
fn writers() -> Vec<(&'static str, String)> {
    let export = |format: &str| format!("export {MODEL} --format {format} --out");
    let study = "balance connect-four --games 2 --sims 1";
    let mut writers = vec![
        (
            "bot",
            format!("export {MODEL} --format bot --executable program --out"),
        ),
        ("site", export("web")),
        ("package", export("js")),
        (
            "sample",
            "solve --rules tiny.toml --sample 2 --out".to_owned(),
        ),
        ("model", export("model")),
        ("onnx", export("onnx")),
        ("torchscript", export("torchscript")),
        ("balance", format!("{study} --out")),
        (
            "openings",
            format!("{study} --out aside/page.html --save-openings"),
        ),
        ("report", "report v2/run --out".to_owned()),
        (
            "results",
            "ladder random uct@sims=2 --games 2 --results".to_owned(),
        ),
        (
            "records",
            "arena random random --games 2 --records".to_owned(),
        ),
        (
            "records",
            format!("selfplay {MODEL}@sims=2 --games 1 --records"),
        ),
        ("records", "inspect v2/run --records".to_owned()),
    ];
    if cfg!(feature = "torch") {
        let compare = "compare --config tiny.toml --vary training.reuse=1,2 --seeds 1 \
                       --iterations 1 --games 2 --sims 1";
        writers.push((
            "run",
            "train --config tiny.toml --iterations 1 --run".to_owned(),
        ));
        writers.push(("comparison", format!("{compare} --out")));
    }
    writers
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for version in ["v1", "v2", "v3"] {
        sandbox.copy(repository(&format!("tests/fixtures/{version}")), version);
    }
    sandbox.write(
        "program",
        format!(
            "MZ\0nutcracker-bot {} for x86_64-pc-windows-gnu;",
            env!("CARGO_PKG_VERSION")
        ),
    );
    sandbox
}

/// Every file at or under a path.
fn contents(path: PathBuf) -> BTreeMap<PathBuf, Vec<u8>> {
    match path.read_dir() {
        Ok(entries) => entries
            .flat_map(|entry| contents(entry.unwrap().path()))
            .collect(),
        Err(_) => std::fs::read(&path)
            .ok()
            .map(|bytes| (path, bytes))
            .into_iter()
            .collect(),
    }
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
    ];
    let help = sandbox.ok("--help");
    let commands = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands = commands.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut flags = BTreeSet::new();
    for command in commands.filter(|&command| !["", "help"].contains(&command)) {
        let help = sandbox.ok(&format!("{command} --help"));
        let words: Vec<&str> = help.split_whitespace().collect();
        let paths = words
            .windows(2)
            .filter(|pair| ["<FILE>", "<DIR>", "<PATH>"].contains(&pair[1]));
        flags.extend(
            paths
                .filter(|pair| pair[0].starts_with("--") && !readers.contains(&pair[0]))
                .map(|pair| format!("{command} {}", pair[0])),
        );
    }
    flags.retain(|flag| {
        cfg!(feature = "torch") || !["train --run", "compare --out"].contains(&flag.as_str())
    });
    let ends = |call: &str| {
        format!(
            "{} {}",
            call.split(' ').next().unwrap(),
            call.rsplit(' ').next().unwrap()
        )
    };
    assert_eq!(
        flags,
        writers().iter().map(|(_, call)| ends(call)).collect()
    );
}

#[test]
fn no_command_writes_over_another_kind_or_into_a_run() {
    let sandbox = sandbox();
    let writers = writers();
    for (kind, call) in &writers {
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
        .map(|writer| writer.0)
        .chain(["notes", "folder"])
        .collect();
    let before = [contents(sandbox.path("made")), contents(sandbox.path("v1"))];
    for (own, call) in &writers {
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
    let is_rewritten = |kind: &str| !["records", "results", "run"].contains(&kind);
    for (kind, call) in writers()
        .into_iter()
        .filter(|writer| is_rewritten(writer.0))
    {
        let call = format!("{call} {kind}");
        sandbox.ok(&call);
        let files = contents(sandbox.path(if kind == "comparison" {
            "comparison/report.html"
        } else {
            kind
        }));
        for (path, written) in files {
            std::fs::write(
                &path,
                [
                    &written[..written.len() / 2],
                    b"Mine",
                    &written[written.len() / 2..],
                ]
                .concat(),
            )
            .unwrap();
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
    assert!(
        sandbox.path("link.html").is_symlink()
            && sandbox.text("page.html").contains("games of training")
    );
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
        format!(
            "tee -a heard | {} ugi uct",
            crate::support::quoted(crate::support::PROGRAM)
        ),
    );
    let mut study = sandbox.start(
        "balance connect-four --player 'ugi:sh engine.sh' --games 1e6 --sims 2 \
         --save-openings openings --json",
    );
    wait_until("games have ended", || {
        sandbox.text("heard").matches("uginewgame").count() > 30
    });
    study.signal("INT");
    let part: Value = serde_json::from_str(&study.read_through("{")[0]).unwrap();
    assert_eq!(
        (
            study.exit_code(),
            &whole["is_finished"],
            &part["is_finished"]
        ),
        (Some(0), &true.into(), &false.into())
    );
    assert!(
        part["variants"][0]["games"].as_u64() > Some(0)
            && part["report"].is_null()
            && written() == before
    );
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
    assert!(
        sandbox.text("run/damaged/report.html") == edited
            && sandbox.text("run/.config.toml.backup") == "mine"
    );
}

#[cfg(feature = "torch")]
#[test]
fn a_run_has_its_parent_from_the_moment_that_its_folder_exists() {
    let sandbox = Sandbox::new();
    let trainer = sandbox.start(
        "train --init builtin:base --run run --set self_play.games=4 --set search.simulations=2",
    );
    while !sandbox.path("run").exists() {
        assert!(!trainer.errors().contains("error"), "{}", trainer.errors());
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
        assert_eq!(
            sandbox.json("train --config tiny.toml --run run --minutes 1e-6")["iteration"],
            iteration
        );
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
