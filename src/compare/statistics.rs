//! From the ratings of runs to those of settings.
//!
//! A run's rating is its arm's, plus the luck of its seed, plus the luck of its games. The spread
//! of the ratings within an arm shows both kinds of luck at once, so the runs are the samples of a
//! two-sample t-test.

use nutcracker_arena::Estimate;
use nutcracker_arena::ratings::{self, Meeting};
use nutcracker_arena::statistics::Z95;

pub const MOST_SEEDS: usize = 100;
const RISK: f64 = 0.05;
/// The normal quantile for finding a true difference four times in five.
const Z_POWER: f64 = 0.8416;

/// An arm against the first.
#[derive(Clone, Debug, Default)]
pub struct Contrast {
    pub lead: Estimate,
    /// Whether the lead is shown, with a risk of 5% for all arms together (Bonferroni).
    pub is_significant: bool,
    /// The seeds in all that would probably show a lead of this size, unless they are too many.
    pub seeds_needed: Option<usize>,
    /// Each run's Elo above the mean of the first arm.
    pub runs: Vec<f64>,
}

/// The chance that Student's t lies within ±`t`, for an even number of degrees of freedom.
fn coverage(t: f64, freedom: usize) -> f64 {
    let cosine_squared = freedom as f64 / (freedom as f64 + t * t);
    let mut term = 1.0;
    let mut sum = 1.0;
    for k in 1..freedom / 2 {
        term *= cosine_squared * (2 * k - 1) as f64 / (2 * k) as f64;
        sum += term;
    }
    (1.0 - cosine_squared).sqrt() * sum
}

/// The t that two arms of so many seeds exceed by chance with this risk.
fn critical_t(risk: f64, seeds: usize) -> f64 {
    let mut low = 0.0;
    let mut high = 1e3;
    for _ in 0..50 {
        let middle = (low + high) / 2.0;
        *if coverage(middle, 2 * seeds - 2) < 1.0 - risk {
            &mut low
        } else {
            &mut high
        } = middle;
    }
    high
}

fn mean(numbers: &[f64]) -> f64 {
    numbers.iter().sum::<f64>() / numbers.len() as f64
}

fn variance(numbers: &[f64]) -> f64 {
    let mean = mean(numbers);
    numbers
        .iter()
        .map(|number| (number - mean).powi(2))
        .sum::<f64>()
        / (numbers.len() - 1) as f64
}

/// Rates each arm. Run `n` belongs to arm `n % arms`, and all runs have met.
pub fn contrasts(arms: usize, seeds: usize, meetings: &[Meeting]) -> Vec<Contrast> {
    let fitted = ratings::fit(arms * seeds, meetings, 0);
    let of_arm = |arm: usize| fitted.iter().skip(arm).step_by(arms);
    let elos = |arm: usize| {
        of_arm(arm)
            .map(|run| run.elo.unwrap_or(0.0))
            .collect::<Vec<_>>()
    };
    let first = elos(0);
    let shared_risk = RISK / (arms - 1) as f64;
    let contrast = |arm: usize| {
        let runs: Vec<f64> = elos(arm).iter().map(|elo| elo - mean(&first)).collect();
        let lead = mean(&runs);
        if arm == 0 || seeds == 1 {
            let lead = if arm == 0 {
                Estimate::around(0.0, 0.0)
            } else {
                Estimate::around(lead, f64::INFINITY)
            };
            return Contrast {
                lead,
                is_significant: false,
                seeds_needed: None,
                runs,
            };
        }
        // Both are of the difference between two runs. A few runs may agree more closely than their
        // games can know.
        let spread = (variance(&runs) + variance(&first)).sqrt();
        let towards_first = |run: &Estimate| {
            if lead > 0.0 {
                run.low.or(run.high)
            } else {
                run.high.or(run.low)
            }
        };
        let error = |run: &Estimate| Some((towards_first(run)? - run.elo?).abs() / Z95);
        let luck = of_arm(arm).filter_map(error).sum::<f64>() / seeds as f64;
        let margin = |risk: f64, seeds: usize| {
            (critical_t(risk, seeds) * spread).max(critical_t(risk, MOST_SEEDS) * luck)
                / (seeds as f64).sqrt()
        };
        let would_show = |&seeds: &usize| {
            margin(shared_risk, seeds) + Z_POWER * spread.max(luck) / (seeds as f64).sqrt()
                < lead.abs()
        };
        Contrast {
            lead: Estimate::around(lead, margin(RISK, seeds)),
            is_significant: lead.abs() > margin(shared_risk, seeds),
            seeds_needed: (seeds + 1..=MOST_SEEDS).find(would_show),
            runs,
        }
    };
    (0..arms).map(contrast).collect()
}

