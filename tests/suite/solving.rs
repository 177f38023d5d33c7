//! `solve`, `perfect` and `accuracy`.

use serde_json::{Value, json};

use crate::rules::vectors;
use crate::support::{
    Json, SMALL_RULES, Sandbox, assert_contains, column, example, fixture, json_lines, parse_json,
    quoted, repository,
};

#[test]
fn the_solved_vectors_agree_and_a_damaged_solution_is_noticed() {
    let sandbox = Sandbox::new();
    let cases = vectors("solved.jsonl");
    sandbox.write("small.toml", SMALL_RULES);
    sandbox.write(
        "positions",
        Vec::from_iter(cases.iter().map(|case| case["position"].string())).join("\n"),
    );
    let answers =
        json_lines(&sandbox.ok("analyze perfect --rules small.toml --positions positions --json"));
    let outcomes = |answer: &Value, field: &str| -> Value {
        let mut outcomes = json!({});
        for turn in answer["turns"].items() {
            // `solve` lists every turn by itself.
            let images = turn["equivalent"].as_array().into_iter().flatten();
            for name in images.chain([&turn["turn"]]) {
                outcomes[name.string()] = turn[field].clone();
            }
        }
        outcomes
    };
    assert_eq!(answers.len(), cases.len());
    for (answer, case) in answers.iter().zip(&cases) {
        assert_eq!(outcomes(answer, "proven"), case["outcomes"]);
    }

    let solve = format!(
        "solve --rules small.toml --position {} --json",
        cases[2]["position"]
    );
    let first = sandbox.ends(0, &solve, "");
    let solved = parse_json(&first.out);
    assert_eq!(solved["outcome"], 1);
    assert_eq!(outcomes(&solved, "outcome"), cases[2]["outcomes"]);
    assert_eq!(first.err, "");
    assert_eq!(solved["pv"].items().len(), solved["proven_turns"]);
    for entry in sandbox.path("cache/solved").read_dir().unwrap() {
        let file = entry.unwrap().path();
        let mut bytes = std::fs::read(&file).unwrap();
        bytes[100] ^= 1;
        std::fs::write(file, bytes).unwrap();
    }
    let again = sandbox.ends(0, &solve, "");
    assert_contains(&again.err, "damaged");
    assert_eq!(
        outcomes(&parse_json(&again.out), "outcome"),
        cases[2]["outcomes"]
    );
}

#[test]
fn accuracy_counts_the_mistakes_in_a_sample() {
    let sandbox = Sandbox::new();
    sandbox.ok("solve --rules tiny.toml --sample 200 --out solved.jsonl");
    let sample = json_lines(&sandbox.text("solved.jsonl"));
    assert_eq!(sample.len(), 200);
    for line in &sample {
        let outcomes: Vec<&Value> = line["outcomes"].as_object().unwrap().values().collect();
        let allows_mistake = outcomes.iter().any(|outcome| *outcome != outcomes[0]);
        assert!(allows_mistake, "{line}");
    }
    let accuracy = sandbox.json("accuracy perfect --positions solved.jsonl");
    assert_eq!(accuracy["mistakes"], 0);
    let stored = fixture("v4/solved.jsonl");
    let accuracy = sandbox.json(&format!("accuracy random --positions {stored}"));
    assert_eq!(accuracy["positions"], 3);
    let random = sandbox.json("accuracy random --rules tiny.toml --sample 200");
    assert_eq!(
        random,
        sandbox.json("accuracy random --positions solved.jsonl --threads 1")
    );
    let mistakes = random["mistakes"].number();
    assert!((60.0..180.0).contains(&mistakes), "{random}");
    assert_eq!(random["mistake_rate"], mistakes / 200.0, "{random}");
    assert_eq!(column(&random["phases"], "name"), ["placement", "movement"]);
    let balance = sandbox.json("balance tiny.toml --player perfect --games 8");
    assert_eq!(balance["variants"][0]["solved"], 0);
    assert_eq!(balance["variants"][0]["draw_share"], json!(1.0));
    let result = sandbox
        .json("arena perfect alphabeta --rules tiny.toml --sims 50 --opening-turns 0 --games 20");
    assert_eq!(result["losses"], 0);

    sandbox.write(
        "four.jsonl",
        r#"{"set": "won", "turns": "121212", "outcomes": [1.0, 0.0, -1, -1, -1, -1, -1]}"#,
    );
    let call = "accuracy builtin --rules connect-four --positions four.jsonl --sims 9";
    assert_eq!(sandbox.json(call)["phases"][0]["name"], "won");
    sandbox.write(
        "short.jsonl",
        r#"{"position": "4/4/4 w p 0", "outcomes": {"a1": 0}}"#,
    );
    sandbox.refuses(
        "accuracy random --rules tiny.toml --positions short.jsonl",
        &["short.jsonl:1", "lacks the legal turn b1"],
    );
    sandbox.refuses(
        &format!(
            "accuracy builtin:base --positions {}",
            quoted(repository("tests/vectors/solved.jsonl"))
        ),
        &["rules.columns"],
    );
    sandbox.refuses(
        "solve --rules tiny.toml --sample 5 --out four.jsonl",
        &["is no list of solved positions"],
    );
}

#[test]
fn a_large_game_is_refused_with_one_that_fits_and_its_endings_are_solved() {
    let sandbox = Sandbox::new();
    sandbox.refuses(
        "solve --memory 100",
        &["too large", "100 MB", "columns = 4, pieces = 4, rows = 3"],
    );
    sandbox.refuses("arena perfect@hash=100 random", &["too large"]);
    let ending =
        sandbox.json("solve --rules connect-four --turns 23163416124767223154467471272416755633");
    assert_eq!(ending["outcome"], 0);
    assert_eq!(
        ending["turns"][1],
        json!({ "turn": "5", "outcome": -1, "proven_turns": 2 })
    );
}

#[test]
fn a_game_of_ones_own_is_solved() {
    let sandbox = Sandbox::of(example("hex"));
    sandbox.write("small.toml", "[rules]\nsize = 3\n");
    let solved = sandbox.json("solve --rules small.toml");
    let wins = solved["turns"]
        .items()
        .iter()
        .filter(|turn| turn["outcome"] == 1);
    assert_eq!(solved["proven_turns"], 5);
    assert_eq!(wins.count(), 5);
}
