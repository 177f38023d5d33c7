//! A game from outside the library, with the command line that `main_for` gives it.

use serde_json::json;

use crate::support::{
    Json, Running, Sandbox, assert_contains, assert_lacks, example, quoted, repository,
};

const QUICK: &str = "--set self_play.games=48 --set self_play.rounds=3 --set search.simulations=12 \
    --set training.batch_size=64 --set evaluation.simulations=4 --set evaluation.baseline_nodes=30";

pub fn with_run() -> Sandbox {
    let sandbox = Sandbox::of(example("hex"));
    let said = sandbox.ok(&format!("train --iterations 2 {QUICK}"));
    assert_contains(&said, "hex serve runs/hex5");
    assert_lacks(&said, "nutcracker");
    sandbox
}

#[test]
fn it_trains_resumes_and_is_measured() {
    let sandbox = with_run();
    assert_eq!(sandbox.json("train --iterations 3")["iteration"], 3);
    let summary =
        sandbox.json("train --iterations 1 --init runs/hex5 --run child --set self_play.games=16");
    assert_eq!(summary["games"], 16);
    let inspected = sandbox.json("inspect runs/hex5 --records replay.jsonl");
    assert_eq!(inspected["verified"], true);
    let inspected = sandbox.json("inspect replay.jsonl");
    assert_eq!(inspected["rules"], json!({ "hex5": 144 }));
    sandbox.ok("report runs/hex5");
    assert_contains(&sandbox.text("runs/hex5/report.html"), "Rules: hex5");
    let result = sandbox.json("arena runs/hex5 random --sims 50 --games 10 --records games.jsonl");
    assert_eq!(result["games"], 10);
    let review = sandbox.json("review runs/hex5 games.jsonl --sims 5");
    assert_eq!(review["games"].items().len(), 10);
    let table = sandbox.json("ladder runs/hex5@best uct random --sims 10 --games 4");
    assert_eq!(table["new_games"], 12);
    let vary =
        "--vary network.width=16,32 --seeds 2 --iterations 1 --games 4 --sims 5 --out widths";
    let comparison = sandbox.json(&format!("compare {vary} {QUICK}"));
    assert_eq!(comparison["is_finished"], true);
    let played = sandbox.json("selfplay runs/hex5 --games 2 --sims 5 --records own.jsonl");
    assert_eq!(played["added"], 2);
    let analysis = sandbox.json("analyze runs/hex5 --turns 'a1 e1 a2 e2 a3 e3 a4 e4' --sims 50");
    assert_eq!(analysis["best"], "a5");
    let printed = sandbox.ends(0, "play runs/hex5 --sims 5", "c3\nquit\n");
    assert_contains(&printed.out, "Black plays");
    let study = sandbox.json("balance hex5 --player runs/hex5 --games 4 --sims 5");
    assert_eq!(study["variants"][0]["games"], 4);
}

#[test]
fn its_rules_are_set_as_those_of_nutcrackers_are() {
    let sandbox = Sandbox::of(example("hex"));
    sandbox.write("small.toml", "[rules]\nsize = 3\n");
    for (rules, count) in [
        ("", "600"),
        ("--rules hex7", "2352"),
        ("--rules small.toml", "72"),
    ] {
        assert_eq!(sandbox.ok(&format!("perft 2 {rules}")).trim(), count);
    }
    sandbox.write("all.toml", sandbox.ok("config --set rules.size=4"));
    let config = sandbox.json("config --config all.toml");
    assert_eq!(config["rules"], json!({ "preset": "hex", "size": 4 }));
    let engine = quoted(format!("ugi:{} ugi uct", quoted(example("hex"))));
    let result = sandbox.json(&format!(
        "arena {engine} random --rules small.toml --sims 20 --games 2"
    ));
    assert_eq!(result["forfeits"], json!([0, 0]));
    sandbox.refuses("config --set rules.size=12", &["rules.size"]);
    sandbox.refuses("config --set rules.columns=5", &["unknown key"]);
    sandbox.refuses("perft 1 --rules base", &["hex5"]);
    sandbox.refuses("analyze", &["no `builtin` model", "train"]);
    let help = sandbox.ok("train --help");
    assert_contains(&help, "hex5, hex7");
    assert_contains(&help, "  hex train --minutes 3");
    assert_lacks(&help, "dara");
}

