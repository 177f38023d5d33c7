//! What earlier versions wrote must open, and mean the same. The fixtures are never written again.

use std::collections::BTreeMap;

use nutcracker::game::{ConnectFour, Game, History, TurnFeatures};
use nutcracker_selfplay::replay::Shard;
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use crate::rules::{game_of, vectors};
use crate::support::{
    Json, Printed, Sandbox, assert_contains, assert_lacks, json_lines, parse_json, repository,
};

fn sandbox_with_fixtures() -> Sandbox {
    let sandbox = Sandbox::new();
    for version in ["v1", "v2", "v3", "v4", "v5", "v6"] {
        sandbox.copy(repository(&format!("tests/fixtures/{version}")), version);
    }
    sandbox
}

#[test]
fn models_give_their_known_outputs() {
    let sandbox = sandbox_with_fixtures();
    for version in ["v1", "v3", "v4", "v5", "v6"] {
        for known in json_lines(&sandbox.text(&format!("{version}/outputs.jsonl"))) {
            let (model, turns) = (known["model"].string(), &known["turns"]);
            let result = sandbox.json(&format!(
                "analyze {version}/{model} --sims 0 --turns {turns}"
            ));
            let figures = [
                &result["win"],
                &result["draw"],
                &result["turns"][0]["prior"],
            ];
            let mut gap = 0.0;
            for (now, then) in figures.iter().zip(known["figures"].items()) {
                gap += (now.number() - then.number()).abs();
            }
            assert_eq!(result["best"], known["best"], "{known}");
            assert!(gap < 1e-5, "{known}");
        }
    }
}

#[test]
fn a_version_1_run_opens_whole() {
    let sandbox = sandbox_with_fixtures();
    let inspected = sandbox.json("inspect v1/run --records games.jsonl");
    assert_eq!(inspected["verified"], true);
    // The records are the same, but are written in the current version.
    let mut expected = json_lines(&sandbox.text("v1/records.jsonl"));
    for record in &mut expected {
        record["version"] = 2.into();
    }
    assert_eq!(json_lines(&sandbox.text("games.jsonl")), expected);
    let review = sandbox.json("review v1/run v1/records.jsonl --sims 2");
    assert_eq!(review["games"].items().len(), 16);
    if cfg!(feature = "torch") {
        let notes = sandbox.notes("train --run v1/run --iterations 3");
        assert_contains(&notes, "after iteration 2");
        assert_lacks(&notes, "warning");
        assert_lacks(&notes, "changes");
        assert_eq!(sandbox.json("inspect v1/run")["training"]["games"], 24);
    }
}

#[test]
fn ladder_results_of_another_engine_stay_in_their_file_and_are_not_used() {
    let sandbox = sandbox_with_fixtures();
    for file in ["v1/ladder.jsonl", "v2/ladder.jsonl"] {
        let old = sandbox.text(file);
        let new_games = || {
            sandbox.json(&format!(
                "ladder random uct@sims=5 --games 4 --results {file}"
            ))["new_games"]
                .clone()
        };
        assert_eq!([new_games(), new_games()], [4, 0]);
        assert!(sandbox.text(file).starts_with(&old));
        assert_eq!(sandbox.json(&format!("inspect {file}"))["meetings"], 2);
    }
}

#[test]
fn version_2_states_and_records_open_whole() {
    let sandbox = sandbox_with_fixtures();
    assert_eq!(sandbox.json("inspect v2/records.jsonl")["turns"], 84);
    let call = "arena uct@sims=5 random --rules connect-four --records v2/records.jsonl --resume";
    sandbox.refuses(
        call,
        &["of this match: another version of the engine played it."],
    );
    let inspected = sandbox.json("inspect v2/run");
    assert_eq!(inspected["resume"]["keeps_optimiser"], true);
    if cfg!(feature = "torch") {
        let Printed { out, err } = sandbox.ends(0, "train --run v2/run --iterations 3", "");
        assert_contains(&out, "3 iterations, 24 games");
        assert_lacks(&err, "warning");
    }
}

#[test]
fn a_version_3_state_opens_with_the_games_that_its_run_has_learned() {
    let sandbox = sandbox_with_fixtures();
    let inspected = sandbox.json("inspect v6/run");
    assert_eq!(inspected["resume"]["keeps_optimiser"], true);
    assert_eq!(sandbox.json("inspect v6/run/learned.jsonl")["games"], 12);
    if cfg!(feature = "torch") {
        let summary = sandbox.json("train --run v6/run --data v1/records.jsonl");
        assert_eq!(summary["stored_games"], 16);
    }
}

