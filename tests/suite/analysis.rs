//! Proven results, chosen turns, several lines, adjudication and gauntlets.

use serde_json::{Value, json};

use crate::support::{Json, SMALL_RULES, Sandbox, assert_contains, column, json_lines};

/// White wins by c2c1 and any capture. Black threatens the same by c4c5.
const END_GAME: &str = "nn4/2n3/6/2N3/NN4 w m 0";

#[test]
fn a_proven_result_is_said_with_its_turns() {
    let sandbox = Sandbox::new();
    let proof = |fields: &Value| json!([fields["proven"], fields["proven_turns"]]);
    for player in ["builtin", "alphabeta"] {
        let call = format!("analyze {player} --position '{END_GAME}' --sims 500");
        assert_eq!(proof(&sandbox.json(&call)), json!([1, 1]));
        assert_contains(&sandbox.ok(&call), "proven: a win in 1 turn)");
        assert_eq!(
            proof(&sandbox.json(&format!("{call} --only 'a1a2 b1b2'"))),
            json!([-1, 2])
        );
    }
    assert_eq!(
        proof(&sandbox.json("analyze --sims 50")),
        json!([null, null])
    );
    let said = sandbox.answer(
        "ugi",
        &format!("position fen {END_GAME}\ngo nodes 99\ngo searchmoves a1a2 nodes 99\n"),
    );
    assert_contains(&said, "score mate 1 ");
    assert_contains(&said, "score mate -1 ");
    assert!(said.ends_with("bestmove a1a2\n"), "{said}");
    sandbox.write(
        "game.jsonl",
        json!({ "rules": "base", "position": END_GAME, "turns": "a1a2 c4c5xa2" }).to_string(),
    );
    assert_contains(
        &sandbox.ok("review builtin game.jsonl --sims 99"),
        "From a win in 1 turn (proven) to a loss in 2 turns (proven)",
    );
}

#[test]
fn several_lines_are_searched_alike_within_the_limit() {
    let sandbox = Sandbox::new();
    let analysis = sandbox.json("analyze --turns 'c3 d3' --lines 3 --sims 3000");
    let turns = analysis["turns"].items();
    assert_eq!(turns.len(), 16);
    assert!(analysis["simulations"].integer() <= 3000);
    assert_eq!(analysis["pv"], turns[0]["pv"]);
    for turn in &turns[..3] {
        assert!(turn["visits"].integer() >= 500, "{turn}");
        assert_eq!(turn["pv"][0], turn["turn"], "{turn}");
        assert!(turn["prior"].is_number(), "{turn}");
    }
    assert!(turns[3]["pv"].is_null());
    assert!(turns[..3].is_sorted_by_key(|turn| -turn["value"].number()));
    let only = sandbox.json("analyze --only 'A1, c3, a1' --sims 99");
    assert_eq!(only["turns"].items().len(), 2);
    sandbox.refuses("analyze --turns c3 --only c3", &["--only", "taken"]);
    let mut engine = sandbox.start("ugi");
    engine.send("setoption name MultiPV value 2\ngo infinite");
    engine.read_through("info");
    engine.send("stop");
    let lines = engine.read_through("bestmove");
    assert!(lines[lines.len() - 3].contains(" multipv 1 "), "{lines:?}");
    assert!(lines[lines.len() - 2].contains(" multipv 2 "), "{lines:?}");
}

#[test]
fn adjudication_is_asked_for_marked_and_resumed() {
    let sandbox = Sandbox::new();
    let call = "arena builtin@sims=40 builtin@sims=20 --games 20";
    let whole = sandbox.json(call);
    let short = sandbox.json(&format!("{call} --adjudicate --records games.jsonl"));
    assert_eq!(whole["adjudicated"], 0);
    assert!(short["turns"].as_u64() < whole["turns"].as_u64());
    let marked = json_lines(&sandbox.text("games.jsonl"))
        .into_iter()
        .filter(|record| record["reason"] == "adjudicated")
        .count();
    assert!(marked >= 10, "{short}");
    assert_eq!(short["adjudicated"], marked, "{short}");
    let resumed = sandbox.json(&format!(
        "{call} --adjudicate --records games.jsonl --resume"
    ));
    for field in ["adjudicated", "pairs", "forfeits", "turns"] {
        assert_eq!(resumed[field], short[field], "{field}");
    }
    sandbox.refuses(
        &format!("{call} --records games.jsonl --resume"),
        &["with --adjudicate"],
    );
}

#[test]
fn in_a_gauntlet_only_the_first_meets_the_others() {
    let sandbox = Sandbox::new();
    let call = "ladder uct random alphabeta --rules tiny.toml --sims 9 --games 4";
    let new_games = |flags: &str| sandbox.json(&format!("{call} {flags}"))["new_games"].clone();
    assert_eq!(
        ["--gauntlet", "", "--adjudicate"].map(new_games),
        [8, 4, 12]
    );
}

