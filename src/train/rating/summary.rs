//! Whether a run is still gaining, and how it compares with its parent and the shipped model.

use nutcracker_arena::{Estimate, Pairs};
use serde::{Deserialize, Serialize};

use super::elo_fields::{EloFields, optional};

/// A run is levelling off if a doubling of its games surely gains less Elo than this.
const WORTHWHILE_GAIN: f64 = 20.0;
/// The best of many checkpoints is partly the luckiest. So a run counts as having fallen only when
/// it is surely more than this far behind its best.
const SURE_FALL: f64 = 20.0;
/// One rating has too few games for a verdict, so the ratings of the run's last fifth are pooled.
const POOLED_PARTS: u64 = 5;

/// A model that the run's progress is measured against.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reference {
    /// The run itself, at half of its games.
    HalfAge,
    Parent,
    /// The shipped model, with the hash of its weights, as a later program may ship another.
    Shipped(u64),
}

impl Reference {
    fn is_shipped(self) -> bool {
        matches!(self, Reference::Shipped(_))
    }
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
    fn from(stored: StoredTrend) -> Trend {
        let StoredTrend { mut verdict, gain } = stored;
        if gain.is_below(0.0) {
            verdict = Verdict::Declining;
        }
        Trend { verdict, gain }
    }
}

/// What the ratings say of a run. These are fields of each line of its log.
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

/// What a verdict needs besides the recent matches.
#[derive(Clone, Copy, Debug, Default)]
pub struct VerdictInputs {
    pub last_verdict: Verdict,
    /// Whether most of the model's games are its ancestors'. A doubling of its own games is then
    /// too small a step to show that it levels off.
    pub is_mostly_inherited: bool,
    /// The last rated checkpoint against the best, where it is surely weaker.
    pub behind_best: Option<Estimate>,
    /// Whether the best checkpoint is from the last doubling of the run's games. That doubling can
    /// then show a gain even though the run has fallen since.
    pub is_best_recent: bool,
}

/// The recent matches, each as the run's games at the time, the opponent, and the result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RecentMatches(Vec<(u64, Reference, Pairs)>);

impl RecentMatches {
    /// Forgets the matches that are too old for a run of so many games.
    pub fn forget_old(&mut self, games: u64) {
        let oldest = games - games / POOLED_PARTS;
        self.0.retain(|&(then, ..)| then >= oldest);
    }

    /// Adds a match that the run played when it had so many games.
    pub fn add(&mut self, games: u64, reference: Reference, pairs: Pairs) {
        self.forget_old(games);
        if reference.is_shipped() {
            // Results against another release of the shipped model do not compare with this one.
            self.0
                .retain(|&(_, old, _)| old == reference || !old.is_shipped());
        }
        // After a sudden change, the earlier matches no longer describe the model.
        if let Some(earlier) = self.pooled(|old| old == reference)
            && are_apart(earlier, pairs.elo())
        {
            self.0.retain(|&(then, ..)| then == games);
        }
        self.0.push((games, reference, pairs));
    }

    /// The difference in Elo over all matches against such a reference. `None` if there are none.
    fn pooled(&self, is_meant: impl Fn(Reference) -> bool) -> Option<Estimate> {
        let mut total: Option<Pairs> = None;
        for &(_, reference, pairs) in &self.0 {
            if is_meant(reference) {
                *total.get_or_insert_default() += pairs;
            }
        }
        total.map(|pairs| pairs.elo())
    }

    pub fn summary(&self, inputs: VerdictInputs) -> RatingSummary {
        let gain = self
            .pooled(|reference| reference == Reference::HalfAge)
            .unwrap_or_default();
        RatingSummary {
            progress: Trend {
                verdict: verdict(gain, inputs),
                gain,
            },
            against_parent: self.pooled(|reference| reference == Reference::Parent),
            against_shipped: self.pooled(Reference::is_shipped),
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
    let has_fallen =
        behind_best.is_some_and(|difference| difference.is_below(-SURE_FALL)) && !is_recovering;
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

/// Whether two intervals do not overlap.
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

    /// How many of 1,000 runs get each verdict, after ratings of so many pairs whose five results
    /// have these weights.
    fn verdicts(pairs: usize, weights: [u32; 5]) -> [u32; 4] {
        let mut random = random::stream("verdicts", &[pairs as u64]);
        let results = WeightedIndex::new(weights).unwrap();
        let mut counts = [0; 4];
        for _ in 0..1000 {
            let mut recent = RecentMatches::default();
            for games in (80..=100).step_by(4) {
                let mut played = Pairs::default();
                for _ in 0..pairs {
                    played.0[results.sample(&mut random)] += 1;
                }
                recent.add(games, Reference::HalfAge, played);
            }
            let summary = recent.summary(VerdictInputs::default());
            counts[summary.progress.verdict as usize] += 1;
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
        let mut recent = RecentMatches::default();
        recent.add(90, Reference::HalfAge, Pairs([10, 30, 100, 160, 100]));
        let behind_best = Some(Estimate::around(-200.0, 50.0));
        let verdict = |recent: &RecentMatches, behind_best, is_best_recent| {
            recent
                .summary(VerdictInputs {
                    behind_best,
                    is_best_recent,
                    ..VerdictInputs::default()
                })
                .progress
                .verdict
        };
        assert_eq!(verdict(&recent, behind_best, true), Verdict::Declining);
        assert_eq!(verdict(&recent, behind_best, false), Verdict::Improving);
        recent.add(100, Reference::HalfAge, Pairs([30, 8, 2, 0, 0]));
        assert_eq!(verdict(&recent, None, false), Verdict::Declining);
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
            let mut recent = RecentMatches::default();
            recent.add(100, Reference::HalfAge, Pairs(pairs));
            [false, true].map(|is_mostly_inherited| {
                recent
                    .summary(VerdictInputs {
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
        let mut recent = RecentMatches::default();
        recent.add(70, Reference::Parent, Pairs([9, 0, 0, 0, 0]));
        recent.add(90, Reference::Shipped(1), Pairs([9, 0, 0, 0, 0]));
        for reference in [Reference::Parent, Reference::Shipped(2)] {
            recent.add(100, reference, Pairs([0, 0, 9, 0, 0]));
        }
        let RatingSummary {
            against_parent,
            against_shipped,
            ..
        } = recent.summary(VerdictInputs::default());
        assert_eq!(
            [against_parent, against_shipped].map(|difference| difference.unwrap().elo),
            [Some(0.0); 2]
        );
    }
}
