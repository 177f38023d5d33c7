//! The help, and the commands that have no file of their own here.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{
    Json, PROGRAM, Sandbox, assert_contains, assert_lacks, column, json_lines, quoted,
};

#[test]
fn every_command_has_an_example_and_completions_know_it() {
    let sandbox = Sandbox::new();
    let completions = sandbox.ok("completions bash");
    let commands = sandbox.listed_commands();
    assert!(commands.len() > 15);
    for command in commands.iter().filter(|command| *command != "help") {
        assert_contains(&sandbox.ok(&format!("{command} --help")), "Example:");
        assert_contains(&completions, command);
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let sandbox = Sandbox::new();
    sandbox.write("many", "c3\n".repeat(2000));
    let mut child = sandbox
        .command("analyze builtin --sims 0 --json --positions many")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn analyze_gives_priors_visits_and_chances_that_add_up() {
    let result = Sandbox::new().json("analyze builtin --rules full --turns 'c3 G@d3' --sims 300");
    let total = |key: &str| -> f64 { column(&result["turns"], key).iter().map(Json::number).sum() };
    let [value, win, draw, loss] = ["value", "win", "draw", "loss"].map(|key| result[key].number());
    assert!((total("prior") - 1.0).abs() < 1e-4);
    assert_eq!(total("visits"), 300.0);
    assert!((win + draw + loss - 1.0).abs() < 1e-4 && (win - loss - value).abs() < 1e-4);
    assert_eq!(result["best"], result["pv"][0]);
    assert_eq!(result["best"], result["turns"][0]["turn"]);
}

#[test]
fn selfplay_adds_records_with_a_search_for_each_turn() {
    let sandbox = Sandbox::new();
    for seed in 0..2 {
        sandbox.ok(&format!(
            "selfplay builtin@sims=16 --rules dara --games 5 --seed {seed} --records games.jsonl"
        ));
    }
    let records = json_lines(&sandbox.text("games.jsonl"));
    assert_eq!(records.len(), 10);
    assert_ne!(records[0], records[5]);
    for record in records {
        let searches = record["searches"].items();
        let shares = searches.last().unwrap()["policy"]
            .as_object()
            .unwrap()
            .values()
            .map(|share| share.number());
        assert_eq!(record["rules"], "dara");
        assert!((shares.sum::<f64>() - 1.0).abs() < 1e-3);
        assert_eq!(searches.len(), record["turns"].string().split(' ').count());
    }
}

#[test]
fn review_marks_the_turn_that_lost_and_names_the_better_one() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "game.jsonl",
        json!({
            "version": 1,
            "rules": "connect-four",
            "turns": "4 4 4 4 4 3 3 3 3 1 3 1 7 1 7 1",
            "result": "0-1",
        })
        .to_string(),
    );
    let mistakes =
        sandbox.json("review builtin game.jsonl --sims 2000")["games"][0]["mistakes"].clone();
    let is_the_losing_turn = |mistake: &Value| {
        mistake["number"] == 15 && mistake["better"] == "1" && mistake["after"] == "lost"
    };
    assert!(
        mistakes.items().iter().any(is_the_losing_turn),
        "{mistakes}"
    );
    let piped = sandbox.answer(
        "review builtin /dev/stdin --sims 2000",
        &sandbox.text("game.jsonl"),
    );
    assert_contains(&piped, "turn 15");
}

#[test]
fn review_judges_each_game_under_its_own_rules_and_by_its_seed() {
    let sandbox = Sandbox::new();
    let mut alone = Vec::new();
    for rules in ["full", "connect-four", "full"] {
        let seed = alone.len();
        let call = format!("arena random random --rules {rules} --games 2 --seed {seed}");
        sandbox.ok(&format!("{call} --records mixed"));
        sandbox.ok(&format!("{call} --records alone{seed}"));
        let review = sandbox.json(&format!("review builtin alone{seed} --sims 20"));
        alone.extend(column(&review["games"], "mistakes"));
    }
    let mixed = sandbox.json("review builtin mixed --sims 20");
    assert_eq!(column(&mixed["games"], "mistakes"), alone);
    assert_ne!(alone[0], json!([]));
    sandbox.refuses(
        "review builtin mixed --rules full",
        &["mixed:3", "connect-four"],
    );
    let by_seed = |seed: u64| sandbox.json(&format!("review uct alone2 --sims 10 --seed {seed}"));
    assert_eq!(by_seed(1), by_seed(1));
    assert_ne!(by_seed(1), by_seed(2));

    let described = sandbox.json("inspect mixed");
    assert_eq!(described["kind"], "records");
    assert_eq!(described["games"], 6);
    assert_eq!(described["rules"], json!({ "connect-four": 2, "full": 4 }));
    sandbox.write(
        "mixed",
        sandbox.text("mixed") + r#"{"rules":"base","turns":"c3 c3"}"#,
    );
    sandbox.refuses("inspect mixed", &["mixed:7", "turn 2"]);
}

