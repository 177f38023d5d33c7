//! Mirror images as one candidate, and the command `openings`.

use std::collections::BTreeSet;

use nutcracker::game::{Game, History, Nutcrackers};
use nutcracker::players::{Bot, Limit};
use nutcracker_engine::game::{Mirrors, symmetric_key};
use nutcracker_testing::builtin;
use serde_json::{Value, json};

use crate::support::{Json, Sandbox, assert_contains, column, json_lines};

/// Each candidate with its images, sorted.
fn classes(analysis: &Value) -> BTreeSet<BTreeSet<String>> {
    let class = |candidate: &Value| {
        let turns = candidate["equivalent"].items().iter();
        let turns = turns.chain([&candidate["turn"]]);
        turns.map(|turn| turn.as_str().unwrap().into()).collect()
    };
    analysis["turns"].items().iter().map(class).collect()
}

#[test]
fn every_player_and_every_kind_of_analysis_shows_each_first_turn_once() {
    let sandbox = Sandbox::new();
    let plain = sandbox.json("analyze builtin --sims 3000");
    let expected = classes(&plain);
    assert_eq!(expected.len(), 9);
    assert_eq!(expected.iter().flatten().count(), 30);
    assert!(expected.contains(&["b2", "e2", "b4", "e4"].map(String::from).into()));
    let priors = column(&plain["turns"], "prior");
    let total: f64 = priors.iter().map(|prior| prior.as_f64().unwrap()).sum();
    assert!((total - 1.0).abs() < 1e-4, "{total}");
    // However sharp the policy is, each of them has a value.
    assert!(column(&plain["turns"], "value").iter().all(Value::is_f64));

    for arguments in ["uct", "builtin --lines 3", "builtin@level=5 --lines 3"] {
        let analysis = sandbox.json(&format!("analyze {arguments} --sims 900"));
        assert_eq!(analysis["turns"].items().len(), 9, "{arguments}");
        assert_eq!(classes(&analysis), expected, "{arguments}");
    }
    let only = sandbox.json("analyze builtin --only 'e4 b2 c3' --sims 100");
    let mut turns = column(&only["turns"], "turn");
    turns.sort_by_key(Value::to_string);
    assert_eq!(turns, ["c3", "e4"]);
    assert!(column(&only["turns"], "prior").iter().all(Value::is_f64));
    let table = sandbox.ok("analyze builtin --sims 100");
    assert_contains(&table, "(also e2 b4 e4)");
    let policy = sandbox.json("analyze builtin --sims 0");
    assert_eq!(policy["turns"].items().len(), 30);
    let lopsided = sandbox.json("analyze builtin --turns b2 --sims 100");
    assert_eq!(
        column(&lopsided["turns"], "equivalent"),
        vec![json!([]); 29]
    );
}

#[test]
fn a_level_varies_among_the_images_of_its_turn() {
    let sandbox = Sandbox::new();
    // Either end of the three wins at once.
    let call = "analyze builtin@level=5 --rules connect-four --turns '4 4 3 3 5 5' --sims 9";
    for lines in ["", "--lines 2"] {
        let best =
            |seed| sandbox.json(&format!("{call} {lines} --seed {seed}"))["best"].to_string();
        let turns = BTreeSet::from_iter((0..10).map(best));
        assert_eq!(Vec::from_iter(turns), ["\"2\"", "\"6\""]);
    }
}

#[test]
fn a_level_plays_the_same_image_with_several_lines() {
    let sandbox = Sandbox::new();
    for seed in 0..12 {
        let call = format!("analyze builtin@level=1 --seed {seed}");
        let with_lines = sandbox.json(&format!("{call} --lines 2"));
        assert_eq!(with_lines["best"], sandbox.json(&call)["best"], "{seed}");
    }
}