#[test]
fn a_proof_heeds_the_game_so_far_and_its_line_follows_it() {
    let sandbox = Sandbox::new();
    sandbox.write("small.toml", SMALL_RULES);
    let game = "--rules small.toml --turns 'c2 d3 a3 b3 b2 d1 c1 c3 b2a2 d1d2 a2b2 d2d1 b2a2 d1d2'";
    for call in ["solve", "analyze perfect"] {
        assert_eq!(
            sandbox.json(&format!("{call} {game}"))["pv"][0],
            "c1b1",
            "{call}"
        );
    }

    sandbox.write(
        "short.toml",
        format!("{SMALL_RULES}quiet_limit = 12\nstep_back = 'no_capture'\n"),
    );
    let call = "analyze alphabeta --rules short.toml --position 'N3/1Nn1/Nnnn b m 4 a2b2,d2d1' \
        --sims 5000 --lines 2";
    let turns = sandbox.json(call)["turns"].clone();
    let candidate = turns.items().iter().find(|turn| turn["turn"] == "c2d2");
    assert_ne!(candidate.unwrap()["proven"], 1);

    let found = sandbox
        .json("analyze --position '1nnNN1/NNN2N/1N3N/3NNN/2Nn1n w m 1' --only a4a5 --sims 3000");
    assert_eq!(found["proven_turns"], 3);
    assert_eq!(found["pv"], json!(["a4a5", "d1e1", "c1d1"]));
}

#[test]
fn adjudication_leaves_the_result_of_players_that_may_not_convert() {
    let sandbox = Sandbox::new();
    for players in [
        "builtin@level=2 builtin@level=1",
        "perfect alphabeta@sims=20 --rules tiny.toml",
        "builtin@sims=40 alphabeta@sims=50",
        "builtin@sims=4 builtin@sims=0",
    ] {
        let [whole, short] = ["", "--adjudicate"]
            .map(|flag| sandbox.json(&format!("arena {players} --games 200 {flag}")));
        assert_eq!(whole["pairs"], short["pairs"], "{players}");
    }
    let notes = sandbox.notes("arena builtin@level=2 uct --sims 9 --games 2 --adjudicate");
    assert_contains(&notes, "to their end");
}

#[test]
fn the_same_games_give_the_same_interval_in_a_ladder_and_in_a_match() {
    let sandbox = Sandbox::new();
    let players = "builtin@sims=50 random --games 20";
    let by_match = sandbox.json(&format!("arena {players}"));
    let by_ladder =
        &sandbox.json(&format!("ladder {players} --gauntlet --anchor random"))["players"][0];
    assert_eq!(by_match["wins"], 20, "{by_match}");
    let gap = by_match["elo_low"].number() - by_ladder["elo_low"].number();
    assert!(gap.abs() < 0.01);
}

#[test]
fn a_review_judges_only_the_turns_that_the_players_chose() {
    let sandbox = Sandbox::new();
    sandbox.ok("arena builtin@sims=20 random --games 10 --opening-turns 30 --records match.jsonl");
    sandbox.ok("selfplay builtin --games 30 --sims 4 --records own.jsonl");
    for file in ["match.jsonl", "own.jsonl"] {
        let review = sandbox.json(&format!("review builtin {file} --sims 20"));
        let records = json_lines(&sandbox.text(file));
        for (record, game) in records.iter().zip(review["games"].items()) {
            for mistake in game["mistakes"].items() {
                let number = mistake["number"].integer() as usize;
                if file == "own.jsonl" {
                    assert!(record["searches"][number - 1].is_object());
                } else {
                    assert!(number > 30);
                }
            }
        }
    }
    let review = |judge: &str| sandbox.json(&format!("review {judge} own.jsonl"));
    let by_level = review("builtin@level=1");
    assert_eq!(by_level, review("builtin@sims=0"));
    assert_contains(&by_level.to_string(), "better");
}

#[test]
fn a_typed_game_is_reviewed_and_loaded_as_its_record_is() {
    let sandbox = Sandbox::new();
    sandbox.ok("arena random random --games 2 --opening-turns 0 --records games.jsonl");
    let records = json_lines(&sandbox.text("games.jsonl"));
    let [first, second] = [0, 1].map(|game| records[game]["turns"].string());
    let mistakes = |file: &str| {
        let review = sandbox.json(&format!("review builtin {file} --sims 10"));
        column(&review["games"], "mistakes")
    };
    let expected = mistakes("games.jsonl");
    let numbered = |turns: &str| -> String {
        let turns: Vec<&str> = turns.split(' ').collect();
        turns
            .chunks(2)
            .zip(1..)
            .map(|(pair, number)| format!("{number}. {}\r\n", pair.join(" ")))
            .collect()
    };
    for (typed, games) in [
        (
            format!(
                "\u{feff}# two games\n{first}\n\n{}\n",
                second.to_uppercase()
            ),
            2,
        ),
        (numbered(first) + &numbered(second), 2),
        (format!("1) {first}\n2) {second}\n"), 2),
        (first.replace(' ', "\n"), 1),
    ] {
        sandbox.write("typed.txt", &typed);
        assert_eq!(mistakes("typed.txt"), expected[..games], "{typed}");
    }
    assert!(
        sandbox
            .ok("play --load typed.txt")
            .contains(records[0]["result"].string())
    );
    sandbox.write("typed.txt", "c3 d3\nc3 c3\n");
    sandbox.refuses(
        "review builtin typed.txt",
        &["typed.txt:2", "turn 2", "taken"],
    );
}
