//! Learning from stored games.

use serde_json::Value;

use crate::support::{Sandbox, json_lines};

/// With a run `played`, whose games are in `games.jsonl` too.
fn with_games() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(
        "train --config tiny.toml --run played --iterations 2 --set self_play.games=200 --set replay.capacity=99999",
    );
    sandbox.ok("inspect played --records games.jsonl");
    sandbox
}

const SMALL: &str = "--set network.width=16 --set self_play.games=64 --set training.batch_size=64";

fn held_out(metrics: &Value) -> f64 {
    metrics["held_out_policy_loss"].as_f64().unwrap() + metrics["held_out_value_loss"].as_f64().unwrap()
}

#[test]
fn a_run_is_learned_once_and_the_model_says_so() {
    let sandbox = with_games();
    let call = format!("train --data played --run learned {SMALL}");
    let (summary, notes) = sandbox.ends(0, &call, "");
    assert!(summary.contains("held-out games") && notes.contains("stored games"), "{summary}{notes}");
    let log = json_lines(&sandbox.text("learned/metrics.jsonl"));
    assert!(held_out(&log[log.len() - 1]) < held_out(&log[0]) - 0.05, "{log:?}");
    let count: usize = notes.split_whitespace().find_map(|word| word.parse().ok()).unwrap();
    assert!((360..400).contains(&count) && log.len() == count.div_ceil(64), "{notes}");
    let stored = 64 * log.len();
    let model = sandbox.json("inspect learned/latest.safetensors");
    assert!(model["training"]["stored_games"] == stored && model["rules"]["columns"] == 4, "{model}");
    assert_eq!(sandbox.json(&call)["iteration"], log.len());
    assert_eq!(sandbox.json("inspect learned")["verified"], true);

    let played_on =
        sandbox.json(&format!("train --run learned --iterations {} --set search.simulations=8", log.len() + 1));
    assert!(
        played_on["games"] == stored + 64
            && played_on["stored_games"] == stored
            && played_on["held_out_value_loss"].is_null()
    );
    sandbox.ok("train --init learned --run child --iterations 1 --set self_play.games=8 --set search.simulations=8");
    assert_eq!(sandbox.json("inspect child/latest.safetensors")["parents"][0]["training"]["stored_games"], stored);
}

#[test]
fn shards_and_records_teach_the_same_and_a_pause_changes_nothing() {
    let sandbox = with_games();
    let shards = "played/replay/000001.shard played/replay/000002.shard";
    let whole = sandbox.json(&format!("train --data {shards} --run whole --iterations 8 {SMALL}"));
    sandbox.ok(&format!("train --data played --run paused --iterations 3 {SMALL}"));
    sandbox.ok("train --data played --run paused --iterations 8 --threads 1");
    assert_eq!(sandbox.bytes("paused/latest.safetensors"), sandbox.bytes("whole/latest.safetensors"));

    sandbox.write("saved.jsonl", format!("\u{feff}{}\r\n", sandbox.text("games.jsonl").replace('\n', "\r\n")));
    let of_records = sandbox.json(&format!("train --data saved.jsonl --run records --iterations 8 {SMALL}"));
    assert!((held_out(&of_records) - held_out(&whole)).abs() < 0.05, "{of_records} {whole}");
}

#[test]
fn games_without_searches_teach_their_turns() {
    let sandbox = Sandbox::new();
    sandbox.ok("arena alphabeta uct --rules connect-four --sims 30 --games 100 --records match.jsonl");
    let unfinished = r#"{"version":1,"rules":"connect-four","turns":"4 4","result":"*"}"#;
    sandbox.write("all.jsonl", format!("{}{unfinished}\n", sandbox.text("match.jsonl")));
    let notes = sandbox.ends(0, &format!("train --data all.jsonl --iterations 4 {SMALL}"), "").1;
    assert!(notes.contains("1 of the records"), "{notes}");
    let log = json_lines(&sandbox.text("runs/connect-four-data/metrics.jsonl"));
    assert!(log[3]["policy_loss"].as_f64() < log[0]["policy_loss"].as_f64(), "{log:?}");
}

#[test]
fn bad_data_is_refused_before_a_run_begins() {
    let sandbox = with_games();
    let games = sandbox.text("games.jsonl");
    sandbox.write("one.jsonl", games.lines().next().unwrap());
    sandbox.write("torn.jsonl", format!("{games}{{\"version\":1}}\n"));
    sandbox.write("empty.jsonl", "");
    for (flags, cause) in [
        ("missing", "missing"),
        ("one.jsonl", "too few"),
        ("empty.jsonl", "too few"),
        ("torn.jsonl", "torn.jsonl:"),
        ("played/latest.safetensors", "latest.safetensors"),
        ("played --rules full", "rules"),
        ("games.jsonl --rules connect-four", "rules"),
        ("played --set evaluation.gating=true", "gating"),
    ] {
        sandbox.refuses(&format!("train --run new --data {flags}"), &[cause]);
        assert!(!sandbox.path("new").exists());
    }
    sandbox.refuses("train --run played --data played/replay/000001.shard", &["another folder"]);
}
