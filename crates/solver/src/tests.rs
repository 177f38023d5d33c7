use nutcracker_arena::players::Entrant;
use nutcracker_engine::game::{
    Board, Ending, Foregone, Game, History, RuleTable, Side, list_turns,
};
use nutcracker_engine::players::{Limit, Player, Proven};
use nutcracker_engine::{Stop, random};
use nutcracker_games::Nutcrackers;
use nutcracker_testing::{
    KnownResults, assert_borne_out, histories, nutcrackers, shuffling_game, true_results,
};
use rand::Rng;
use rand::seq::IndexedRandom;

use super::*;
use crate::SharedSolver;

type Position = <Nutcrackers as Game>::Position;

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
    let settings = [
        ("columns", "3"),
        ("rows", "3"),
        ("pieces", if seed.is_multiple_of(4) { "4" } else { "3" }),
        ("captures_to_win", pick(&["1", "2", "2"])),
        ("generals", if seed % 2 == 1 { "true" } else { "false" }),
        ("fortress", if seed % 3 == 1 { "false" } else { "true" }),
        (
            "fortress_after",
            if seed % 2 == 1 {
                "1"
            } else {
                pick(&["0", "1"])
            },
        ),
        ("protect_lines", pick(&["true", "false"])),
        ("must_capture", pick(&["true", "false"])),
        ("placement_lines", pick(&["allowed", "forbidden"])),
        (
            "step_back",
            if seed % 2 == 1 {
                "allowed"
            } else {
                pick(&["allowed", "no_capture", "forbidden"])
            },
        ),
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
    let analysis = solution.analysis(history, |_| {});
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
    truths.into_iter().map(|truth| truth.1).collect()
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
        let mut shared = SharedSolver::default();
        shared.solver = solver(2);
        let mut player = Perfect::new(&game, &shared).unwrap();
        let mut wins = 0;
        for seed in 0..100 {
            let mut random = random::stream("opponent", &[seed]);
            let mut history = History::new(&game);
            history.play_random(6 + seed as u32 % 2, &mut random);
            let side = history.mover();
            let promise = player
                .think(&history, Limit::NONE, &Stop::new(), &mut |_| {})
                .unwrap()
                .proven
                .unwrap();
            let first = history.turns().len();
            while let Some(&any) = history.legal_turns().choose(&mut random) {
                let errs = history.mover() != side && seed % 4 < 2;
                history.play(if errs {
                    any
                } else {
                    player
                        .think(&history, Limit::NONE, &Stop::new(), &mut |_| {})
                        .unwrap()
                        .best
                });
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

/// A game that is written without [`Game::without_quiet_turns`], and perhaps without a limit.
#[derive(Clone)]
struct Silent {
    game: Nutcrackers,
    has_limit: bool,
}

macro_rules! forward {
    ($($method:ident($($name:ident: $kind:ty),*) -> $result:ty;)*) => {
        $(fn $method(&self, $($name: $kind),*) -> $result { self.game.$method($($name),*) })*
    };
}

impl Game for Silent {
    type Position = Position;
    type Turn = <Nutcrackers as Game>::Turn;

    forward! {
        rules() -> RuleTable;
        start() -> Position;
        repetitions() -> u32;
        mover(position: &Position) -> Side;
        turns(position: &Position, turns: &mut Vec<Self::Turn>) -> ();
        play(position: &Position, turn: Self::Turn) -> Position;
        key(position: &Position) -> u64;
        quiet_turns(position: &Position) -> u32;
        encode_turn(turn: Self::Turn) -> u32;
        turn_codes() -> usize;
        format_turn(turn: Self::Turn) -> String;
        format_position(position: &Position) -> String;
        parse_position(text: &str) -> Result<Position>;
        board() -> Board;
        cells(position: &Position, mark: impl FnMut(usize, usize)) -> ();
    }

    fn ending(&self, position: &Position) -> Option<Ending> {
        self.game
            .ending(position)
            .filter(|ending| self.has_limit || ending.reason != "quiet")
    }

    fn foregone(&self, position: &Position) -> Option<Foregone> {
        let next = |turn| self.play(position, turn);
        let loses =
            |next: Position| self.ending(&next).is_none() && self.game.foregone(&next).is_some();
        list_turns(self, position)
            .into_iter()
            .map(next)
            .all(loses)
            .then_some(Foregone::Loss)
    }
}

#[test]
fn a_game_that_says_nothing_of_its_quiet_turns_gets_the_same_results() {
    for (limit, has_limit) in [(3, true), (10_000, false)] {
        let game = nutcrackers(&format!(
            "rules.columns=3 rules.rows=3 rules.pieces=3 rules.captures_to_win=1 rules.quiet_limit={limit}"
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
            "rules.columns=4 rules.rows=3 rules.pieces=4 rules.captures_to_win=1 rules.quiet_limit={limit} rules.repetitions=2"
        ));
        let silent = Silent { game, has_limit };
        for stages in (0..20).map(|seed| shuffling_game(&game, seed)) {
            let root = stages[0].position();
            let [told, untold] =
                [solver(1).solve(&game, root), solver(1).solve(&silent, root)].map(Result::unwrap);
            for history in stages.iter().take(30) {
                let same_game = History::parse(&silent, None, &history.turns_text()).unwrap();
                let [told, untold] = [
                    told.analysis(history, |_| {}),
                    untold.analysis(&same_game, |_| {}),
                ];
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
fn a_foregone_loss_is_no_proof_where_a_turn_would_repeat() {
    let rules =
        "rules.columns=4 rules.rows=3 rules.pieces=4 rules.captures_to_win=1 rules.repetitions=2";
    let silent = Silent {
        game: nutcrackers(rules),
        has_limit: true,
    };
    let mut player = Entrant::alphabeta(Limit::NONE).new_player(&silent).unwrap();
    let mut escapes = 0;
    for history in (0..2000).flat_map(|seed| shuffling_game(&silent.game, seed)) {
        for turn in history.legal_turns() {
            let mut after = history.clone();
            after.play(turn);
            let repeats = |reply| after.would_draw(&silent.play(after.position(), reply));
            if after.legal_turns().into_iter().any(repeats)
                && silent.foregone(after.position()).is_some()
            {
                let history = History::parse(&silent, None, &history.turns_text()).unwrap();
                let limit = Limit {
                    depth: Some(1),
                    ..Limit::NONE
                };
                let analysis = player
                    .think(&history, limit, &Stop::new(), &mut |_| {})
                    .unwrap();
                assert!(
                    analysis.best != turn || analysis.candidates[0].proven.is_none(),
                    "{}",
                    after.turns_text()
                );
                escapes += 1;
            }
        }
    }
    assert!(escapes > 0);
}

#[test]
fn a_game_that_outgrows_its_memory_on_the_way_is_given_up() {
    let game = nutcrackers("rules.columns=4 rules.rows=4 rules.pieces=6 rules.captures_to_win=4");
    let solver = Solver {
        megabytes: 2,
        ..solver(2)
    };
    assert!(
        explore::explore(
            &Positions::of(&game, &game.start()),
            &game.start(),
            0,
            &solver
        )
        .unwrap()
        .is_none()
    );
}
