//! Whether a run is still worth waiting for: how it does against those whom its user cares about.

use nutcracker_arena::{Estimate, Pairs};
use serde::{Deserialize, Serialize};

use super::elo_fields::{EloFields, optional};

/// A doubling of the games that surely gains less Elo than this is levelling off.
const WORTHWHILE_GAIN: f64 = 20.0;
/// The best of many checkpoints owes some of its lead to luck, so a run has fallen only once it is
/// surely further behind.
const SURE_FALL: f64 = 20.0;
/// One rating has too few games for a verdict, so those of the run's last fifth count together.
const POOLED_PARTS: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reference {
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
    Declining,
    #[default]
    Unknown,
}

/// What the last doubling of the run's games has gained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredTrend")]
pub struct Trend {
    pub verdict: Verdict,
    #[serde(flatten, with = "EloFields")]
    pub gain: Estimate,
}

#[derive(Deserialize)]
struct StoredTrend {
    verdict: Verdict,
    #[serde(flatten, with = "EloFields")]
    gain: Estimate,
}

impl From<StoredTrend> for Trend {
    /// Runs of 0.2.0 hold a sure loss as `levelling` or `unknown`.
    fn from(StoredTrend { verdict, gain }: StoredTrend) -> Trend {
        Trend {
            verdict: if gain.is_below(0.0) {
                Verdict::Declining
            } else {
                verdict
            },
            gain,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RatingSummary {
    pub progress: Trend,
    #[serde(with = "optional", skip_serializing_if = "Option::is_none")]
    pub against_parent: Option<Estimate>,
    #[serde(with = "optional", skip_serializing_if = "Option::is_none")]
    pub against_shipped: Option<Estimate>,
    /// The last rated checkpoint against the best, where it is surely weaker.
    #[serde(with = "optional", skip_serializing_if = "Option::is_none")]
    pub behind_best: Option<Estimate>,
}

/// What a verdict needs beside the matches against the yardsticks.
#[derive(Clone, Copy, Debug, Default)]
pub struct VerdictInputs {
    pub last_verdict: Verdict,
    /// While most of a model's games are its ancestors', a doubling of its own is too small a step
    /// to show that it levels off.
    pub is_mostly_inherited: bool,
    /// The last rated checkpoint against the best, where it is surely weaker.
    pub behind_best: Option<Estimate>,
    /// Whether the best lies within the last doubling of the run's games, whose gain may then hide
    /// a fall.
    pub is_best_recent: bool,
}

/// The recent matches against the yardsticks, each with the run's games at its time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RecentMatches(Vec<(u64, Reference, Pairs)>);

impl RecentMatches {
    /// Forgets the matches that are too old for a run of so many games.
    pub fn age(&mut self, games: u64) {
        self.0
            .retain(|&(then, ..)| then >= games - games / POOLED_PARTS);
    }

    pub fn add(&mut self, games: u64, reference: Reference, pairs: Pairs) {
        self.age(games);
        let is_replaced = |old| matches!((old, reference), (Reference::Shipped(old), Reference::Shipped(new)) if old != new);
        self.0.retain(|&(_, old, _)| !is_replaced(old));
        // After a sudden change, the earlier matches tell of another model.
        if self
            .lead(|old| *old == reference)
            .is_some_and(|earlier| are_apart(earlier, pairs.elo()))
        {
            self.0.retain(|&(then, ..)| then == games);
        }
        self.0.push((games, reference, pairs));
    }

    fn lead(&self, is_meant: impl Fn(&Reference) -> bool) -> Option<Estimate> {
        let matches = self
            .0
            .iter()
            .filter(|entry| is_meant(&entry.1))
            .map(|entry| entry.2);
        let pairs = matches.reduce(|mut sum, more| {
            sum += more;
            sum
        })?;
        Some(pairs.elo())
    }

    pub fn rating_summary(&self, inputs: VerdictInputs) -> RatingSummary {
        let gain = self
            .lead(|reference| *reference == Reference::HalfAge)
            .unwrap_or_default();
        RatingSummary {
            progress: Trend {
                verdict: verdict(gain, inputs),
                gain,
            },
            against_parent: self.lead(|reference| *reference == Reference::Parent),
            against_shipped: self.lead(|reference| matches!(reference, Reference::Shipped(_))),
            behind_best: inputs.behind_best,
        }
    }
}

fn verdict(gain: Estimate, inputs: VerdictInputs) -> Verdict {
    let VerdictInputs {
        last_verdict,
        is_mostly_inherited,
        behind_best,
        is_best_recent,
    } = inputs;
    let is_recovering = gain.is_above(0.0) && !is_best_recent;
    let has_fallen = behind_best.is_some_and(|lead| lead.is_below(-SURE_FALL)) && !is_recovering;
    if has_fallen || gain.is_below(0.0) {
        return Verdict::Declining;
    }
    if gain.is_above(0.0) {
        return Verdict::Improving;
    }
    if gain.is_below(WORTHWHILE_GAIN) && !is_mostly_inherited {
        return Verdict::Levelling;
    }
    // A match that is too short to confirm the last verdict does not overturn it, if it points the
    // same way.
    let likeliest = likeliest(gain);
    let still_holds = match last_verdict {
        Verdict::Improving => likeliest.is_some_and(|elo| elo > 0.0),
        Verdict::Levelling => likeliest.is_some_and(|elo| elo.abs() < WORTHWHILE_GAIN),
        Verdict::Declining => likeliest.is_some_and(|elo| elo < -WORTHWHILE_GAIN),
        Verdict::Unknown => false,
    };
    if still_holds {
        last_verdict
    } else {
        Verdict::Unknown
    }
}

fn are_apart(one: Estimate, other: Estimate) -> bool {
    other.high.is_some_and(|high| one.is_above(high))
        || other.low.is_some_and(|low| one.is_below(low))
}

/// The likeliest Elo: infinite if one side won every game, and `None` if no game was played.
fn likeliest(estimate: Estimate) -> Option<f64> {
    match (estimate.elo, estimate.low, estimate.high) {
        (None, Some(_), None) => Some(f64::INFINITY),
        (None, None, Some(_)) => Some(f64::NEG_INFINITY),
        (elo, ..) => elo,
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_engine::random;
    use rand::distr::Distribution;
    use rand::distr::weighted::WeightedIndex;

    use super::*;

    /// How many of 1,000 runs get each verdict, after ratings of so many pairs with these chances.
    fn verdicts(pairs: usize, chances: [u32; 5]) -> [u32; 4] {
        let mut random = random::stream("verdicts", &[pairs as u64]);
        let results = WeightedIndex::new(chances).unwrap();
        let mut counts = [0; 4];
        for _ in 0..1000 {
            let mut evidence = RecentMatches::default();
            for games in (80..=100).step_by(4) {
                let mut played = Pairs::default();
                results
                    .clone()
                    .sample_iter(&mut random)
                    .take(pairs)
                    .for_each(|result| played.0[result] += 1);
                evidence.add(games, Reference::HalfAge, played);
            }
            counts[evidence
                .rating_summary(VerdictInputs::default())
                .progress
                .verdict as usize] += 1;
        }
        counts
    }

    #[test]
    fn a_verdict_is_given_only_where_the_games_show_it() {
        for pairs in [1, 4, 20, 100] {
            for no_gain in [[6, 22, 44, 22, 6], [0, 2, 96, 2, 0], [25, 0, 50, 0, 25]] {
                let counts = verdicts(pairs, no_gain);
                for wrong in [Verdict::Improving, Verdict::Declining] {
                    assert!(
                        counts[wrong as usize] <= 50,
                        "{pairs} of {no_gain:?}: {counts:?}"
                    );
                }
            }
            // About 30 Elo.
            assert!(
                verdicts(pairs, [4, 18, 43, 27, 8])[Verdict::Levelling as usize] <= 25,
                "{pairs}"
            );
        }
        assert!(verdicts(100, [4, 18, 43, 27, 8])[Verdict::Improving as usize] > 950);
        assert!(verdicts(200, [6, 22, 44, 22, 6])[Verdict::Levelling as usize] > 900);
        assert!(verdicts(100, [8, 27, 43, 18, 4])[Verdict::Declining as usize] > 950);
    }

    #[test]
    fn a_collapse_is_not_hidden_by_the_gains_before_it() {
        let mut evidence = RecentMatches::default();
        evidence.add(90, Reference::HalfAge, Pairs([10, 30, 100, 160, 100]));
        let behind_best = Some(Estimate::around(-200.0, 50.0));
        let verdict = |evidence: &RecentMatches, behind_best, is_best_recent| {
            evidence
                .rating_summary(VerdictInputs {
                    behind_best,
                    is_best_recent,
                    ..VerdictInputs::default()
                })
                .progress
                .verdict
        };
        assert_eq!(verdict(&evidence, behind_best, true), Verdict::Declining);
        assert_eq!(verdict(&evidence, behind_best, false), Verdict::Improving);
        evidence.add(100, Reference::HalfAge, Pairs([30, 8, 2, 0, 0]));
        assert_eq!(verdict(&evidence, None, false), Verdict::Declining);
    }

    #[test]
    fn a_short_match_overturns_a_verdict_only_if_it_points_another_way() {
        let after_improving = |pairs: [u64; 5]| {
            let inputs = VerdictInputs {
                last_verdict: Verdict::Improving,
                ..VerdictInputs::default()
            };
            verdict(Pairs(pairs).elo(), inputs)
        };
        assert_eq!(
            [[0, 0, 1, 2, 1], [0, 0, 0, 0, 2]].map(after_improving),
            [Verdict::Improving; 2]
        );
        assert_eq!(
            [[1, 2, 1, 0, 0], [2, 0, 0, 0, 0]].map(after_improving),
            [Verdict::Unknown; 2]
        );
    }

    #[test]
    fn a_sure_loss_that_was_stored_as_levelling_is_read_as_declining() {
        let stored = r#"{"verdict":"levelling","elo":-433.0,"elo_low":null,"elo_high":-300.0}"#;
        assert_eq!(
            serde_json::from_str::<Trend>(stored).unwrap().verdict,
            Verdict::Declining
        );
    }

    #[test]
    fn a_run_that_has_added_little_to_its_parent_may_improve_but_does_not_level_off() {
        let verdicts = |pairs: [u64; 5]| {
            let mut evidence = RecentMatches::default();
            evidence.add(100, Reference::HalfAge, Pairs(pairs));
            [false, true].map(|is_mostly_inherited| {
                evidence
                    .rating_summary(VerdictInputs {
                        is_mostly_inherited,
                        ..VerdictInputs::default()
                    })
                    .progress
                    .verdict
            })
        };
        assert_eq!(
            verdicts([60, 220, 440, 220, 60]),
            [Verdict::Levelling, Verdict::Unknown]
        );
        assert_eq!(verdicts([40, 180, 430, 270, 80]), [Verdict::Improving; 2]);
    }

    #[test]
    fn old_matches_and_those_against_another_shipped_model_are_forgotten() {
        let mut evidence = RecentMatches::default();
        evidence.add(70, Reference::Parent, Pairs([9, 0, 0, 0, 0]));
        evidence.add(90, Reference::Shipped(1), Pairs([9, 0, 0, 0, 0]));
        for reference in [Reference::Parent, Reference::Shipped(2)] {
            evidence.add(100, reference, Pairs([0, 0, 9, 0, 0]));
        }
        let RatingSummary {
            against_parent,
            against_shipped,
            ..
        } = evidence.rating_summary(VerdictInputs::default());
        assert_eq!(
            [against_parent, against_shipped].map(|lead| lead.unwrap().elo),
            [Some(0.0); 2]
        );
    }
}