impl Contrast {
    /// What may be said of the arm `name`, against the arm `first`.
    pub fn conclusion(&self, name: &str, first: &str) -> String {
        let Estimate {
            elo: Some(elo),
            low: Some(low),
            high: Some(high),
        } = self.lead
        else {
            return format!(
                "Cannot tell {name} from {first}: one seed does not show how runs differ. Try --seeds 3."
            );
        };
        if self.is_significant {
            let word = if elo > 0.0 { "better" } else { "worse" };
            return format!(
                "{name} is {word} than {first}, by about {:.0} Elo.",
                elo.abs()
            );
        }
        let doubt = match low > 0.0 || high < 0.0 {
            true => "among this many arms, one may lie so far off by chance".to_owned(),
            false => format!("it may be {:.0} Elo worse or {high:.0} better", -low),
        };
        let advice = self.seeds_needed.map_or(
            format!("A lead this small would take more than {MOST_SEEDS} seeds to show."),
            |seeds| {
                let more = seeds - self.runs.len();
                format!("If the lead is as it seems, about {more} more seeds would show it (--seeds {seeds}).")
            },
        );
        format!("Cannot tell {name} from {first}: {doubt}. {advice}")
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_arena::Pairs;
    use nutcracker_arena::statistics::score_of;
    use rand::Rng;
    use rand_distr::StandardNormal;

    use super::*;

    #[test]
    fn critical_values_are_those_of_the_tables() {
        for (risk, seeds, t) in [
            (0.05, 2, 4.303),
            (0.05, 3, 2.776),
            (0.05, 16, 2.042),
            (0.01, 6, 3.169),
        ] {
            assert!((critical_t(risk, seeds) - t).abs() < 1e-3, "{risk} {seeds}");
        }
    }

    /// Arms of these strengths, whose seeds differ by 30 Elo, in a round robin of 80 games a
    /// meeting.
    fn simulate(strengths: &[f64], seeds: usize, trial: u64) -> Vec<Contrast> {
        let mut random = nutcracker_engine::random::stream("comparison", &[trial]);
        let runs: Vec<f64> = strengths
            .repeat(seeds)
            .iter()
            .map(|arm| arm + 30.0 * random.sample::<f64, _>(StandardNormal))
            .collect();
        let mut meetings = Vec::new();
        for players in
            (0..runs.len()).flat_map(|second| (0..second).map(move |first| [first, second]))
        {
            let score = score_of(runs[players[0]] - runs[players[1]]);
            let mut pairs = Pairs::default();
            (0..40)
                .for_each(|_| pairs.0[(0..4).filter(|_| random.random_bool(score)).count()] += 1);
            meetings.push(Meeting { players, pairs });
        }
        contrasts(strengths.len(), seeds, &meetings)
    }

    fn share(trials: u64, holds: impl Fn(u64) -> bool) -> f64 {
        (0..trials).filter(|&trial| holds(trial)).count() as f64 / trials as f64
    }

    #[test]
    fn equal_arms_are_told_apart_in_one_trial_of_twenty() {
        for (arms, seeds) in [(2, 3), (2, 5), (4, 3)] {
            let claims = share(1000, |trial| {
                simulate(&vec![0.0; arms], seeds, trial)
                    .iter()
                    .any(|arm| arm.is_significant)
            });
            println!("{arms} arms, {seeds} seeds: {claims}");
            assert!(
                (0.03..=0.065).contains(&claims),
                "{arms} arms, {seeds} seeds: {claims}"
            );
        }
    }

    #[test]
    fn intervals_cover_a_true_difference_in_nineteen_trials_of_twenty() {
        for (seeds, truth) in [(2, 40.0), (3, 40.0), (5, -100.0)] {
            let covers = share(1000, |trial| {
                let lead = simulate(&[0.0, truth], seeds, trial)[1].lead;
                (lead.low.unwrap()..lead.high.unwrap()).contains(&truth)
            });
            println!("{seeds} seeds: {covers}");
            assert!((0.935..=0.97).contains(&covers), "{seeds} seeds: {covers}");
        }
    }

    #[test]
    fn the_seeds_that_are_advised_mostly_suffice() {
        let advice = (0..200).map(|trial| simulate(&[0.0, 50.0], 4, trial).remove(1));
        let mut advice: Vec<usize> = advice
            .map(|arm| arm.seeds_needed.unwrap_or(usize::MAX))
            .collect();
        advice.sort_unstable();
        let power = share(200, |trial| {
            simulate(&[0.0, 50.0], advice[100], trial)[1].is_significant
        });
        assert!(
            (0.6..0.95).contains(&power),
            "{power} with {} seeds",
            advice[100]
        );
    }
}
