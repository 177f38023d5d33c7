//! The statistics, by seeded simulation.

use nutcracker_engine::random::{self, Random};
use rand::Rng;

use crate::matches::tally::PairResult;
use crate::ratings::{Meeting, fit};
use crate::statistics::sprt::Hypothesis::{H0, H1};
use crate::statistics::sprt::{EloModel, Sprt};
use crate::statistics::{NORMALISED_SCALE, score_of};
use crate::{Estimate, Pairs, Tally};

/// Adds a pair with the expected score of `elo`. Its opening favours one colour, and some games are
/// drawn.
fn add_pair(pairs: &mut Pairs, elo: f64, random: &mut Random) {
    let score = score_of(elo);
    let bias = random.random_range(0.0..0.7) * score.min(1.0 - score);
    let mut half_points = |score: f64| {
        let draw = 0.5 * score.min(1.0 - score);
        let roll = random.random::<f64>();
        usize::from(roll < score - draw / 2.0) + usize::from(roll < score + draw / 2.0)
    };
    pairs.0[half_points(score + bias) + half_points(score - bias)] += 1;
}

fn sprt_up_to(elo1: f64, model: EloModel) -> Sprt {
    Sprt {
        elo0: 0.0,
        elo1,
        model,
    }
}

fn simulated(elo: f64, count: u64, random: &mut Random) -> Pairs {
    let mut pairs = Pairs::default();
    for _ in 0..count {
        add_pair(&mut pairs, elo, random);
    }
    pairs
}

#[test]
fn the_interval_covers_the_true_elo_95_times_in_100() {
    let random = &mut random::stream("coverage", &[]);
    for (elo, count) in [(0.0, 100), (35.0, 50), (-150.0, 200), (300.0, 200)] {
        let covers = |_: &u32| {
            let estimate = simulated(elo, count, random).elo();
            estimate.low.is_none_or(|low| low <= elo)
                && estimate.high.is_none_or(|high| elo <= high)
        };
        let share = (0..4000).filter(covers).count() as f64 / 4000.0;
        assert!((0.93..0.965).contains(&share), "{share} at {elo}");
    }
}

#[test]
fn the_sprt_errs_about_5_times_in_100_either_way() {
    let random = &mut random::stream("sprt", &[]);
    let normalised = simulated(60.0, 400_000, random)
        .normalised_elo()
        .elo
        .unwrap();
    for (model, elo1) in [
        (EloModel::Logistic, 60.0),
        (EloModel::Normalized, normalised),
    ] {
        for (elo, wrong) in [(0.0, H1), (60.0, H0)] {
            let errs = |_: &u32| {
                let sprt = sprt_up_to(elo1, model);
                let mut pairs = Pairs::default();
                loop {
                    add_pair(&mut pairs, elo, random);
                    if let Some(accepted) = sprt.decision(&pairs) {
                        return accepted == wrong;
                    }
                }
            };
            let share = (0..600).filter(errs).count() as f64 / 600.0;
            assert!(
                (0.02..0.07).contains(&share),
                "{share} for {model:?} at {elo}"
            );
        }
    }
}

#[test]
fn one_sided_results_give_honest_bounds_and_end_the_sprt() {
    let won = Pairs([0, 0, 0, 0, 50]);
    let drawn = Pairs([0, 0, 50, 0, 0]);
    let nearly_drawn = Pairs([0, 1, 362, 1, 0]);
    assert_eq!(
        (won.elo().elo, won.elo().high, won.reversed().elo().low),
        (None, None, None)
    );
    assert!((400.0..500.0).contains(&won.elo().low.unwrap()) && won.los() > 0.999);
    for pairs in [drawn, nearly_drawn] {
        let estimate = pairs.elo();
        assert!(
            estimate.elo == Some(0.0)
                && estimate.low.unwrap() < -3.0
                && estimate.high.unwrap() > 3.0
        );
        assert_eq!(pairs.los(), 0.5);
    }
    assert_eq!(
        (Pairs::default().elo(), drawn.normalised_elo().elo),
        (Default::default(), None)
    );
    for model in [EloModel::Logistic, EloModel::Normalized] {
        let sprt = sprt_up_to(10.0, model);
        assert_eq!(sprt.decision(&Pairs([0, 0, 0, 0, 200])), Some(H1));
        assert_eq!(sprt.decision(&Pairs([0, 0, 5000, 0, 0])), Some(H0));
        assert_eq!(sprt.decision(&Pairs([0, 15, 5000, 15, 0])), Some(H0));
        assert!(sprt.llr(&nearly_drawn) < 0.0 && sprt.llr(&Pairs::default()).abs() < 0.01);
    }
    assert_eq!(
        sprt_up_to(5.0, EloModel::Logistic).decision(&nearly_drawn),
        Some(H0)
    );
}

