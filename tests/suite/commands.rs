//! The help, and the commands that have no file of their own here.

use std::process::Stdio;

use serde_json::json;

use crate::support::{PROGRAM, Sandbox, json_lines, quoted};

#[test]
fn every_command_has_an_example_and_completions_know_it() {
    let sandbox = Sandbox::new();
    let help = sandbox.ok("--help");
    let completions = sandbox.ok("completions bash");
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(commands.len() > 15);
    for command in commands.into_iter().filter(|command| *command != "help") {
        assert!(
            sandbox
                .ok(&format!("{command} --help"))
                .contains("Example:")
                && completions.contains(command),
            "{command}"
        );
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
    let total = |key: &str| {
        result["turns"]
            .as_array()
            .unwrap()
            .iter()
            .map(|turn| turn[key].as_f64().unwrap())
            .sum::<f64>()
    };
    let [value, win, draw, loss] =
        ["value", "win", "draw", "loss"].map(|key| result[key].as_f64().unwrap());
    assert!((total("prior") - 1.0).abs() < 1e-4 && total("visits") == 300.0);
    assert!((win + draw + loss - 1.0).abs() < 1e-4 && (win - loss - value).abs() < 1e-4);
    assert!(result["best"] == result["pv"][0] && result["best"] == result["turns"][0]["turn"]);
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
    assert!(records.len() == 10 && records[0] != records[5]);
    for record in records {
        let searches = record["searches"].as_array().unwrap();
        let shares = searches.last().unwrap()["policy"]
            .as_object()
            .unwrap()
            .values()
            .map(|share| share.as_f64().unwrap());
        assert!(record["rules"] == "dara" && (shares.sum::<f64>() - 1.0).abs() < 1e-3);
        assert_eq!(
            searches.len(),
            record["turns"].as_str().unwrap().split(' ').count()
        );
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
    assert!(
        mistakes
            .as_array()
            .unwrap()
            .iter()
            .any(|mistake| mistake["number"] == 15
                && mistake["better"] == "1"
                && mistake["after"] == "lost"),
        "{mistakes}"
    );
    let piped = sandbox
        .ends(
            0,
            "review builtin /dev/stdin --sims 2000",
            &sandbox.text("game.jsonl"),
        )
        .0;
    assert!(piped.contains("turn 15"), "{piped}");
}

#[test]
fn review_judges_each_game_under_its_own_rules_and_by_its_seed() {
    let sandbox = Sandbox::new();
    let mut alone = Vec::new();
    for rules in ["full", "connect-four", "full"] {
        let call = format!(
            "arena random random --rules {rules} --games 2 --seed {}",
            alone.len()
        );
        sandbox.ok(&format!("{call} --records mixed"));
        sandbox.ok(&format!("{call} --records alone{}", alone.len()));
        let games =
            sandbox.json(&format!("review builtin alone{} --sims 20", alone.len()))["games"]
                .clone();
        alone.extend(
            games
                .as_array()
                .unwrap()
                .iter()
                .map(|game| game["mistakes"].clone()),
        );
    }
    let mixed = sandbox.json("review builtin mixed --sims 20")["games"].clone();
    assert!(
        mixed
            .as_array()
            .unwrap()
            .iter()
            .map(|game| &game["mistakes"])
            .eq(&alone)
            && alone[0] != json!([])
    );
    sandbox.refuses(
        "review builtin mixed --rules full",
        &["mixed:3", "connect-four"],
    );
    let by_seed = |seed: u64| sandbox.json(&format!("review uct alone2 --sims 10 --seed {seed}"));
    assert!(by_seed(1) == by_seed(1) && by_seed(1) != by_seed(2));

    let described = sandbox.json("inspect mixed");
    assert_eq!(
        json!([described["kind"], described["games"]]),
        json!(["records", 6])
    );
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
    let notes = sandbox.ends(2, "inspect notes.txt", "").1;
    assert!(
        notes.contains("notes.txt") && notes.contains("none of") && !notes.contains("damaged"),
        "{notes}"
    );
}

#[test]
fn play_explains_undoes_hints_saves_and_loads() {
    let sandbox = Sandbox::new();
    let (screen, _) = sandbox.ends(
        0,
        "play --sims 20",
        "undo\nC3\nc3\nhint\nundo\na1\nsave my game.jsonl\nquit\n",
    );
    assert!(
        [
            "no turn of yours",
            "is not a legal turn: ",
            "Hint: ",
            "Black plays"
        ]
        .iter()
        .all(|part| screen.contains(part)),
        "{screen}"
    );
    assert!(!screen.contains('\u{1b}'));
    sandbox.ends(
        0,
        "play --sims 20 --load 'my game.jsonl'",
        "resign\nsave my game.jsonl\n",
    );
    let saved = json_lines(&sandbox.text("my game.jsonl"));
    assert!(
        saved[0]["turns"].as_str().unwrap().starts_with("a1 ")
            && saved[0]["turns"] == saved[1]["turns"]
    );
    assert_eq!(
        [
            &saved[0]["result"],
            &saved[1]["result"],
            &saved[1]["reason"]
        ],
        ["*", "0-1", "resigned"]
    );
    sandbox.refuses("serve --rules connect-four", &["Nutcrackers"]);
}

#[cfg(feature = "torch")]
#[test]
fn every_shipped_configuration_and_odd_board_trains() {
    let sandbox = Sandbox::new();
    let short = "--iterations 1 --set self_play.games=4 --set search.simulations=4 \
        --set training.batch_size=16 --device cpu";
    for file in std::fs::read_dir(crate::support::repository("configs"))
        .unwrap()
        .map(|file| file.unwrap().path())
    {
        let name = file.file_stem().unwrap().to_str().unwrap().to_owned();
        let file = crate::support::quoted(&file);
        assert_eq!(
            sandbox.json(&format!("train --config {file} --run {name} {short}"))["games"],
            4
        );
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
        assert!(
            sandbox.json(&format!("train --rules full {rules} {short}"))["steps"].as_u64()
                > Some(0)
        );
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
    let rows = result["self_play"].as_array().unwrap();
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
    assert!(
        rows.iter()
            .all(|row| row["sims_per_second"].is_f64() && row["games_per_second"].is_f64())
    );
    assert!(
        ["perft_per_second", "train_samples_per_second"]
            .iter()
            .all(|key| result[key].as_f64() > Some(0.0))
    );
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
    assert!(
        page.contains("&lt;img src=x")
            && ["<img", "<script", "http", "NaN"]
                .iter()
                .all(|part| !page.contains(part))
    );
    assert!(
        page.matches("<svg").count() == 7
            && page.contains("First placements")
            && page.contains("captures_to_win = 2")
    );
    crate::export::python(
        &sandbox,
        "tests/python/check_tensorboard.py",
        &format!("'{run}'"),
    );
}

#[cfg(feature = "torch")]
#[test]
fn a_running_tensorboard_follows_a_run_through_its_resumes() {
    let sandbox = Sandbox::new();
    crate::export::python(
        &sandbox,
        "tests/python/check_live_tensorboard.py",
        &crate::support::quoted(crate::support::PROGRAM),
    );
    crate::export::python(&sandbox, "tests/python/check_tensorboard.py", "run");
}

#[test]
fn the_line_of_a_forced_win_ends_with_the_winning_turn() {
    let sandbox = Sandbox::new();
    let position = "--position 'nNnnN1/Nn1NNN/nNN2N/1N2NN/6 w m 1'";
    for player in ["builtin --sims 50000", "alphabeta --sims 1e7"] {
        let analysis = sandbox.json(&format!("analyze {player} {position}"));
        let line: Vec<&str> = analysis["pv"]
            .as_array()
            .unwrap()
            .iter()
            .map(|turn| turn.as_str().unwrap())
            .collect();
        let end = sandbox.json(&format!(
            "analyze {position} --turns '{}' --sims 0",
            line.join(" ")
        ));
        assert!(
            analysis["value"] == 1.0 && end["result"] == "1-0",
            "{analysis}"
        );
    }
}

#[test]
fn a_player_that_has_no_chances_shows_none() {
    let sandbox = Sandbox::new();
    for player in ["alphabeta", "uct", "random", "builtin"] {
        let outside = quoted(format!("ugi:{} ugi {player}", quoted(PROGRAM)));
        for analysis in
            [player, &outside].map(|player| sandbox.json(&format!("analyze {player} --sims 50")))
        {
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
            let said = sandbox
                .ends(0, &format!("{call} {player} --sims 50"), input)
                .0;
            assert_eq!(said.contains(sign), player == "builtin", "{said}");
        }
    }
    sandbox.ok("arena random random --games 2 --records games");
    assert!(sandbox.ok("review random games").contains("cannot judge"));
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
        assert!(
            fields["kind"] == kind && fields["rules"] == "connect-four",
            "{fields}"
        );
        sandbox.write("cut", &sandbox.bytes(&format!("network.{format}"))[..9000]);
        sandbox.refuses("inspect cut", &["damaged"]);
    }
}
