//! Whatever a player calls proven is true of the game so far, and its line shows it.

use nutcracker_engine::Stop;
use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Analysis, Level, Limit, Lines, Proven};
use nutcracker_games::Nutcrackers;
use nutcracker_testing::{
    KnownResults, Silent, assert_borne_out, builtin, noisy_model, nutcrackers, setup,
    shuffling_game, true_results,
};
use rand::Rng;

use super::Entrant;

type Turn = <Nutcrackers as Game>::Turn;

/// A search need not find the shortest win, but the win must come within the turns that it names.
fn holds(claim: Proven, truth: Proven) -> bool {
    claim.sign() == truth.sign() && claim.turns() >= truth.turns()
}

/// Gives the number of claims. `truths` are those of the turns that the analysis could choose from.
fn check(
    history: &History<Nutcrackers>,
    analysis: &Analysis<Turn>,
    truths: &[(Turn, Proven)],
    place: &str,
) -> u32 {
    let truth_of = |turn| {
        let &(_, truth) = truths.iter().find(|&&(own, _)| own == turn).unwrap();
        truth
    };
    let mut played = history.clone();
    analysis
        .variation
        .iter()
        .for_each(|&turn| played.try_play(turn).unwrap());
    let mut claims = 0;
    if let Some(claim) = analysis.proven {
        let truth = truths
            .iter()
            .map(|&(_, truth)| truth)
            .max_by_key(|truth| truth.rank())
            .unwrap();
        assert!(
            holds(claim, truth) && holds(claim, truth_of(analysis.best)),
            "{place}: {claim}, not {truth}"
        );
        assert_borne_out(history, &analysis.variation, claim);
        claims += 1;
    } else if analysis.known_value().is_some_and(|value| value == 1.0)
        && analysis.variation.len() > 1
    {
        assert_eq!(truth_of(analysis.best).sign(), 1, "{place}");
    }
    for candidate in &analysis.candidates {
        let Some(claim) = candidate.proven else {
            continue;
        };
        assert!(
            holds(claim, truth_of(candidate.turn)),
            "{place}: {claim}, not {}",
            truth_of(candidate.turn)
        );
        if !candidate.variation.is_empty() {
            assert_borne_out(history, &candidate.variation, claim);
        }
    }
    claims
}

#[test]
fn every_proof_is_true_and_its_line_ends_as_claimed() {
    for rules in [
        "rules.captures_to_win=1 rules.quiet_limit=14 rules.repetitions=2",
        "rules.captures_to_win=1 rules.quiet_limit=14",
        "rules.captures_to_win=2 rules.quiet_limit=8 rules.step_back=no_capture",
    ] {
        let (game, config) = setup(&format!(
            "rules.columns=4 rules.rows=3 rules.pieces=4 {rules}"
        ));
        let model = Entrant::model(&noisy_model(&game, &config.network), Limit::NONE);
        let alphabeta = Entrant::alphabeta(Limit::NONE);
        let entrants = [
            Entrant {
                threads: 2,
                ..model.clone()
            },
            Entrant {
                level: Some(Level::STRONGEST),
                ..model.clone()
            },
            Entrant {
                level: Level::parse("4").ok(),
                ..alphabeta.clone()
            },
            model,
            alphabeta,
        ];
        // Each player keeps what it has found as a game goes on.
        let mut players = entrants
            .each_ref()
            .map(|entrant| entrant.new_player(&game).unwrap());
        let mut claims = [0; 5];
        let mut known = KnownResults::new();
        let mut random = nutcracker_engine::random::stream("limits", &[]);
        for history in (0..30).flat_map(|seed| shuffling_game(&game, seed)) {
            let truths = true_results(&history, &mut known);
            for (number, player) in players.iter_mut().enumerate() {
                let limit = Limit::simulations(1 << random.random_range(3..13));
                let asked = match random.random_range(0..8) {
                    0 => &truths[random.random_range(0..truths.len())..],
                    _ => &truths[..],
                };
                let mut only = Vec::new();
                if asked.len() < truths.len() {
                    only.extend(asked.iter().map(|&(turn, _)| turn));
                }
                let lines = Lines::new(&only, random.random_bool(0.1).then_some(2));
                let analysis = lines
                    .think(&mut **player, &history, limit, &Stop::new(), &mut |_| {})
                    .unwrap();
                let place = format!(
                    "{rules}: player {number}, {lines:?} after {}",
                    history.turns_text()
                );
                claims[number] += check(&history, &analysis, asked, &place);
            }
        }
        assert!(
            claims.iter().all(|&claims| claims > 30),
            "{rules}: {claims:?}"
        );
    }
}

#[test]
fn a_search_that_is_sure_of_a_result_nearly_always_shows_it() {
    let (game, _) = setup("");
    let model = Entrant::model(&builtin(&game), Limit::simulations(20_000));
    for entrant in [
        Entrant {
            megabytes: 1,
            ..model.clone()
        },
        model,
        Entrant::alphabeta(Limit::simulations(20_000)),
    ] {
        let mut player = entrant.new_player(&game).unwrap();
        // Of the positions whose best turn is proven to win.
        let (mut with_line, mut without_line) = (0, 0);
        for seed in 0..12 {
            let mut history = History::new(&game);
            history.play_random(60, &mut nutcracker_engine::random::stream("late", &[seed]));
            while history.ending().is_none() {
                let analysis = player
                    .think(&history, entrant.limit, &Stop::new(), &mut |_| {})
                    .unwrap();
                if analysis.candidates[0]
                    .proven
                    .is_some_and(|proven| proven.sign() > 0)
                {
                    match analysis.proven {
                        Some(_) => with_line += 1,
                        None => without_line += 1,
                    }
                }
                if let Some(proven) = analysis.proven {
                    assert_borne_out(&history, &analysis.variation, proven);
                }
                history.play(analysis.best);
            }
        }
        assert!(
            with_line > 20 && 20 * without_line <= with_line,
            "{} with {} MB: {with_line} with a line, {without_line} without",
            entrant.name,
            entrant.megabytes
        );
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