#[test]
fn turns_are_no_images_if_only_one_of_them_repeats_a_position() {
    let game = Nutcrackers::preset("base").unwrap();
    let symmetric = "n4n/2nn2/6/2NN2/N4N w m 0";
    let fresh = History::parse(&game, Some(symmetric), "").unwrap();
    let returned = History::parse(&game, Some(symmetric), "a1a2 a5a4 a2a1 a4a5").unwrap();
    let step = fresh.parse_turn("a1a2").unwrap();
    let image = fresh.parse_turn("f1f2").unwrap();
    assert_eq!(Mirrors::of(&fresh).images(&game, step), [image]);
    assert!(Mirrors::of(&returned).is_empty());
}

#[test]
fn a_kept_tree_has_one_candidate_for_images_too() {
    let game = Nutcrackers::preset("base").unwrap();
    let mut bot = Bot::new(&game, &builtin(&game)).unwrap();
    let mut history = History::parse(&game, None, "b2 c3").unwrap();
    // The search meets the symmetric position below a root that is not.
    bot.analyze(&history, Limit::simulations(50_000)).unwrap();
    history.play_text("b4").unwrap();
    let analysis = bot.analyze(&history, Limit::simulations(10)).unwrap();
    assert_eq!(analysis.candidates.len(), 11 + 5);
}

#[test]
fn self_play_divides_a_target_evenly_among_images_and_plays_any_of_them() {
    let sandbox = Sandbox::new();
    sandbox.ok(
        "selfplay builtin --games 30 --sims 20 --records games.jsonl \
                --set self_play.opening_turns=0",
    );
    let game = Nutcrackers::preset("base").unwrap();
    let start = History::new(&game);
    let mut first_turns = BTreeSet::new();
    for record in json_lines(&sandbox.text("games.jsonl")) {
        let turns = record["turns"].as_str().unwrap();
        first_turns.insert(turns.split(' ').next().unwrap().to_owned());
        let policy = &record["searches"][0]["policy"];
        for (name, probability) in policy.as_object().unwrap() {
            for image in Mirrors::of(&start).images(&game, start.parse_turn(name).unwrap()) {
                assert_eq!(&policy[game.format_turn(image)], probability);
            }
        }
    }
    let turns = first_turns
        .iter()
        .map(|name| start.parse_turn(name).unwrap());
    assert!(Mirrors::of(&start).distinct(&game, turns.collect()).len() < first_turns.len());
}

#[test]
fn openings_are_sharp_and_distinct_and_a_match_takes_them() {
    let sandbox = Sandbox::new();
    let call = "openings builtin --count 40 --sims 30 --out sharp.txt";
    assert_eq!(sandbox.json(&format!("{call} --threads 1"))["openings"], 40);
    let written = sandbox.text("sharp.txt");
    sandbox.ok(&format!("{call} --threads 2"));
    assert_eq!(sandbox.text("sharp.txt"), written);

    let game = Nutcrackers::preset("base").unwrap();
    let mut keys = BTreeSet::new();
    for analysis in json_lines(&sandbox.ok("analyze --positions sharp.txt --sims 30 --json")) {
        let [win, loss] = ["win", "loss"].map(|result| analysis[result].as_f64().unwrap());
        assert!((0.399..0.621).contains(&win.max(loss)), "{analysis}");
        let position = game.parse_position(analysis["position"].as_str().unwrap());
        keys.insert(symmetric_key(&game, &position.unwrap()));
    }
    assert_eq!(keys.len(), 40);
    let result = sandbox.json("arena builtin random --openings sharp.txt --sims 5 --games 80");
    assert_eq!(result["games"], 80);

    sandbox.write("mine.txt", "c3 d3\n");
    sandbox.refuses("openings builtin --out mine.txt", &["no list of openings"]);
    sandbox.refuses("openings random --out sharp.txt", &["use a model"]);
    assert_eq!(sandbox.text("sharp.txt"), written);
}

#[test]
fn openings_get_longer_once_the_short_ones_are_used_up() {
    let sandbox = Sandbox::new();
    sandbox.ok("openings builtin --count 20 --opening-turns 1 --sims 0 --out sharp.txt");
    let written = sandbox.text("sharp.txt");
    let lines = Vec::from_iter(written.lines().filter(|line| !line.starts_with('#')));
    assert_eq!(lines.len(), 20);
    assert!(lines[19].contains(' '));
}
