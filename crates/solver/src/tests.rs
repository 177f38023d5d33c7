//! The solver against a plain forward search, and against itself on a game that says less.

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Limit, Player, Proven};
use nutcracker_engine::{Stop, random};
use nutcracker_games::Nutcrackers;
use nutcracker_testing::{
    KnownResults, Silent, assert_borne_out, histories, nutcrackers, shuffling_game, true_results,
};
use rand::Rng;
use rand::seq::IndexedRandom;

use super::*;

fn solver(threads: usize) -> Solver {
    Solver {
        threads,
        cache: None,
        ..Solver::default()
    }
}

fn tiny_rules(seed: u64) -> String {
    let mut random = random::stream("tiny rules", &[seed]);
    let mut pick = |words: &[&'static str]| *words.choose(&mut random).unwrap();
    let has_generals = seed % 2 == 1;
    let pieces = if seed.is_multiple_of(4) { "4" } else { "3" };
    let captures_to_win = pick(&["1", "2", "2"]);
    let fortress_after = if has_generals { "1" } else { pick(&["0", "1"]) };
    let protect_lines = pick(&["true", "false"]);
    let must_capture = pick(&["true", "false"]);
    let placement_lines = pick(&["allowed", "forbidden"]);
    let step_back = if has_generals {
        "allowed"
    } else {
        pick(&["allowed", "no_capture", "forbidden"])
    };
    let settings = [
        ("columns", "3"),
        ("rows", "3"),
        ("pieces", pieces),
        ("captures_to_win", captures_to_win),
        ("generals", if has_generals { "true" } else { "false" }),
        ("fortress", if seed % 3 == 1 { "false" } else { "true" }),
        ("fortress_after", fortress_after),
        ("protect_lines", protect_lines),
        ("must_capture", must_capture),
        ("placement_lines", placement_lines),
        ("step_back", step_back),
        ("quiet_limit", pick(&["1", "2", "3", "5", "7"])),
        ("repetitions", "0"),
    ];
    settings
        .map(|(key, value)| format!("rules.{key}={value}"))
        .join(" ")
}

/// Compares the solution with a forward search, and gives each turn's result.
fn assert_exact(
    solution: &Solution,
    history: &History<Nutcrackers>,
    known: &mut KnownResults,
    rules: &str,
) -> Vec<Proven> {
    let analysis = solution.analysis(history);
    let truths = true_results(history, known);
    for &(turn, truth) in &truths {
        let found = analysis
            .candidates
            .iter()
            .find(|candidate| candidate.turn == turn)
            .unwrap()
            .proven;
        assert_eq!(
            found,
            Some(truth),
            "{rules}: {} {}",
            history.turns_text(),
            history.game().format_turn(turn)
        );
    }
    assert!(
        solution
            .outcomes(history)
            .into_iter()
            .eq(truths.iter().map(|(turn, truth)| (*turn, truth.sign())))
    );
    assert_borne_out(history, &analysis.variation, analysis.proven.unwrap());
    truths.into_iter().map(|(_, truth)| truth).collect()
}

#[test]
fn earlier_positions_of_the_game_count() {
    for limits in [
        "rules.repetitions=2 rules.quiet_limit=12",
        "rules.quiet_limit=20",
    ] {
        let game = nutcrackers(&format!(
            "rules.columns=4 rules.rows=3 rules.pieces=4 rules.captures_to_win=1 {limits}"
        ));
        let solution = solver(2).solve(&game, &game.start()).unwrap();
        let mut known = KnownResults::new();
        // The positions whose results differ from those without the game's past.
        let mut changed = 0;
        for history in (0..25).flat_map(|seed| shuffling_game(&game, seed)) {
            let results = assert_exact(&solution, &history, &mut known, limits);
            let bare = History::from_position(&game, *history.position());
            changed += u32::from(results != assert_exact(&solution, &bare, &mut known, limits));
        }
        assert!(changed > 10, "{limits}: {changed}");
    }
}

#[test]
fn a_forward_search_agrees_on_random_tiny_rules() {
    let mut signs = [0; 3];
    for seed in 0..12 {
        let rules = tiny_rules(seed);
        let game = nutcrackers(&rules);
        let solution = solver(1 + seed as usize % 3)
            .solve(&game, &game.start())
            .unwrap();
        let mut known = KnownResults::new();
        let mut random = random::stream("turns", &[seed]);
        for _ in 0..100 {
            let mut history = History::new(&game);
            history.play_random(random.random_range(3..14), &mut random);
            for truth in assert_exact(&solution, &history, &mut known, &rules) {
                signs[(truth.sign() + 1) as usize] += 1;
            }
        }
    }
    assert!(signs.iter().all(|&count| count > 100), "{signs:?}");
}

#[test]
fn perfect_wins_as_soon_as_it_has_said_and_never_gives_a_result_away() {
    for limits in ["rules.repetitions=2", "rules.quiet_limit=6"] {
        let game = nutcrackers(&format!(
            "rules.columns=4 rules.rows=3 rules.pieces=4 rules.captures_to_win=2 {limits}"
        ));
        let mut player = Perfect::new(&game, &solver(2)).unwrap();
        let mut wins = 0;
        for seed in 0..100 {
            let mut random = random::stream("opponent", &[seed]);
            let mut history = History::new(&game);
            history.play_random(6 + seed as u32 % 2, &mut random);
            let side = history.mover();
            let mut think = |history: &History<Nutcrackers>| {
                player
                    .think(history, Limit::NONE, &Stop::new(), &mut |_| {})
                    .unwrap()
            };
            let promise = think(&history).proven.unwrap();
            let first = history.turns().len();
            while let Some(&any) = history.legal_turns().choose(&mut random) {
                let errs = history.mover() != side && seed % 4 < 2;
                let turn = if errs { any } else { think(&history).best };
                history.play(turn);
            }
            assert!(
                history.ending().unwrap().outcome.sign_for(side) >= promise.sign(),
                "{}",
                history.turns_text()
            );
            if let Proven::Win(turns) = promise {
                assert!(
                    history.turns().len() - first <= turns as usize,
                    "{}",
                    history.turns_text()
                );
            }
            wins += u32::from(promise.sign() > 0);
        }
        assert!(wins > 10, "{wins}");
    }
}

#[test]
fn a_game_that_says_nothing_of_its_quiet_turns_gets_the_same_results() {
    for (limit, has_limit) in [(3, true), (10_000, false)] {
        let game = nutcrackers(&format!(
            "rules.columns=3 rules.rows=3 rules.pieces=3 rules.captures_to_win=1 \
             rules.quiet_limit={limit}"
        ));
        let silent = Silent { game, has_limit };
        let [told, untold] = [
            solver(2).solve(&game, &game.start()),
            solver(2).solve(&silent, &game.start()),
        ]
        .map(Result::unwrap);
        for history in histories(&game, 100) {
            let position = *history.position();
            assert_eq!(
                told.outcomes(&History::from_position(&game, position)),
                untold.outcomes(&History::from_position(&silent, position))
            );
        }
    }
}

#[test]
fn repetition_counts_alike_whatever_a_game_says_of_its_quiet_turns() {
    for (limit, has_limit) in [(12, true), (10_000, false)] {
        let game = nutcrackers(&format!(
            "rules.columns=4 rules.rows=3 rules.pieces=4 rules.captures_to_win=1 \
             rules.quiet_limit={limit} rules.repetitions=2"
        ));
        let silent = Silent { game, has_limit };
        for stages in (0..20).map(|seed| shuffling_game(&game, seed)) {
            let root = stages[0].position();
            let [told, untold] =
                [solver(1).solve(&game, root), solver(1).solve(&silent, root)].map(Result::unwrap);
            for history in stages.iter().take(30) {
                let same_game = History::parse(&silent, None, &history.turns_text()).unwrap();
                let [told, untold] = [told.analysis(history), untold.analysis(&same_game)];
                assert_eq!(
                    format!("{:?}", told.candidates),
                    format!("{:?}", untold.candidates),
                    "{}",
                    history.turns_text()
                );
            }
        }
    }
}

#[test]
fn a_game_that_outgrows_its_memory_on_the_way_is_given_up() {
    let game = nutcrackers("rules.columns=4 rules.rows=4 rules.pieces=6 rules.captures_to_win=4");
    let solver = Solver {
        megabytes: 2,
        ..solver(2)
    };
    let start = game.start();
    let graph = explore::explore(&Positions::of(&game, &start), &start, 0, &solver).unwrap();
    assert!(graph.is_none());
}
