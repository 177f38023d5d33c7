//! A run's ratings in words, for the progress line, the final summary, `inspect` and the report.

use nutcracker_arena::Estimate;

use super::Metrics;
use crate::train::rating::{Trend, Verdict};

const NOT_RATED: &str =
    "The latest model is not rated, so it is not known whether the run still gains.";
const TOO_EARLY: &str =
    "It is too early to tell whether the run still gains; more self-play will show it.";
const REMEDY: &str = "Undo the last change of its settings, or lower training.learning_rate. \
                      A new run with --init RUN@best goes on from its best model.";

/// A difference in Elo, as far as the games bound it. `None` if they bound it on one side only, and
/// do not show who is stronger.
pub fn figure(difference: Estimate) -> Option<String> {
    match (difference.elo, difference.low, difference.high) {
        (Some(_), Some(_), Some(_)) => Some(format!("{difference} Elo")),
        (_, Some(low), _) if low > 0.0 => Some(format!("at least {low:+.0} Elo")),
        (_, _, Some(high)) if high < 0.0 => Some(format!("at most {high:+.0} Elo")),
        _ => None,
    }
}

fn comparison(difference: Estimate) -> &'static str {
    if difference.is_above(0.0) {
        "stronger than"
    } else if difference.is_below(0.0) {
        "weaker than"
    } else {
        "not yet told apart from"
    }
}

impl Verdict {
    pub fn words(self) -> &'static str {
        match self {
            Verdict::Improving => "still improving",
            Verdict::Levelling => "levelling off",
            Verdict::Declining => "getting worse",
            Verdict::Unknown => "too early to tell",
        }
    }
}

impl Trend {
    /// The gain, if it is what the verdict rests on.
    fn figure(self) -> Option<String> {
        match self.verdict {
            Verdict::Improving | Verdict::Levelling => figure(self.gain),
            Verdict::Declining if self.gain.is_below(0.0) => figure(self.gain),
            Verdict::Declining | Verdict::Unknown => None,
        }
    }

    fn phrase(self) -> String {
        let verdict = self.verdict.words();
        match self.figure() {
            Some(gain) => format!("{verdict}: {gain} in the last doubling"),
            None if self.verdict == Verdict::Unknown => format!("{verdict} its progress"),
            None => verdict.to_owned(),
        }
    }

    fn sentence(self) -> String {
        let verb = match self.verdict {
            Verdict::Unknown => return TOO_EARLY.to_owned(),
            Verdict::Declining => "changed it by",
            Verdict::Improving | Verdict::Levelling => "gained",
        };
        let verdict = self.verdict.words();
        match self.figure() {
            Some(gain) => {
                format!("The run is {verdict}: the last doubling of its games {verb} {gain}.")
            }
            None => format!("The run is {verdict}."),
        }
    }
}

impl Metrics {
    /// The last rated checkpoint against the baseline.
    pub fn rating(&self) -> Option<String> {
        figure(Estimate {
            elo: self.elo,
            low: self.elo_low,
            high: self.elo_high,
        })
    }

    /// The last rated iteration, unless that is the latest.
    pub fn earlier_rated_iteration(&self) -> Option<u64> {
        self.rated_iteration
            .filter(|&rated| rated != self.iteration)
    }

    /// The name of each model that the run is measured against, with the difference in Elo. A model
    /// that has two of these roles is listed once.
    fn differences(&self) -> Vec<(&'static str, Estimate)> {
        let summary = &self.rating_summary;
        let is_parent_shipped = summary.against_parent == summary.against_shipped;
        let mut is_parent_best = false;
        let mut differences = Vec::new();
        if let Some(difference) = summary.against_parent {
            is_parent_best = self.best_iteration == 0 && difference.is_below(0.0);
            let name = if is_parent_shipped {
                "its parent, the shipped model"
            } else {
                "its parent"
            };
            differences.push((name, difference));
        }
        if let Some(difference) = summary.against_shipped
            && !is_parent_shipped
        {
            differences.push(("the shipped model", difference));
        }
        if let Some(difference) = summary.behind_best
            && !is_parent_best
        {
            differences.push(("its best checkpoint", difference));
        }
        differences
    }

    /// Short phrases for the progress line. They name the rated iteration, as that line shows a
    /// later one. There are none if the model is not rated.
    pub fn progress_phrases(&self) -> Vec<String> {
        let Some(rated) = self.rated_iteration else {
            return Vec::new();
        };
        let trend = self.rating_summary.progress.phrase();
        let mut phrases = vec![format!("at iteration {rated} {trend}")];
        for (name, difference) in self.differences() {
            if let Some(figure) = figure(difference) {
                phrases.push(format!("{figure} against {name}"));
            }
        }
        if let Some(rating) = self.rating() {
            phrases.push(format!("{rating} against the baseline"));
        }
        phrases
    }

    pub fn progress_sentences(&self) -> Vec<String> {
        if self.rated_iteration.is_none() {
            return vec![NOT_RATED.to_owned()];
        }
        let subject = match self.earlier_rated_iteration() {
            Some(rated) => format!("At iteration {rated} it was"),
            None => "It is".to_owned(),
        };
        let trend = self.rating_summary.progress;
        let mut sentences = vec![trend.sentence()];
        for (name, difference) in self.differences() {
            let comparison = comparison(difference);
            sentences.push(match figure(difference) {
                Some(figure) => format!("{subject} {comparison} {name}: {figure}."),
                None => format!("{subject} {comparison} {name}."),
            });
        }
        if trend.verdict == Verdict::Declining {
            sentences.push(REMEDY.to_owned());
        }
        sentences
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_arena::Pairs;

    use super::*;
    use crate::train::rating::summary::{RecentMatches, Reference, VerdictInputs};

    fn rated(references: &[Reference], pairs: Pairs) -> Metrics {
        let mut recent = RecentMatches::default();
        for &reference in references {
            recent.add(100, reference, pairs);
        }
        let Estimate { elo, low, high } = pairs.elo();
        let rating_summary = recent.summary(VerdictInputs::default());
        Metrics {
            iteration: 2,
            rated_iteration: Some(2),
            rating_summary,
            elo,
            elo_low: low,
            elo_high: high,
            ..Metrics::default()
        }
    }

    #[test]
    fn no_result_of_a_few_games_is_told_with_an_endless_figure() {
        // Every match in which each of the five results occurs 0, 2, 4, 6 or 8 times.
        for code in 1..5u64.pow(5) {
            let pairs = Pairs([0, 1, 2, 3, 4].map(|digit| code / 5u64.pow(digit) % 5 * 2));
            let metrics = rated(&[Reference::HalfAge, Reference::Parent], pairs);
            let words =
                metrics.progress_sentences().join(" ") + &metrics.progress_phrases().join(" ");
            assert!(
                !words.contains("inf") && !words.contains("unbounded"),
                "{words}"
            );
            let is_unknown = metrics.rating_summary.progress.verdict == Verdict::Unknown;
            assert!(
                words.contains("too early") == is_unknown
                    && !(is_unknown && words.contains("gained")),
                "{words}"
            );
        }
    }

    #[test]
    fn a_match_is_told_of_once_and_with_the_iteration_that_played_it() {
        let metrics = rated(
            &[Reference::Parent, Reference::Shipped(1)],
            Pairs([1, 5, 20, 20, 10]),
        );
        let sentences = Metrics {
            iteration: 3,
            ..metrics
        }
        .progress_sentences();
        assert_eq!(sentences.len(), 2);
        assert!(
            sentences[1].starts_with("At iteration 2 it was stronger than its parent, the shipped"),
            "{sentences:?}"
        );
    }
}
