//! Whether a run is still worth waiting for: how it does against those whom its user cares about.

use nutcracker_arena::{Estimate, Pairs};
use serde::{Deserialize, Serialize};

/// A doubling of the games that surely gains less Elo than this is levelling off.
const WORTHWHILE_GAIN: f64 = 20.0;
/// One rating has too few games for a verdict, so those of the run's last fifth count together.
const POOLED_PARTS: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Yardstick {
    /// The run itself, at half of its games.
    HalfAge,
    Parent,
    /// By the hash of its weights, as a later program may ship another.
    Shipped(u64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Improving,
    Levelling,
    #[default]
    Unknown,
}

/// What the last doubling of the run's games has gained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trend {
    pub verdict: Verdict,
    #[serde(flatten)]
    pub gain: Lead,
}

/// An [`Estimate`], by the names that it has in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lead {
    elo: Option<f64>,
    elo_low: Option<f64>,
    elo_high: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    pub progress: Trend,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against_parent: Option<Lead>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against_shipped: Option<Lead>,
    /// The last rated checkpoint against the best, where it is surely weaker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind_best: Option<Lead>,
}

/// The recent matches against the yardsticks, each with the run's games at its time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence(Vec<(u64, Yardstick, Pairs)>);

impl Evidence {
    pub fn add(&mut self, games: u64, yardstick: Yardstick, pairs: Pairs) {
        let is_replaced =
            |old| matches!((old, yardstick), (Yardstick::Shipped(old), Yardstick::Shipped(new)) if old != new);
        self.0.retain(|&(then, old, _)| then >= games - games / POOLED_PARTS && !is_replaced(old));
        self.0.push((games, yardstick, pairs));
    }

    fn lead(&self, is_meant: fn(&Yardstick) -> bool) -> Option<Lead> {
        let matches = self.0.iter().filter(|entry| is_meant(&entry.1)).map(|entry| entry.2);
        let pairs = matches.reduce(|sum, more| Pairs(std::array::from_fn(|result| sum.0[result] + more.0[result])))?;
        Some(pairs.elo().into())
    }

    /// While most of a model's games are its ancestors', a doubling of its own is too small a step to show that it levels off.
    pub fn standing(&self, is_mostly_inherited: bool) -> Standing {
        let gain = self.lead(|yardstick| *yardstick == Yardstick::HalfAge).unwrap_or_default();
        let verdict = match gain {
            _ if gain.is_above(0.0) => Verdict::Improving,
            _ if gain.is_below(WORTHWHILE_GAIN) && !is_mostly_inherited => Verdict::Levelling,
            _ => Verdict::Unknown,
        };
        Standing {
            progress: Trend { verdict, gain },
            against_parent: self.lead(|yardstick| *yardstick == Yardstick::Parent),
            against_shipped: self.lead(|yardstick| matches!(yardstick, Yardstick::Shipped(_))),
            behind_best: None,
        }
    }
}

impl From<Estimate> for Lead {
    fn from(Estimate { elo, low, high }: Estimate) -> Lead {
        Lead { elo, elo_low: low, elo_high: high }
    }
}

impl Lead {
    pub fn estimate(self) -> Estimate {
        Estimate { elo: self.elo, low: self.elo_low, high: self.elo_high }
    }

    fn is_above(self, elo: f64) -> bool {
        self.elo_low.is_some_and(|low| low > elo)
    }

    pub fn is_below(self, elo: f64) -> bool {
        self.elo_high.is_some_and(|high| high < elo)
    }

    fn comparison(self) -> &'static str {
        match self {
            _ if self.is_above(0.0) => "stronger than",
            _ if self.is_below(0.0) => "weaker than",
            _ => "not yet told apart from",
        }
    }
}

impl Standing {
    fn leads(&self) -> impl Iterator<Item = (&'static str, Lead)> {
        let leads = [("its parent", self.against_parent), ("the shipped model", self.against_shipped)];
        leads.into_iter().filter_map(|(name, lead)| Some((name, lead?)))
    }

