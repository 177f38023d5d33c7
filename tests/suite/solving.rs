//! `solve`, `perfect` and `accuracy`.

use serde_json::{Value, json};

use crate::rules::vectors;
use crate::support::{Sandbox, example, json_lines, quoted, repository};

#[test]
fn the_solved_vectors_agree_and_a_damaged_solution_is_noticed() {
    let sandbox = Sandbox::new();
    let cases = vectors("solved.jsonl");
    sandbox.write(
        "small.toml",
        "[rules]\ncolumns = 4\nrows = 3\npieces = 4\ncaptures_to_win = 2\n",
    );
    sandbox.write(
        "positions",
        Vec::from_iter(cases.iter().map(|case| case["position"].as_str().unwrap())).join("\n"),
    );
    let answers =
        json_lines(&sandbox.ok("analyze perfect --rules small.toml --positions positions --json"));
    let outcomes = |answer: &Value, field: &str| -> Value {
        answer["turns"]
            .as_array()
            .unwrap()
            .iter()
            .map(|turn| (turn["turn"].as_str().unwrap(), turn[field].clone()))
            .collect()
    };
    assert!(
        answers
            .iter()
            .map(|answer| outcomes(answer, "proven"))
            .eq(cases.iter().map(|case| case["outcomes"].clone()))
    );

    let solve = format!(
        "solve --rules small.toml --position {} --json",
        cases[2]["position"]
    );
    let (first, warnings) = sandbox.ends(0, &solve, "");
    let solved: Value = serde_json::from_str(&first).unwrap();
    assert_eq!(
        (&solved["outcome"], outcomes(&solved, "outcome"), &*warnings),
        (&json!(1), cases[2]["outcomes"].clone(), "")
    );
    assert_eq!(
        solved["pv"].as_array().unwrap().len(),
        solved["proven_turns"]
    );
    for file in std::fs::read_dir(sandbox.path("cache/solved"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let mut bytes = std::fs::read(&file).unwrap();
        bytes[100] ^= 1;
        std::fs::write(file, bytes).unwrap();
    }
    let (again, warnings) = sandbox.ends(0, &solve, "");
    assert!(
        warnings.contains("damaged")
            && outcomes(&serde_json::from_str(&again).unwrap(), "outcome") == cases[2]["outcomes"]
    );
}

#[test]
fn accuracy_counts_the_mistakes_in_a_sample() {
    let sandbox = Sandbox::new();
    sandbox.ok("solve --rules tiny.toml --sample 200 --out solved.jsonl");
    let sample = json_lines(&sandbox.text("solved.jsonl"));
    let is_open = |line: &Value| {
        line["outcomes"]
            .as_object()
            .map(|all| all.values().any(|one| Some(one) != all.values().next()))
    };
    assert!(sample.len() == 200 && sample.iter().all(|line| is_open(line) == Some(true)));
    assert_eq!(
        sandbox.json("accuracy perfect --positions solved.jsonl")["mistakes"],
        0
    );
    let stored = quoted(repository("tests/fixtures/v4/solved.jsonl"));
    assert_eq!(
        sandbox.json(&format!("accuracy random --positions {stored}"))["positions"],
        3
    );
    let random = sandbox.json("accuracy random --rules tiny.toml --sample 200");
    assert_eq!(
        random,
        sandbox.json("accuracy random --positions solved.jsonl --threads 1")
    );
    let mistakes = random["mistakes"].as_f64().unwrap();
    assert!(
        (60.0..180.0).contains(&mistakes) && random["mistake_rate"] == mistakes / 200.0,
        "{random}"
    );
    let phases = random["phases"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(phases.iter().map(|phase| &phase["name"])),
        ["placement", "movement"]
    );
    let balance = sandbox.json("balance tiny.toml --player perfect --games 8");
    assert_eq!(
        (
            &balance["variants"][0]["solved"],
            &balance["variants"][0]["draw_share"]
        ),
        (&json!(0), &json!(1.0))
    );
    assert_eq!(
        sandbox.json(
            "arena perfect alphabeta --rules tiny.toml --sims 50 --opening-turns 0 --games 20"
        )["losses"],
        0
    );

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
    assert_eq!(
        (&ending["outcome"], &ending["turns"][1]),
        (
            &json!(0),
            &json!({ "turn": "5", "outcome": -1, "proven_turns": 2 })
        )
    );
}

#[test]
fn a_game_of_ones_own_is_solved() {
    let sandbox = Sandbox::of(example("hex"));
    sandbox.write("small.toml", "[rules]\nsize = 3\n");
    let solved = sandbox.json("solve --rules small.toml");
    let wins = solved["turns"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|turn| turn["outcome"] == 1);
    assert_eq!((&solved["proven_turns"], wins.count()), (&json!(5), 5));
}