#[test]
fn normalised_elo_is_the_lead_in_deviations() {
    // The scores 1/2 and 1, equally often, lead by one deviation of a pair.
    let expected = NORMALISED_SCALE / std::f64::consts::SQRT_2;
    assert!((Pairs([0, 0, 9, 0, 9]).normalised_elo().elo.unwrap() - expected).abs() < 1e-9);
}

#[test]
fn the_ladder_recovers_known_ratings_within_its_intervals() {
    let truth = [0.0, 60.0, -120.0, 250.0, 400.0];
    let random = &mut random::stream("ladder", &[]);
    let mut covered = 0;
    let mut errors = [0.0; 5];
    for _ in 0..300 {
        let players = crate::ladder::round_robin(5).into_iter();
        let meetings: Vec<Meeting> = players
            .map(|players| Meeting {
                players,
                pairs: simulated(truth[players[0]] - truth[players[1]], 200, random),
            })
            .collect();
        for (player, estimate) in fit(5, &meetings, 0).into_iter().enumerate().skip(1) {
            covered += usize::from(
                (estimate.low.unwrap()..estimate.high.unwrap()).contains(&truth[player]),
            );
            errors[player] += (estimate.elo.unwrap() - truth[player]) / 300.0;
        }
    }
    assert!(
        (0.92..0.975).contains(&(covered as f64 / 1200.0)),
        "{covered}"
    );
    assert!(errors.iter().all(|error| error.abs() < 5.0), "{errors:?}");
}

#[test]
fn ratings_stay_finite_when_someone_wins_everything() {
    let sweep = |players| Meeting {
        players,
        pairs: Pairs([0, 0, 0, 0, 500]),
    };
    let ratings = fit(4, &[sweep([0, 1]), sweep([1, 2]), sweep([0, 2])], 2);
    assert!(
        ratings[0].elo > ratings[1].elo
            && ratings[1].elo > Some(500.0)
            && ratings[0].high.is_some()
    );
    assert_eq!((ratings[2].elo, ratings[3].elo), (Some(0.0), None));
}

fn assert_near(found: Estimate, expected: [f64; 3]) {
    let found = [found.elo, found.low, found.high].map(Option::unwrap);
    assert!(
        found
            .iter()
            .zip(expected)
            .all(|(found, expected)| (found - expected).abs() < 2e-3),
        "{found:?}"
    );
}

/// The simulations allow a few percent. These values were worked out apart from this code.
#[test]
fn each_figure_has_its_exact_value() {
    let pairs = Pairs([11, 42, 97, 51, 19]);
    assert_near(pairs.elo(), [19.762, -2.695, 42.386]);
    assert_near(pairs.normalised_elo(), [28.564, -3.9, 61.027]);
    assert_near(
        fit(
            2,
            &[Meeting {
                players: [0, 1],
                pairs,
            }],
            1,
        )[0],
        [19.717, -2.695, 42.386],
    );
    assert!(
        (pairs.los() - 0.957_692).abs() < 1e-6 && (pairs.reversed().los() - 0.042_308).abs() < 1e-6
    );
    assert!((sprt_up_to(20.0, EloModel::Logistic).llr(&pairs) - 1.479_411).abs() < 1e-6);
    assert!((sprt_up_to(100.0, EloModel::Normalized).llr(&pairs) + 7.683_187).abs() < 1e-4);
    assert!((super::sprt::BOUND - 19f64.ln()).abs() < 1e-12);
    assert!((Pairs([0, 0, 0, 0, 50]).elo().low.unwrap() - 446.383).abs() < 1e-3);
    assert_near(Pairs([0, 0, 50, 0, 0]).elo(), [0.0, -24.752, 24.752]);
}