#[test]
fn inspect_calls_no_sound_file_damaged() {
    let sandbox = Sandbox::new();
    sandbox.copy(crate::support::repository("tests/fixtures/v1"), "v1");
    for (file, kind) in [
        ("v1/ladder.jsonl", "ladder results"),
        ("v1/run/metrics.jsonl", "metrics"),
        ("tiny.toml", "configuration"),
    ] {
        assert_eq!(sandbox.json(&format!("inspect {file}"))["kind"], kind);
    }
    sandbox.write("notes.txt", "mine");
    let notes = sandbox.error("inspect notes.txt");
    assert_contains(&notes, "notes.txt");
    assert_contains(&notes, "none of");
    assert_lacks(&notes, "damaged");
}

#[test]
fn play_explains_undoes_hints_saves_and_loads() {
    let sandbox = Sandbox::new();
    let screen = sandbox.answer(
        "play --sims 20",
        "undo\nC3\nc3\nhint\nundo\na1\nsave my game.jsonl\nquit\n",
    );
    for part in [
        "no turn of yours",
        "is not a legal turn: ",
        "Hint: ",
        "Black plays",
    ] {
        assert_contains(&screen, part);
    }
    assert!(!screen.contains('\u{1b}'));
    sandbox.ends(
        0,
        "play --sims 20 --load 'my game.jsonl'",
        "resign\nsave my game.jsonl\n",
    );
    let saved = json_lines(&sandbox.text("my game.jsonl"));
    assert!(saved[0]["turns"].string().starts_with("a1 "));
    assert_eq!(saved[0]["turns"], saved[1]["turns"]);
    assert_eq!(saved[0]["result"], "*");
    assert_eq!(saved[1]["result"], "0-1");
    assert_eq!(saved[1]["reason"], "resigned");
}

#[cfg(feature = "torch")]
#[test]
fn every_shipped_configuration_and_odd_board_trains() {
    let sandbox = Sandbox::new();
    let short = "--iterations 1 --set self_play.games=4 --set search.simulations=4 \
        --set training.batch_size=16 --device cpu";
    for entry in crate::support::repository("configs").read_dir().unwrap() {
        let file = entry.unwrap().path();
        let name = file.file_stem().unwrap().to_str().unwrap().to_owned();
        let file = quoted(&file);
        let summary = sandbox.json(&format!("train --config {file} --run {name} {short}"));
        assert_eq!(summary["games"], 4);
    }
    for rules in [
        "columns=8 rows=8 pieces=31",
        "columns=3 rows=3 pieces=1 captures_to_win=1",
        "columns=3 rows=7 pieces=10 quiet_limit=1",
    ] {
        let rules: String = rules
            .split(' ')
            .map(|setting| format!(" --set rules.{setting}"))
            .collect();
        let summary = sandbox.json(&format!("train --rules full {rules} {short}"));
        assert!(summary["steps"].integer() > 0);
    }
}

#[cfg(feature = "torch")]
#[test]
fn an_absent_device_is_a_clear_error() {
    // No machine has both.
    let sandbox = Sandbox::new();
    let absent = if cfg!(target_os = "macos") {
        "cuda"
    } else {
        "mps"
    };
    sandbox.refuses(&format!("train --device {absent}"), &[absent, "absent"]);
    assert!(!sandbox.path("runs").exists());
}

