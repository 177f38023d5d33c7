//! Self-play and the replay buffer together, on a small board.

use std::collections::HashSet;

use nutcracker_engine::Stop;
use nutcracker_engine::game::{Game, Side, list_turns};
use nutcracker_engine::search::Value;
use nutcracker_games::Nutcrackers;
use nutcracker_store::Config;
use nutcracker_testing::{SMALL_BOARD, noisy_model, setup};

use super::{Backend, Round, ThreadPool};
use crate::replay::{Experience, ReplayBuffer, SearchResult, Sibling};

fn played(settings: &str, threads: usize) -> (Nutcrackers, Config, Vec<Experience>) {
    let (game, config) = setup(&format!(
        "{SMALL_BOARD} rules.generals=true rules.fortress=true rules.fortress_after=1 \
         search.simulations=12 {settings}"
    ));
    let round = Round {
        game: &game,
        config: &config,
        model: &noisy_model(&game, &config.network),
        starts: &[],
        seed: 5,
        numbers: 0..24,
        stop: &Stop::new(),
    };
    let games = ThreadPool::new(threads)
        .unwrap()
        .play(&round, &Backend::NATIVE)
        .unwrap()
        .games_in_order();
    (game, config, games)
}

#[test]
fn games_follow_from_the_seed_on_any_number_of_threads() {
    let (_, _, games) = played("", 1);
    let (_, _, on_three_threads) = played("", 3);
    assert_eq!(games, on_three_threads);
    let different: HashSet<_> = games.iter().map(|game| &game.turns).collect();
    assert_eq!(different.len(), 24);
}

#[test]
fn turns_and_their_targets_map_together_under_every_symmetry() {
    let (game, config, games) = played("", 1);
    let mut replay_buffer = ReplayBuffer::new(&game, &config);
    replay_buffer.add(&games).unwrap();
    replay_buffer.keep_newest(300);
    assert_eq!((replay_buffer.positions(), game.symmetries()), (300, 8));
    for index in 0..replay_buffer.positions() {
        let mut turns = Vec::new();
        let mut policy_target = Vec::new();
        let (position, value) = replay_buffer.sample(index, 0, &mut turns, &mut policy_target);
        assert!((policy_target.iter().sum::<f32>() - 1.0).abs() < 1e-4);
        for symmetry in 1..game.symmetries() {
            let mut mapped_turns = Vec::new();
            let mut mapped_target = Vec::new();
            assert_eq!(
                replay_buffer.sample(index, symmetry, &mut mapped_turns, &mut mapped_target),
                (game.map_position(&position, symmetry), value)
            );
            for (&turn, probability) in turns.iter().zip(&policy_target) {
                let place = mapped_turns
                    .iter()
                    .position(|&mapped| mapped == game.map_turn(turn, symmetry))
                    .unwrap();
                assert_eq!(mapped_target[place], *probability);
            }
        }
    }
}

#[test]
fn value_targets_run_from_the_search_to_the_result_for_the_player_to_move() {
    for lambda in [0, 1] {
        let (game, config, games) = played(&format!("training.td_lambda={lambda}"), 1);
        assert!([Side::White, Side::Black].iter().all(|&side| {
            games
                .iter()
                .any(|played| played.outcome.sign_for(side) == 1)
        }));
        for experience in games {
            let mut replay_buffer = ReplayBuffer::new(&game, &config);
            replay_buffer
                .add(std::slice::from_ref(&experience))
                .unwrap();
            for (index, search) in experience.searches.iter().enumerate() {
                let (position, target) =
                    replay_buffer.sample(index, 0, &mut Vec::new(), &mut Vec::new());
                let expected = if lambda == 0 {
                    search.value().score
                } else {
                    experience.outcome.sign_for(game.mover(&position)) as f32
                };
                assert!((target.score - expected).abs() < 1e-5);
            }
        }
    }
}

#[test]
fn a_game_that_breaks_the_rules_leaves_the_buffer_as_it_was() {
    let (game, config, games) = played("", 1);
    let mut replay_buffer = ReplayBuffer::new(&game, &config);
    let faults: [fn(&mut Experience); 6] = [
        |game| game.turns[7] = game.turns[6],
        |game| game.reason = "time".to_owned(),
        |game| game.searches[2].policy[0].0 = u32::MAX,
        |game| game.searches[2].policy.clear(),
        |game| game.searches[2].siblings = vec![Sibling::new(u32::MAX, Value::DRAW)],
        |game| {
            game.searches[2].siblings =
                vec![Sibling::new(game.turns[game.random_turns() + 2], Value::DRAW); 6]
        },
    ];
    for fault in faults {
        let mut experience = games[0].clone();
        fault(&mut experience);
        assert!(replay_buffer.add(&[experience]).is_err() && replay_buffer.positions() == 0);
    }
}

