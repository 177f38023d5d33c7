//! The levels of strength, with the shipped model.

use std::collections::HashSet;

use nutcracker_engine::Stop;
use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Bot, Level, Limit, Player};
use nutcracker_games::Nutcrackers;
use nutcracker_testing::builtin;

fn player_at(level: usize, game: &Nutcrackers) -> Box<dyn Player<Nutcrackers>> {
    let bot = Bot::new(game, &builtin(game)).unwrap();
    Level::parse(&level.to_string())
        .unwrap()
        .apply(Box::new(bot))
}

fn best_turn<G: Game>(
    player: &mut dyn Player<G>,
    history: &History<G>,
    simulations: u64,
) -> G::Turn {
    let limit = Limit::simulations(simulations);
    let analysis = player.think(history, limit, &Stop::new(), &mut |_| {});
    analysis.unwrap().best
}

/// The turns that a level picks in a position, with 40 seeds.
fn picks(level: usize, position: &str) -> Vec<String> {
    let game = Nutcrackers::preset("base").unwrap();
    let history = History::parse(&game, Some(position), "").unwrap();
    let mut player = player_at(level, &game);
    let pick = |seed| {
        player.new_game(seed, &Stop::new()).unwrap();
        game.format_turn(best_turn(&mut *player, &history, 200))
    };
    (0..40).map(pick).collect()
}

#[test]
fn every_level_opens_in_five_ways_with_either_colour() {
    // The opponent plays the first of these that is free.
    const REPLIES: [&str; 8] = ["c3", "d3", "c2", "d4", "b4", "e2", "c4", "d2"];
    let game = Nutcrackers::preset("base").unwrap();
    for (level, side) in (1..=5).flat_map(|level| [(level, 0), (level, 1)]) {
        let mut player = player_at(level, &game);
        let mut openings = HashSet::new();
        for seed in 0..20 {
            player.new_game(seed, &Stop::new()).unwrap();
            let mut history = History::new(&game);
            for number in 0..8 {
                let turn = if number % 2 == side {
                    best_turn(&mut *player, &history, 400)
                } else {
                    let if_free = |reply: &&str| history.parse_turn(reply).ok();
                    REPLIES.iter().find_map(if_free).unwrap()
                };
                history.play(turn);
            }
            openings.insert(history.turns_text());
        }
        assert!(
            openings.len() >= 5,
            "level {level}, side {side}: {openings:?}"
        );
    }
}

#[test]
fn every_level_takes_a_free_piece() {
    for level in 1..=5 {
        let turns = picks(level, "n2n1n/6/1n2n1/2N3/NN3N w m 0");
        assert!(
            turns.iter().all(|turn| turn.starts_with("c2c1x")),
            "level {level}: {turns:?}"
        );
    }
}

#[test]
fn only_the_first_level_overlooks_a_threat() {
    // Black's c4c5 would capture and win, unless White steps into its way.
    let threat = "nn1N2/2n3/6/6/N4N w m 0";
    assert!(picks(1, threat).iter().any(|turn| turn != "d5c5"));
    for level in 2..=5 {
        assert!(
            picks(level, threat).iter().all(|turn| turn == "d5c5"),
            "level {level}"
        );
    }
}