#[test]
fn it_exports_a_bot_that_needs_nothing_around_it() {
    let sandbox = with_run();
    for format in ["model", "onnx", "torchscript", "bot", "bot"] {
        sandbox.ok(&format!(
            "export runs/hex5 --format {format} --out {format}"
        ));
    }
    let notices = sandbox.text("bot/THIRD-PARTY-NOTICES.txt");
    // Only the lock file knows that an example also has the package's dev-dependencies.
    assert_contains(&notices, "- tch ");
    assert_contains(&notices, "- proptest ");
    assert_contains(&sandbox.text("bot/README.md"), "its author's terms");
    sandbox.refuses(
        "export runs/hex5 --format web --out site",
        &["--format bot"],
    );
    std::fs::rename(sandbox.path("bot/bot"), sandbox.path("bot/renamed")).unwrap();
    let bot = |arguments: &str| {
        let mut command = sandbox.command_of(sandbox.path("bot/renamed"), arguments);
        command.env_clear();
        Running::start(command)
    };
    let question = "--turns 'c3 d3' --sims 50 --json";
    assert_eq!(
        bot(&format!("analyze {question}")).read_through("{")[0],
        sandbox.ok(&format!("analyze runs/hex5 {question}")).trim()
    );
    let mut engine = bot("");
    engine.send("ugi\ngo nodes 5");
    assert!(
        engine
            .read_through("bestmove")
            .contains(&"option name Rules type string default hex5".to_owned())
    );
    let mut engine = bot("gtp --sims 5");
    engine.send("boardsize 7\nboardsize 5\n1 genmove black");
    assert_eq!(engine.read_through("=1 ")[0], "? unacceptable size");
    assert_eq!(bot("train").exit_code(), Some(2));
    let executable = String::from_utf8_lossy(&sandbox.bytes("bot/renamed")).into_owned();
    assert!(!executable.contains("libtorch_cpu."));
    assert_lacks(&sandbox.text("bot/README.md"), "libtorch");
}

#[test]
fn a_game_with_bare_cells_gets_the_cells_part_and_a_baseline_that_can_play_it() {
    let sandbox = with_run();
    let said = sandbox.ok("train --iterations 3 --set evaluation.share=1");
    assert_contains(&said, "against the UCT baseline");
    let model = sandbox.json("inspect runs/hex5/latest.safetensors");
    assert_eq!(model["architecture"]["cells"]["names_cells"], false);
    sandbox.ok("export runs/hex5 --format onnx --out network");
    sandbox.write("positions", "c3\nc3 a1 b4\n");
    sandbox.write(
        "tensors.jsonl",
        sandbox.ok("analyze runs/hex5 --sims 0 --tensors --positions positions"),
    );
    sandbox.python("tests/python/check_onnx.py", "network tensors.jsonl");
    let summary = sandbox.json(&format!(
        "train --init runs/hex5 --rules hex7 --iterations 1 {QUICK}"
    ));
    assert_eq!(summary["games"], 48);
}

#[test]
fn a_program_away_from_its_package_exports_the_notices_that_it_knows_and_says_so() {
    let sandbox = with_run();
    sandbox.copy(example("hex"), "installed");
    let mut export = sandbox.command_of(
        sandbox.path("installed"),
        "export runs/hex5 --format bot --out bot",
    );
    let output = export.env_remove("CARGO_MANIFEST_DIR").output().unwrap();
    assert!(output.status.success());
    assert_contains(&String::from_utf8_lossy(&output.stderr), "own Cargo.lock");
    assert_contains(&sandbox.text("bot/THIRD-PARTY-NOTICES.txt"), "- tch ");
    assert_contains(&sandbox.text("bot/README.md"), "none that the game adds");
}

#[test]
fn a_program_says_that_it_does_not_have_the_game_of_a_file() {
    let hex = with_run();
    hex.ok("selfplay runs/hex5 --games 1 --sims 2 --records games.jsonl");
    hex.ok("export runs/hex5 --format bot --out bot");
    let stock = Sandbox::new();
    for (from, to) in [
        ("runs/hex5", "other"),
        ("games.jsonl", "other.jsonl"),
        ("bot", "other-bot"),
    ] {
        stock.copy(hex.path(from), to);
    }
    hex.copy(repository("tests/fixtures/v1/run"), "other");
    hex.write(
        "other.jsonl",
        r#"{"version": 1, "rules": "base", "turns": "c3"}"#,
    );

    for (sandbox, game) in [(&stock, "`hex`"), (&hex, "`Nutcrackers`")] {
        let refuses = |call: &str, name: &str| {
            let said = sandbox.error(call);
            let names_the_cause = said.contains("does not have the game") && said.contains(name);
            assert!(names_the_cause, "{call}: {said}");
            assert!(!said.contains("did you mean"), "{call}: {said}");
        };
        for call in [
            "export other --format bot --out new",
            "export other/latest.safetensors --format onnx --out new",
            "analyze other@adapt",
            "arena random other",
            "ladder random other",
            "ugi other",
            "play other",
            "serve other --port 0",
            "accuracy other",
            "selfplay other --games 1 --records new",
            "inspect other --records replay.jsonl",
            "train --run other --iterations 3",
            "train --init other --run new --iterations 1",
            "train --data other --run new --iterations 1",
        ] {
            refuses(call, game);
        }
        for call in [
            "review random other.jsonl",
            "play random --load other.jsonl",
            "inspect other.jsonl",
            "train --data other.jsonl --run new --iterations 1",
        ] {
            refuses(call, "other.jsonl");
        }
        assert!(!sandbox.path("new").exists());
        assert_eq!(sandbox.json("inspect other")["verified"], true);
    }
    stock.refuses(
        "inspect other --rules base",
        &["does not have the game `hex`"],
    );
    stock.refuses(
        "config --config other/config.toml",
        &["does not have the game", "`hex`"],
    );
    stock.refuses(
        "export builtin --format bot --executable other-bot/bot --out new",
        &["no nutcracker-bot"],
    );
}