#[test]
fn a_version_2_shard_opens_with_its_siblings() {
    let shard = Shard::read(&repository("tests/fixtures/v6/siblings.shard")).unwrap();
    shard.verify(&nutcracker_games::all()).unwrap();
    let searches = shard.games.iter().flat_map(|game| &game.searches);
    let siblings = Vec::from_iter(searches.flat_map(|search| &search.siblings));
    let sum: f32 = siblings.iter().map(|sibling| sibling.value().score).sum();
    assert_eq!((shard.games.len(), siblings.len()), (4, 118));
    assert!((sum + 4.3386).abs() < 1e-3, "{sum}");
}

#[test]
fn a_version_1_state_is_checked_by_its_counters() {
    let sandbox = sandbox_with_fixtures();
    let resume = || {
        let output = sandbox.ends(2, "inspect v1/run --json", "").out;
        parse_json(&output)["resume"].clone()
    };
    sandbox.copy(
        "v1/run/checkpoints/000001.safetensors",
        "v1/run/checkpoints/000002.safetensors",
    );
    assert_eq!(resume()["iteration"], 2);
    assert_eq!(resume()["model"], "v1/run/latest.safetensors");
    sandbox.copy("v1/run/replay/000001.shard", "v1/run/replay/000002.shard");
    assert_eq!(
        resume()["set_aside"],
        json!([
            "v1/run/checkpoints/000002.safetensors",
            "v1/run/replay/000002.shard"
        ])
    );
}

#[test]
fn a_newer_file_asks_for_an_upgrade_and_is_left_alone() {
    let sandbox = sandbox_with_fixtures();
    sandbox.write("newer.jsonl", "{\"version\":99}");
    sandbox.refuses("review random newer.jsonl", &["upgrade"]);
    for file in ["v1/run/replay/000002.shard", "v1/run/state/000002.state"] {
        let mut bytes = sandbox.bytes(file);
        let checksum = xxhash_rust::xxh3::xxh3_64_with_seed(&bytes[20..], 99);
        bytes[8] = 99;
        bytes[12..20].copy_from_slice(&checksum.to_le_bytes());
        sandbox.write(file, &bytes);
        sandbox.refuses(&format!("inspect {file}"), &[file, "upgrade"]);
        if cfg!(feature = "torch") {
            sandbox.refuses("train --run v1/run --iterations 3", &[file, "upgrade"]);
        }
        assert_eq!(sandbox.bytes(file), bytes);
    }
}

/// Hashes each group's indices. Sums, as the order of features and of turns is free to change.
struct Digests {
    sums: Vec<u64>,
    place: u64,
}

impl TurnFeatures for Digests {
    fn row(&mut self, group: usize, index: usize) {
        let mut hasher = Xxh3::with_seed(self.place);
        hasher.update(&(index as u64).to_le_bytes());
        self.sums[group] = self.sums[group].wrapping_add(hasher.digest());
    }

    fn scalar(&mut self, group: usize, index: usize) {
        self.row(group, index);
    }

    fn end_turn(&mut self) {}
}

fn add_digests<G: Game>(name: &str, game: &G, turns: &str, all: &mut BTreeMap<String, u64>) {
    let mut history = History::new(game);
    let groups = game.feature_groups();
    let mut digests = Digests {
        sums: vec![0; groups.len()],
        place: 0,
    };
    for (number, played) in (1..).zip(turns.split(' ')) {
        digests.place = number << 32;
        game.state_features(history.position(), |group, index| digests.row(group, index));
        for turn in history.legal_turns() {
            digests.place = number << 32 | u64::from(game.encode_turn(turn));
            game.turn_features(history.position(), &[turn], &mut digests);
        }
        history.play_text(played).unwrap();
    }
    for (group, sum) in groups.iter().zip(digests.sums) {
        *all.entry(format!("{name}.{}.{}", group.name, group.version))
            .or_default() ^= sum;
    }
}

#[test]
fn every_feature_group_keeps_its_indices() {
    let mut digests = BTreeMap::new();
    for case in vectors("games.jsonl") {
        add_digests(
            "nutcrackers",
            &game_of(&case["rules"]),
            case["turns"].string(),
            &mut digests,
        );
    }
    add_digests(
        "connect-four",
        &ConnectFour,
        "4 4 4 4 4 3 3 3 3 1 3 1 7 1 1 5 7 7 6",
        &mut digests,
    );
    assert!(digests.values().all(|&digest| digest != 0));
    let known: Value =
        serde_json::from_slice(&std::fs::read(repository("tests/fixtures/features.json")).unwrap())
            .unwrap();
    assert!(
        json!(digests) == known,
        "a released group must not change; a new one is added to the fixture: {}",
        json!(digests)
    );
}
