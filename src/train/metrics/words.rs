//! How a run stands, in the words that the progress line, the summary, `inspect` and the report
//! share.

use nutcracker_arena::Estimate;

use super::Metrics;
use crate::train::rating::{RatingSummary, Trend, Verdict};

const REMEDY: &str = "Undo the last change of its settings, or lower training.learning_rate. \
                      A new run with --init RUN@best goes on from its best model.";

/// A lead in Elo, as far as the games bound it. `None` where they do not even show who leads.
pub fn figure(lead: Estimate) -> Option<String> {
    match lead {
        estimate @ Estimate {
            elo: Some(_),
            low: Some(_),
            high: Some(_),
        } => Some(format!("{estimate} Elo")),
        Estimate { low: Some(low), .. } if low > 0.0 => Some(format!("at least {low:+.0} Elo")),
        Estimate {
            high: Some(high), ..
        } if high < 0.0 => Some(format!("at most {high:+.0} Elo")),
        _ => None,
    }
}

fn comparison(lead: Estimate) -> &'static str {
    match lead {
        _ if lead.is_above(0.0) => "stronger than",
        _ if lead.is_below(0.0) => "weaker than",
        _ => "not yet told apart from",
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
    /// The gain, where it is what the verdict rests on.
    fn figure(self) -> Option<String> {
        let is_telling = match self.verdict {
            Verdict::Improving | Verdict::Levelling => true,
            Verdict::Declining => self.gain.is_below(0.0),
            Verdict::Unknown => false,
        };
        figure(self.gain).filter(|_| is_telling)
    }

    fn sentence(self) -> String {
        if self.verdict == Verdict::Unknown {
            return "It is too early to tell whether the run still gains; more self-play will show it.".to_owned();
        }
        let verb = if self.verdict == Verdict::Declining {
            "changed it by"
        } else {
            "gained"
        };
        let gain = self
            .figure()
            .map(|gain| format!(": the last doubling of its games {verb} {gain}"));
        format!(
            "The run is {}{}.",
            self.verdict.words(),
            gain.unwrap_or_default()
        )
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

    /// One model may stand for several, and its match is told of once.
    fn leads(&self) -> Vec<(&'static str, Estimate)> {
        let RatingSummary {
            against_parent,
            against_shipped,
            behind_best,
            ..
        } = self.rating_summary;
        let is_parent_shipped = against_parent == against_shipped;
        let is_parent_best =
            self.best_iteration == 0 && against_parent.is_some_and(|lead| lead.is_below(0.0));
        let leads = [
            (
                if is_parent_shipped {
                    "its parent, the shipped model"
                } else {
                    "its parent"
                },
                against_parent,
            ),
            (
                "the shipped model",
                against_shipped.filter(|_| !is_parent_shipped),
            ),
            (
                "its best checkpoint",
                behind_best.filter(|_| !is_parent_best),
            ),
        ];
        leads
            .into_iter()
            .filter_map(|(name, lead)| Some((name, lead?)))
            .collect()
    }

    /// For a progress line, whose iteration is a later one. None for a model that is not rated.
    pub fn progress_phrases(&self) -> Vec<String> {
        let Some(rated) = self.rated_iteration else {
            return Vec::new();
        };
        let trend = self.rating_summary.progress;
        let mut phrases = vec![match trend.figure() {
            Some(gain) => format!("{}: {gain} in the last doubling", trend.verdict.words()),
            None if trend.verdict == Verdict::Unknown => {
                "too early to tell its progress".to_owned()
            }
            None => trend.verdict.words().to_owned(),
        }];
        for (name, lead) in self.leads() {
            phrases.extend(figure(lead).map(|lead| format!("{lead} against {name}")));
        }
        phrases.extend(
            self.rating()
                .map(|rating| format!("{rating} against the baseline")),
        );
        phrases[0] = format!("at iteration {rated} {}", phrases[0]);
        phrases
    }

    pub fn progress_sentences(&self) -> Vec<String> {
        if self.rated_iteration.is_none() {
            return vec![
                "The latest model is not rated, so it is not known whether the run still gains."
                    .to_owned(),
            ];
        }
        let subject = match self.earlier_rated_iteration() {
            Some(rated) => format!("At iteration {rated} it was"),
            None => "It is".to_owned(),
        };
        let mut sentences = vec![self.rating_summary.progress.sentence()];
        for (name, lead) in self.leads() {
            let figure = figure(lead)
                .map(|figure| format!(": {figure}"))
                .unwrap_or_default();
            sentences.push(format!("{subject} {} {name}{figure}.", comparison(lead)));
        }
        if self.rating_summary.progress.verdict == Verdict::Declining {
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
        let mut evidence = RecentMatches::default();
        references
            .iter()
            .for_each(|&reference| evidence.add(100, reference, pairs));
        let Estimate { elo, low, high } = pairs.elo();
        let rating_summary = evidence.rating_summary(VerdictInputs::default());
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
