//! Proven results, chosen turns, several lines, adjudication and gauntlets.

use serde_json::{Value, json};

use crate::support::{Sandbox, json_lines};

/// White wins by c2c1 and any capture. Black threatens the same by c4c5.
const END_GAME: &str = "nn4/2n3/6/2N3/NN4 w m 0";

#[test]
fn a_proven_result_is_said_with_its_turns() {
    let sandbox = Sandbox::new();
    let proof = |fields: &Value| json!([fields["proven"], fields["proven_turns"]]);
    for player in ["builtin", "alphabeta"] {
        let call = format!("analyze {player} --position '{END_GAME}' --sims 500");
        assert_eq!(proof(&sandbox.json(&call)), json!([1, 1]));
        assert!(sandbox.ok(&call).contains("proven: a win in 1 turn)"));
        assert_eq!(proof(&sandbox.json(&format!("{call} --only 'a1a2 b1b2'"))), json!([-1, 2]));
    }
    assert_eq!(proof(&sandbox.json("analyze --sims 50")), json!([null, null]));
    let (said, _) =
        sandbox.ends(0, "ugi", &format!("position fen {END_GAME}\ngo nodes 99\ngo searchmoves a1a2 nodes 99\n"));
    assert!(
        said.contains("score mate 1 ") && said.contains("score mate -1 ") && said.ends_with("bestmove a1a2\n"),
        "{said}"
    );
    sandbox.write("game.jsonl", json!({ "rules": "base", "position": END_GAME, "turns": "a1a2 c4c5xa2" }).to_string());
    assert!(
        sandbox
            .ok("review builtin game.jsonl --sims 99")
            .contains("From a win in 1 turn (proven) to a loss in 2 turns (proven)")
    );
}

#[test]
fn several_lines_are_searched_alike_within_the_limit() {
    let sandbox = Sandbox::new();
    let analysis = sandbox.json("analyze --turns 'c3 d3' --lines 3 --sims 3000");
    let turns = analysis["turns"].as_array().unwrap();
    assert!(turns.len() == 28 && analysis["simulations"].as_u64() <= Some(3000) && analysis["pv"] == turns[0]["pv"]);
    for turn in &turns[..3] {
        assert!(
            turn["visits"].as_u64() >= Some(500) && turn["pv"][0] == turn["turn"] && turn["prior"].is_number(),
            "{turn}"
        );
    }
    assert!(turns[3]["pv"].is_null() && turns[..3].is_sorted_by_key(|turn| -turn["value"].as_f64().unwrap()));
    assert_eq!(sandbox.json("analyze --only 'A1, c3, a1' --sims 99")["turns"].as_array().unwrap().len(), 2);
    sandbox.refuses("analyze --turns c3 --only c3", &["--only", "taken"]);
    let mut engine = sandbox.start("ugi");
    engine.send("setoption name MultiPV value 2\ngo infinite");
    engine.read_through("info");
    engine.send("stop");
    let lines = engine.read_through("bestmove");
    assert!(
        lines[lines.len() - 3].contains(" multipv 1 ") && lines[lines.len() - 2].contains(" multipv 2 "),
        "{lines:?}"
    );
}

#[test]
fn adjudication_is_asked_for_marked_and_resumed() {
    let sandbox = Sandbox::new();
    let call = "arena builtin@sims=40 builtin@sims=20 --games 20";
    let whole = sandbox.json(call);
    let short = sandbox.json(&format!("{call} --adjudicate --records games.jsonl"));
    assert!(whole["adjudicated"] == 0 && short["turns"].as_u64() < whole["turns"].as_u64());
    let marked =
        json_lines(&sandbox.text("games.jsonl")).into_iter().filter(|record| record["reason"] == "adjudicated").count();
    assert!(marked >= 10 && short["adjudicated"] == marked, "{short}");
    let resumed = sandbox.json(&format!("{call} --adjudicate --records games.jsonl --resume"));
    assert!(
        ["adjudicated", "pairs", "forfeits", "turns"].iter().all(|field| resumed[field] == short[field]),
        "{resumed}"
    );
    sandbox.refuses(&format!("{call} --records games.jsonl --resume"), &["with --adjudicate"]);
}

#[test]
fn in_a_gauntlet_only_the_first_meets_the_others() {
    let sandbox = Sandbox::new();
    let call = "ladder uct random alphabeta --rules tiny.toml --sims 9 --games 4";
    let new_games = |flags: &str| sandbox.json(&format!("{call} {flags}"))["new_games"].clone();
    assert_eq!(["--gauntlet", "", "--adjudicate"].map(new_games), [8, 4, 12]);
}
