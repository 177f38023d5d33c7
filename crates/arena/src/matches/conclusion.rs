//! What a match shows, in words.

use nutcracker_engine::game::Game;

use super::{Match, Tally};
use crate::statistics::Estimate;
use crate::statistics::sprt::{EloModel, Hypothesis, Sprt};

/// A player has overrun its time if its average turn takes more than so many times its limit, plus
/// [`LATENCY_MILLISECONDS`].
const OVERRUN_FACTOR: f64 = 1.5;
const LATENCY_MILLISECONDS: f64 = 3.0;

/// The verdict on a match between players of these names, and whatever limits it.
pub fn conclusion<G: Game>([a, b]: [&str; 2], plan: &Match<G>, tally: &Tally) -> String {
    let games = tally.games();
    if games == 0 {
        return "No pair of games was finished, so nothing can be concluded.".to_owned();
    }
    let verdict = if let Some(reason) = unfairness([a, b], plan, tally) {
        format!("These games do not show which player is stronger, as {reason}.")
    } else if let Some(sprt) = plan.sprt {
        test_result(a, b, sprt, tally)
    } else {
        comparison(a, b, tally.elo())
    };

    let mut sentences = vec![verdict];
    for (name, forfeits) in [a, b].into_iter().zip(tally.forfeits) {
        if forfeits > 0 {
            sentences.push(format!("{name} forfeited {forfeits} of {games} games."));
        }
    }
    let pairs = tally.played.count();
    let copies = pairs - tally.pairs.count();
    if copies > 0 {
        sentences.push(format!(
            "Of {pairs} pairs, {copies} repeat others and do not count."
        ));
    }
    if tally.is_exhausted {
        let advice = "The match has ended, as it could only repeat itself; give it more openings.";
        sentences.push(advice.to_owned());
    }
    sentences.join(" ")
}

/// The reason, if there is one, why the games do not measure strength under the players' limits.
pub fn unfairness<G: Game>(names: [&str; 2], plan: &Match<G>, tally: &Tally) -> Option<String> {
    if 2 * tally.forfeits.iter().sum::<u64>() > tally.games() {
        return Some("most were not played to their end".to_owned());
    }
    for (player, name) in names.into_iter().enumerate() {
        if let Some(time) = plan.entrants[player].limit.time
            && let Some(taken) = tally.thinking[player].milliseconds_per_turn()
        {
            let allowed = 1e3 * time.as_secs_f64();
            if taken > OVERRUN_FACTOR * allowed + LATENCY_MILLISECONDS {
                return Some(format!(
                    "{name} took {taken:.0} ms a turn, where it had {allowed:.0}"
                ));
            }
        }
    }
    None
}

/// What the Elo interval shows.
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

/// What the SPRT shows.
fn test_result(a: &str, b: &str, sprt: Sprt, tally: &Tally) -> String {
    let Some(accepted) = sprt.decision(&tally.pairs) else {
        return "The test has not decided, and needs more games.".to_owned();
    };
    let unit = match sprt.model {
        EloModel::Logistic => "Elo",
        EloModel::Normalized => "normalised Elo",
    };
    // Accepting one hypothesis rejects the other. So H1 shows that the first player's lead is above
    // `elo0`, and H0 that it is below `elo1`.
    let (leader, other, least) = match accepted {
        Hypothesis::H1 => (a, b, sprt.elo0),
        Hypothesis::H0 => (b, a, -sprt.elo1),
    };
    let claim = if least > 0.0 {
        format!("{leader} leads {other} by more than {least} {unit}")
    } else if least == 0.0 {
        format!("{leader} is stronger than {other}")
    } else {
        let most = -least;
        format!("{other} leads {leader} by less than {most} {unit}, if at all")
    };
    let accepted = accepted.name();
    format!("{accepted} is accepted, with a 5% risk of error: {claim}.")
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
        let (won, lost, open) = ([0, 0, 0, 0, 900], [900, 0, 0, 0, 0], [1, 0, 0, 0, 1]);
        for (pairs, elo0, elo1, claim) in [
            (won, 5.0, 10.0, "A leads B by more than 5 Elo."),
            (won, 0.0, 10.0, "A is stronger than B."),
            (won, -5.0, 0.0, "B leads A by less than 5 Elo, if at all."),
            (lost, 0.0, 10.0, "A leads B by less than 10 Elo, if at all."),
            (lost, -5.0, 0.0, "B is stronger than A."),
            (lost, -9.0, -3.0, "B leads A by more than 3 Elo."),
            (open, 0.0, 10.0, "needs more games."),
        ] {
            let mut tally = Tally::default();
            tally.pairs = Pairs(pairs);
            let model = EloModel::Logistic;
            let said = test_result("A", "B", Sprt { elo0, elo1, model }, &tally);
            assert!(said.ends_with(claim), "{said}");
        }
    }
}