#[test]
fn a_position_after_a_settled_one_is_drawn_less_and_counts_for_less() {
    let (game, config, mut games) = played("replay.settled_share=0.2", 1);
    let experience = &mut games[0];
    for (index, search) in experience.searches.iter_mut().enumerate() {
        let draw = if index == 0 { 0.0 } else { 1.0 };
        *search = SearchResult::new(Value { score: 0.0, draw }, search.clone().policy_target());
    }
    let mut replay_buffer = ReplayBuffer::new(&game, &config);
    let weight = replay_buffer.add(std::slice::from_ref(experience)).unwrap();
    assert!(
        (weight - 2.0 - 0.2 * (experience.searches.len() - 2) as f64).abs() < 1e-9,
        "{weight}"
    );
    let drawn = replay_buffer.draw(20_000, &mut nutcracker_engine::random::stream("test", &[]));
    let probability = drawn.iter().filter(|&&index| index < 2).count() as f64 / 20_000.0;
    assert!(
        (probability - 2.0 / weight).abs() < 0.015,
        "{probability} of {weight}"
    );
}

#[test]
fn games_restart_where_the_search_was_most_wrong() {
    let (game, config, mut games) = played("training.td_lambda=0.5 training.td_turns=0", 1);
    let experience = &mut games[0];
    // Every search sees a level game, but for one that sees a lead which the next ones do not.
    let misjudged = 2;
    for (index, search) in experience.searches.iter_mut().enumerate() {
        let score = if index == misjudged { 0.7 } else { 0.0 };
        let value = Value { score, draw: 0.0 };
        *search = SearchResult::new(value, search.clone().policy_target());
    }
    let mut replay_buffer = ReplayBuffer::new(&game, &config);
    replay_buffer.add(std::slice::from_ref(experience)).unwrap();
    let (position, _) = replay_buffer.sample(misjudged, 0, &mut Vec::new(), &mut Vec::new());
    let restarts_there = |draws| {
        let mut random = nutcracker_engine::random::stream("test", &[]);
        let starts = replay_buffer.undecided(2000, draws, &mut random);
        starts.iter().filter(|&&start| start == position).count()
    };
    let [uniform, by_regret] = [1, 8].map(restarts_there);
    assert!(by_regret > 3 * uniform, "{by_regret} and {uniform}");
}

#[test]
fn a_share_of_the_draws_are_siblings_with_values_for_their_own_mover() {
    let (game, config, games) = played("training.td_lambda=0 replay.sibling_share=0.3", 1);
    let mut replay_buffer = ReplayBuffer::new(&game, &config);
    replay_buffer.add(&games[..2]).unwrap();
    let searches = &games[1].searches;
    replay_buffer.keep_newest(searches.len() as u64);
    let history = games[1].replay(&game, |_, _| {}).unwrap();
    let steps = history.steps().skip(games[1].random_turns());
    let mut random = nutcracker_engine::random::stream("test", &[]);
    let (mut draws, mut siblings) = (0, 0);
    for (index, ((parent, played), search)) in steps.zip(searches).enumerate() {
        let mut expected = Vec::new();
        for turn in list_turns(&game, parent) {
            let is_same = |sibling: &&Sibling<u32>| sibling.turn == game.encode_turn(turn);
            if let Some(sibling) = search.siblings.iter().find(is_same) {
                assert_ne!(turn, played);
                expected.push((game.play(parent, turn), -sibling.value().score));
            }
        }
        for _ in 0..if expected.is_empty() { 0 } else { 200 } {
            draws += 1;
            if let Some((position, value)) = replay_buffer.draw_sibling(index, &mut random) {
                let fits = |&(known, score): &(_, f32)| {
                    known == position && (score - value.score).abs() < 0.02
                };
                assert!(expected.iter().any(fits) && game.ending(&position).is_none());
                siblings += 1;
            }
        }
    }
    let share = f64::from(siblings) / f64::from(draws);
    assert!((0.25..0.33).contains(&share), "{siblings} of {draws}");
}

#[test]
fn without_siblings_the_games_are_the_same_and_hold_none() {
    let (_, _, mut games) = played("", 1);
    let (_, _, without) = played("replay.sibling_share=0", 1);
    assert_ne!(games, without);
    for search in games.iter_mut().flat_map(|game| &mut game.searches) {
        search.siblings.clear();
    }
    assert_eq!(games, without);
}
