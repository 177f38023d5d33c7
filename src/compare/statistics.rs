//! From the ratings of runs to those of settings.
//!
//! A run's rating is its arm's, plus the luck of its seed, plus the luck of its games. The spread
//! of the ratings within an arm shows both kinds of luck at once, so the runs are the samples of a
//! two-sample t-test.

use nutcracker_arena::Estimate;
use nutcracker_arena::ratings::{self, Meeting};
use nutcracker_arena::statistics::Z95;

pub const MOST_SEEDS: usize = 100;
/// The significance level: the chance of claiming a difference where there is none.
const RISK: f64 = 0.05;
/// The normal quantile for finding a true difference four times in five.
const Z_POWER: f64 = 0.8416;

/// An arm against the first.
#[derive(Clone, Debug, Default)]
pub struct Contrast {
    pub difference: Estimate,
    /// Whether the difference is significant, at 5% for all arms together (Bonferroni).
    pub is_significant: bool,
    /// How many seeds in all would probably show a difference of this size, unless too many.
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

/// The t that two equal arms of so many seeds exceed with this probability, found by bisection.
fn critical_t(risk: f64, seeds: usize) -> f64 {
    let freedom = 2 * seeds - 2;
    let mut low = 0.0;
    let mut high = 1e3;
    for _ in 0..50 {
        let middle = (low + high) / 2.0;
        if coverage(middle, freedom) < 1.0 - risk {
            low = middle;
        } else {
            high = middle;
        }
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

/// The standard deviation of the difference between two runs, estimated in two ways.
struct Noise {
    /// From the spread of the runs' ratings.
    between_seeds: f64,
    /// From the intervals of their ratings. A few runs may happen to agree more closely than their
    /// games can measure, so this is a floor under the other.
    of_games: f64,
}

impl Noise {
    /// Half the width of the interval for the difference between two arms of so many seeds.
    fn margin(&self, risk: f64, seeds: usize) -> f64 {
        let by_seeds = critical_t(risk, seeds) * self.between_seeds;
        let by_games = critical_t(risk, MOST_SEEDS) * self.of_games;
        by_seeds.max(by_games) / (seeds as f64).sqrt()
    }

    /// The smallest difference that so many seeds would probably show.
    fn detectable(&self, risk: f64, seeds: usize) -> f64 {
        let deviation = self.between_seeds.max(self.of_games);
        self.margin(risk, seeds) + Z_POWER * deviation / (seeds as f64).sqrt()
    }
}

/// Rates each arm. Run `n` belongs to arm `n % arms`, and all runs have met.
pub fn contrasts(arms: usize, seeds: usize, meetings: &[Meeting]) -> Vec<Contrast> {
    let fitted = ratings::fit(arms * seeds, meetings, 0);
    let mut by_arm = vec![Vec::new(); arms];
    for (run, rating) in fitted.into_iter().enumerate() {
        by_arm[run % arms].push(rating);
    }
    let first = elos_above(&by_arm[0], 0.0);
    let mut contrasts = vec![Contrast {
        difference: Estimate::around(0.0, 0.0),
        runs: elos_above(&by_arm[0], mean(&first)),
        ..Contrast::default()
    }];
    let risk_per_arm = RISK / (arms - 1) as f64;
    for ratings in &by_arm[1..] {
        contrasts.push(contrast(ratings, &first, risk_per_arm));
    }
    contrasts
}

fn elos_above(ratings: &[Estimate], zero: f64) -> Vec<f64> {
    ratings
        .iter()
        .map(|rating| rating.elo.unwrap_or(0.0) - zero)
        .collect()
}

/// Tests the ratings of one arm's runs against the Elos of the first arm's.
fn contrast(ratings: &[Estimate], first: &[f64], risk: f64) -> Contrast {
    let seeds = ratings.len();
    let runs = elos_above(ratings, mean(first));
    let difference = mean(&runs);
    if seeds == 1 {
        return Contrast {
            difference: Estimate::around(difference, f64::INFINITY),
            runs,
            ..Contrast::default()
        };
    }
    let errors = ratings
        .iter()
        .filter_map(|rating| standard_error(rating, difference));
    let noise = Noise {
        between_seeds: (variance(&runs) + variance(first)).sqrt(),
        of_games: errors.sum::<f64>() / seeds as f64,
    };
    let would_show = |&seeds: &usize| noise.detectable(risk, seeds) < difference.abs();
    Contrast {
        difference: Estimate::around(difference, noise.margin(RISK, seeds)),
        is_significant: difference.abs() > noise.margin(risk, seeds),
        seeds_needed: (seeds + 1..=MOST_SEEDS).find(would_show),
        runs,
    }
}

/// A rating's standard error. Its interval may be lopsided, and the side towards the first arm is
/// the one that matters.
fn standard_error(rating: &Estimate, difference: f64) -> Option<f64> {
    let end = if difference > 0.0 {
        rating.low.or(rating.high)
    } else {
        rating.high.or(rating.low)
    };
    Some((end? - rating.elo?).abs() / Z95)
}

impl Contrast {
    /// What may be said of the arm `name`, against the arm `first`.
    pub fn conclusion(&self, name: &str, first: &str) -> String {
        let Estimate {
            elo: Some(elo),
            low: Some(low),
            high: Some(high),
        } = self.difference
        else {
            return format!(
                "Cannot tell {name} from {first}: one seed does not show how runs differ. \
                 Try --seeds 3."
            );
        };
        if self.is_significant {
            let word = if elo > 0.0 { "better" } else { "worse" };
            return format!(
                "{name} is {word} than {first}, by about {:.0} Elo.",
                elo.abs()
            );
        }
        let doubt = if low > 0.0 || high < 0.0 {
            "among this many arms, one may lie so far off by chance".to_owned()
        } else {
            format!("it may be {:.0} Elo worse or {high:.0} better", -low)
        };
        let advice = match self.seeds_needed {
            Some(seeds) => format!(
                "If the lead is as it seems, about {} more seeds would show it (--seeds {seeds}).",
                seeds - self.runs.len()
            ),
            None => format!("A lead this small would take more than {MOST_SEEDS} seeds to show."),
        };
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
        for second in 0..runs.len() {
            for first in 0..second {
                let score = score_of(runs[first] - runs[second]);
                let mut pairs = Pairs::default();
                for _ in 0..40 {
                    let half_points = (0..4).filter(|_| random.random_bool(score)).count();
                    pairs.0[half_points] += 1;
                }
                meetings.push(Meeting {
                    players: [first, second],
                    pairs,
                });
            }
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
                let difference = simulate(&[0.0, truth], seeds, trial)[1].difference;
                (difference.low.unwrap()..difference.high.unwrap()).contains(&truth)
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