#[cfg(feature = "torch")]
#[test]
fn bench_has_a_row_for_each_back_end_and_thread_count() {
    let result = Sandbox::new().json("bench --seconds 0.1 --threads 2");
    let rows = result["self_play"].items();
    let kinds: Vec<_> = rows
        .iter()
        .map(|row| json!([row["backend"], row["threads"]]))
        .collect();
    assert_eq!(
        json!(kinds),
        json!([
            ["native", 1],
            ["native", 2],
            ["libtorch", 1],
            ["libtorch", 2]
        ])
    );
    for row in rows {
        assert!(row["sims_per_second"].is_f64() && row["games_per_second"].is_f64());
    }
    for key in ["perft_per_second", "train_samples_per_second"] {
        assert!(result[key].number() > 0.0, "{key}");
    }
}

#[cfg(feature = "torch")]
#[test]
fn a_report_shows_every_chart_and_keeps_names_as_text() {
    let sandbox = Sandbox::new();
    let run = "<img src=x onerror=alert(1)>";
    sandbox.ok(&format!(
        "train --config tiny.toml --iterations 3 --run '{run}'"
    ));
    sandbox.write(
        &format!("{run}/config.toml"),
        sandbox.text(&format!("{run}/config.toml")) + "# </pre><script>\n",
    );
    sandbox.ok(&format!("report '{run}'"));
    let page = sandbox.text(&format!("{run}/report.html"));
    assert_contains(&page, "&lt;img src=x");
    for part in ["<img", "<script", "http", "NaN"] {
        assert_lacks(&page, part);
    }
    assert_eq!(page.matches("<svg").count(), 7);
    assert_contains(&page, "First placements");
    assert_contains(&page, "captures_to_win = 2");
    sandbox.python("tests/python/check_tensorboard.py", &format!("'{run}'"));
}

#[cfg(feature = "torch")]
#[test]
fn a_running_tensorboard_follows_a_run_through_its_resumes() {
    let sandbox = Sandbox::new();
    sandbox.python("tests/python/check_live_tensorboard.py", &quoted(PROGRAM));
    sandbox.python("tests/python/check_tensorboard.py", "run");
}

#[test]
fn the_line_of_a_forced_win_ends_with_the_winning_turn() {
    let sandbox = Sandbox::new();
    let position = "--position 'nNnnN1/Nn1NNN/nNN2N/1N2NN/6 w m 1'";
    for player in ["builtin --sims 50000", "alphabeta --sims 1e7"] {
        let analysis = sandbox.json(&format!("analyze {player} {position}"));
        let line: Vec<&str> = analysis["pv"].items().iter().map(Json::string).collect();
        let end = sandbox.json(&format!(
            "analyze {position} --turns '{}' --sims 0",
            line.join(" ")
        ));
        assert_eq!(analysis["value"], 1.0, "{analysis}");
        assert_eq!(end["result"], "1-0", "{analysis}");
    }
}

#[test]
fn a_player_that_has_no_chances_shows_none() {
    let sandbox = Sandbox::new();
    for player in ["alphabeta", "uct", "random", "builtin"] {
        let outside = quoted(format!("ugi:{} ugi {player}", quoted(PROGRAM)));
        for name in [player, &outside] {
            let analysis = sandbox.json(&format!("analyze {name} --sims 50"));
            assert_eq!(
                ["win", "draw", "loss"].map(|key| analysis[key].is_f64()),
                [player == "builtin"; 3]
            );
            assert_eq!(analysis["value"].is_f64(), player != "random");
        }
        for (call, input, sign) in [
            ("analyze", "", "win "),
            ("play", "hint\n", "win "),
            ("ugi", "go\n", "wdl"),
        ] {
            let said = sandbox.answer(&format!("{call} {player} --sims 50"), input);
            assert_eq!(said.contains(sign), player == "builtin", "{said}");
        }
    }
    sandbox.ok("arena random random --games 2 --records games");
    assert_contains(&sandbox.ok("review random games"), "cannot judge");
}

#[test]
fn inspect_says_what_an_exported_network_is() {
    let sandbox = Sandbox::new();
    for (format, kind) in [
        ("onnx", "ONNX network"),
        ("torchscript", "TorchScript network"),
    ] {
        sandbox.ok(&format!(
            "export builtin:connect-four --format {format} --out network.{format}"
        ));
        let fields = sandbox.json(&format!("inspect network.{format}"));
        assert_eq!(fields["kind"], kind, "{fields}");
        assert_eq!(fields["rules"], "connect-four", "{fields}");
        sandbox.write("cut", &sandbox.bytes(&format!("network.{format}"))[..9000]);
        sandbox.refuses("inspect cut", &["damaged"]);
    }
}
