use nutcracker_engine::Stop;
use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Bot, Level, Limit};
use nutcracker_games::Nutcrackers;
use nutcracker_testing::builtin;

fn picks(level: usize, position: &str) -> Vec<String> {
    let game = Nutcrackers::preset("base").unwrap();
    let history = History::parse(&game, Some(position), "").unwrap();
    let bot = Bot::new(&game, &builtin(&game)).unwrap();
    let mut player = Level::parse(&level.to_string())
        .unwrap()
        .apply(Box::new(bot));
    let pick = |seed| {
        player.new_game(seed, &Stop::new()).unwrap();
        game.format_turn(
            player
                .think(&history, Limit::simulations(200), &Stop::new(), &mut |_| {})
                .unwrap()
                .best,
        )
    };
    (0..40).map(pick).collect()
}

#[test]
fn every_level_opens_in_five_ways_with_either_colour() {
    let game = Nutcrackers::preset("base").unwrap();
    let model = builtin(&game);
    for (level, side) in (1..=5).flat_map(|level| [(level, 0), (level, 1)]) {
        let mut player = Level::parse(&level.to_string())
            .unwrap()
            .apply(Box::new(Bot::new(&game, &model).unwrap()));
        let opening = |seed| {
            player.new_game(seed, &Stop::new()).unwrap();
            let mut history = History::new(&game);
            for number in 0..8 {
                let reply = ["c3", "d3", "c2", "d4", "b4", "e2", "c4", "d2"]
                    .map(|turn| history.parse_turn(turn));
                history.play(if number % 2 == side {
                    player
                        .think(&history, Limit::simulations(400), &Stop::new(), &mut |_| {})
                        .unwrap()
                        .best
                } else {
                    reply.into_iter().flatten().next().unwrap()
                });
            }
            history.turns_text()
        };
        let openings: std::collections::HashSet<String> = (0..20).map(opening).collect();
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
