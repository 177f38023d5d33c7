//! What a match shows, in words.

use nutcracker_engine::game::Game;

use crate::statistics::sprt::{EloModel, Sprt};
use crate::{Estimate, Match, Tally};

/// A player is over its time if its turns take so many times their limit, and so many milliseconds
/// more, on average.
const OVERRUN: f64 = 1.5;
const LATENCY: f64 = 3.0;

pub fn conclusion<G: Game>([a, b]: [&str; 2], plan: &Match<G>, tally: &Tally) -> String {
    if tally.games() == 0 {
        return "No pair of games was finished, so nothing can be concluded.".to_owned();
    }
    let mut sentences = vec![match (unfairness([a, b], plan, tally), plan.sprt) {
        (Some(reason), _) => {
            format!("These games do not show which player is stronger, as {reason}.")
        }
        (None, Some(sprt)) => test_result(a, b, sprt, tally),
        (None, None) => comparison(a, b, tally.elo()),
    }];
    for (name, forfeits) in [a, b]
        .into_iter()
        .zip(tally.forfeits)
        .filter(|&(_, forfeits)| forfeits > 0)
    {
        sentences.push(format!(
            "{name} forfeited {forfeits} of {} games.",
            tally.games()
        ));
    }
    let copies = tally.played.count() - tally.pairs.count();
    if copies > 0 {
        sentences.push(format!(
            "Of {} pairs, {copies} repeat others and do not count.",
            tally.played.count()
        ));
    }
    if tally.is_exhausted {
        sentences.push(
            "The match has ended, as it could only repeat itself; give it more openings."
                .to_owned(),
        );
    }
    sentences.join(" ")
}

/// Why the games say nothing of strength under their limits, if they do not.
pub fn unfairness<G: Game>(names: [&str; 2], plan: &Match<G>, tally: &Tally) -> Option<String> {
    if 2 * tally.forfeits.iter().sum::<u64>() > tally.games() {
        return Some("most were not played to their end".to_owned());
    }
    (0..2).find_map(|player| {
        let allowed = 1e3 * plan.entrants[player].limit.time?.as_secs_f64();
        let taken = tally.thinking[player]
            .milliseconds_per_turn()
            .filter(|&taken| taken > OVERRUN * allowed + LATENCY)?;
        Some(format!(
            "{} took {taken:.0} ms a turn, where it had {allowed:.0}",
            names[player]
        ))
    })
}

fn comparison(a: &str, b: &str, elo: Estimate) -> String {
    let (relation, least) = match (elo.low, elo.high) {
        (Some(low), _) if low > 0.0 => ("stronger", low.floor()),
        (_, Some(high)) if high < 0.0 => ("weaker", (-high).floor()),
        _ => return "These games do not show which player is stronger.".to_owned(),
    };
    if least < 1.0 {
        return format!(
            "{a} is {relation} than {b} with 95% confidence, but perhaps only by a hair."
        );
    }
    format!("{a} is {relation} than {b}, by at least {least} Elo with 95% confidence.")
}

fn test_result(a: &str, b: &str, sprt: Sprt, tally: &Tally) -> String {
    let Some(decision) = sprt.decision(&tally.pairs) else {
        return "The test has not decided, and needs more games.".to_owned();
    };
    let unit = if sprt.model == EloModel::Logistic {
        "Elo"
    } else {
        "normalised Elo"
    };
    // H1 bounds the first player's lead from below, and H0 the second's.
    let (leader, other, least) = if decision == "H1" {
        (a, b, sprt.elo0)
    } else {
        (b, a, -sprt.elo1)
    };
    let claim = if least > 0.0 {
        format!("{leader} leads {other} by more than {least} {unit}")
    } else if least == 0.0 {
        format!("{leader} is stronger than {other}")
    } else {
        format!(
            "{other} leads {leader} by less than {} {unit}, if at all",
            -least
        )
    };
    format!("{decision} is accepted, with a 5% risk of error: {claim}.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Pairs;

    #[test]
    fn a_lead_at_the_edge_of_its_interval_is_not_called_zero() {
        let said = |elo: f64| comparison("A", "B", Estimate::around(elo, 10.0));
        assert_eq!(
            said(-10.4),
            "A is weaker than B with 95% confidence, but perhaps only by a hair."
        );
        assert_eq!(
            said(10.4),
            "A is stronger than B with 95% confidence, but perhaps only by a hair."
        );
        assert_eq!(
            said(-11.9),
            "A is weaker than B, by at least 1 Elo with 95% confidence."
        );
        assert_eq!(
            said(11.0),
            "A is stronger than B, by at least 1 Elo with 95% confidence."
        );
        assert!(
            [-10.0, 0.0, 10.0]
                .iter()
                .all(|&elo| said(elo).contains("do not show"))
        );
        assert_eq!(Estimate::around(-0.3, 10.0).to_string(), "+0 [-10, +10]");
    }

    #[test]
    fn a_tests_bounds_are_put_in_words_whatever_their_signs() {
        for (pairs, elo0, elo1, claim) in [
            (
                [0, 0, 0, 0, 900],
                5.0,
                10.0,
                "A leads B by more than 5 Elo.",
            ),
            ([0, 0, 0, 0, 900], 0.0, 10.0, "A is stronger than B."),
            (
                [0, 0, 0, 0, 900],
                -5.0,
                0.0,
                "B leads A by less than 5 Elo, if at all.",
            ),
            (
                [900, 0, 0, 0, 0],
                0.0,
                10.0,
                "A leads B by less than 10 Elo, if at all.",
            ),
            ([900, 0, 0, 0, 0], -5.0, 0.0, "B is stronger than A."),
            (
                [900, 0, 0, 0, 0],
                -9.0,
                -3.0,
                "B leads A by more than 3 Elo.",
            ),
            ([1, 0, 0, 0, 1], 0.0, 10.0, "needs more games."),
        ] {
            let mut tally = Tally::default();
            tally.pairs = Pairs(pairs);
            let said = test_result(
                "A",
                "B",
                Sprt {
                    elo0,
                    elo1,
                    model: EloModel::Logistic,
                },
                &tally,
            );
            assert!(said.ends_with(claim), "{said}");
        }
    }
}