#[test]
fn two_pairs_prove_nothing_by_any_figure() {
    let pairs = Pairs([0, 0, 0, 1, 1]);
    assert!(pairs.elo().low.unwrap() < 0.0 && pairs.normalised_elo().low.unwrap() < 0.0);
    assert!(pairs.los() < 0.9 && pairs.reversed().los() > 0.1);
}

/// Counts of any size and shape, many of them one-sided.
fn random_pairs(random: &mut Random) -> Pairs {
    let most = [2, 6, 20, 300][random.random_range(0..4)];
    Pairs([(); 5].map(|()| {
        if random.random_bool(0.4) {
            0
        } else {
            random.random_range(0..most)
        }
    }))
}

#[test]
fn the_likelihood_of_superiority_agrees_with_the_intervals() {
    let random = &mut random::stream("agreement", &[]);
    for pairs in [Pairs([1, 3, 6, 0, 0])]
        .into_iter()
        .chain((0..5000).map(|_| random_pairs(random)))
    {
        let superiority = pairs.los();
        for Estimate { low, high, .. } in [pairs.elo(), pairs.normalised_elo()]
            .into_iter()
            .filter(|e| e.elo.is_some())
        {
            assert_eq!(
                superiority > 0.975,
                low.is_some_and(|low| low > 0.0),
                "{pairs:?}"
            );
            assert_eq!(
                superiority < 0.025,
                high.is_some_and(|high| high < 0.0),
                "{pairs:?}"
            );
        }
        assert!(
            (superiority - 0.5) * (pairs.score() - 0.5) >= 0.0,
            "{pairs:?}"
        );
    }
}

#[test]
fn a_gauntlet_gives_each_meeting_the_interval_of_its_match() {
    let random = &mut random::stream("gauntlet", &[]);
    for _ in 0..500 {
        let results = [
            Pairs([0, 0, 0, 0, 10]),
            random_pairs(random),
            random_pairs(random),
        ];
        let meetings = [
            Meeting {
                players: [1, 0],
                pairs: results[0],
            },
            Meeting {
                players: [2, 0],
                pairs: results[1],
            },
            Meeting {
                players: [0, 3],
                pairs: results[2].reversed(),
            },
        ];
        for (rating, pairs) in fit(4, &meetings, 0)[1..].iter().zip(results) {
            for (found, expected) in [
                (rating.low, pairs.elo().low),
                (rating.high, pairs.elo().high),
            ] {
                let is_near = found
                    .zip(expected)
                    .is_none_or(|(found, expected)| (found - expected).abs() < 1e-3);
                assert!(
                    is_near && found.is_some() == (pairs.count() > 0),
                    "{pairs:?}: {rating}, not {}",
                    pairs.elo()
                );
            }
        }
    }
}

#[test]
fn a_ladder_of_few_or_one_sided_games_covers_the_true_ratings() {
    let random = &mut random::stream("short ladder", &[]);
    for (step, count) in [(30.0, 3), (200.0, 5), (400.0, 10)] {
        let mut covered = 0;
        for _ in 0..200 {
            let meeting = |players: [usize; 2]| Meeting {
                players,
                pairs: simulated(
                    step * (players[0] as f64 - players[1] as f64),
                    count,
                    random,
                ),
            };
            let meetings: Vec<Meeting> = crate::ladder::round_robin(4)
                .into_iter()
                .map(meeting)
                .collect();
            for (player, Estimate { low, high, .. }) in
                fit(4, &meetings, 0).into_iter().enumerate().skip(1)
            {
                let truth = step * player as f64;
                covered += u32::from(
                    low.is_none_or(|low| low <= truth) && high.is_none_or(|high| truth <= high),
                );
            }
        }
        assert!(covered >= 555, "{covered} of 600 at {step}");
    }
}

#[test]
fn a_copy_adds_to_the_games_and_not_to_the_evidence() {
    let mut tally = Tally::default();
    for (half_points, hash, copies_in_a_row) in
        [(4, 1, 0), (4, 1, 1), (4, 1, 2), (0, 2, 0), (4, 1, 1)]
    {
        tally.count(PairResult { half_points, hash });
        assert_eq!(tally.copies_in_a_row, copies_in_a_row);
    }
    assert_eq!(
        (tally.games(), tally.score(), tally.elo().elo),
        (10, 0.8, Some(0.0))
    );
}