    /// Nothing until the run has met itself at half of its games.
    fn trend(&self) -> Option<(&'static str, Estimate)> {
        let Trend { verdict, gain } = self.progress;
        let words = ["still improving", "levelling off", "not surely improving"][verdict as usize];
        (gain != Lead::default()).then(|| (words, gain.estimate()))
    }

    /// For a progress line.
    pub fn phrases(&self) -> Vec<String> {
        let trend = self.trend().map(|(words, gain)| format!("{words}: {gain} in the last doubling"));
        trend
            .into_iter()
            .chain(self.leads().map(|(name, lead)| format!("{} against {name}", lead.estimate())))
            .collect()
    }

    pub fn sentences(&self) -> Vec<String> {
        let trend = self
            .trend()
            .map_or("Too few games are rated to say whether the run still gains.".to_owned(), |(words, gain)| {
                format!("The run is {words}: the last doubling of its games gained {gain} Elo.")
            });
        let lead = |(name, lead): (&str, Lead)| format!("It is {} {name}: {} Elo.", lead.comparison(), lead.estimate());
        [trend].into_iter().chain(self.leads().map(lead)).collect()
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_engine::random;
    use rand::distr::{Distribution, weighted::WeightedIndex};

    use super::*;

    /// How many of 1,000 runs get each verdict, after ratings of so many pairs with these chances.
    fn verdicts(pairs: usize, chances: [u32; 5]) -> [u32; 3] {
        let mut random = random::stream("verdicts", &[pairs as u64]);
        let results = WeightedIndex::new(chances).unwrap();
        let mut counts = [0; 3];
        for _ in 0..1000 {
            let mut evidence = Evidence::default();
            for games in (80..=100).step_by(4) {
                let mut played = Pairs::default();
                results.clone().sample_iter(&mut random).take(pairs).for_each(|result| played.0[result] += 1);
                evidence.add(games, Yardstick::HalfAge, played);
            }
            counts[evidence.standing(false).progress.verdict as usize] += 1;
        }
        counts
    }

    #[test]
    fn a_verdict_is_given_only_where_the_games_show_it() {
        for pairs in [1, 4, 20, 100] {
            for no_gain in [[6, 22, 44, 22, 6], [0, 2, 96, 2, 0], [25, 0, 50, 0, 25]] {
                assert!(verdicts(pairs, no_gain)[Verdict::Improving as usize] <= 50, "{pairs} of {no_gain:?}");
            }
            // About 30 Elo.
            assert!(verdicts(pairs, [4, 18, 43, 27, 8])[Verdict::Levelling as usize] <= 25, "{pairs}");
        }
        assert!(verdicts(100, [4, 18, 43, 27, 8])[Verdict::Improving as usize] > 950);
        assert!(verdicts(200, [6, 22, 44, 22, 6])[Verdict::Levelling as usize] > 900);
    }

    #[test]
    fn a_run_that_has_added_little_to_its_parent_may_improve_but_does_not_level_off() {
        let verdicts = |pairs: [u64; 5]| {
            let mut evidence = Evidence::default();
            evidence.add(100, Yardstick::HalfAge, Pairs(pairs));
            [false, true].map(|is_mostly_inherited| evidence.standing(is_mostly_inherited).progress.verdict)
        };
        assert_eq!(verdicts([60, 220, 440, 220, 60]), [Verdict::Levelling, Verdict::Unknown]);
        assert_eq!(verdicts([40, 180, 430, 270, 80]), [Verdict::Improving; 2]);
    }

    #[test]
    fn old_matches_and_those_against_another_shipped_model_are_forgotten() {
        let mut evidence = Evidence::default();
        evidence.add(70, Yardstick::Parent, Pairs([9, 0, 0, 0, 0]));
        evidence.add(90, Yardstick::Shipped(1), Pairs([9, 0, 0, 0, 0]));
        for yardstick in [Yardstick::Parent, Yardstick::Shipped(2)] {
            evidence.add(100, yardstick, Pairs([0, 0, 9, 0, 0]));
        }
        let elos = Vec::from_iter(evidence.standing(false).leads().map(|(_, lead)| lead.elo));
        assert_eq!(elos, [Some(0.0); 2]);
    }
}
