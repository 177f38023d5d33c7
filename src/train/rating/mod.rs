//! Measures a run's checkpoints by matches, within a fixed share of the run's simulations.
//!
//! A checkpoint plays a fixed baseline and earlier checkpoints, which gives it an Elo rating and
//! decides which is `best`. It also plays a few *references*, such as the run at half of its games,
//! and those results say whether the run still gains (`summary.rs`). `matches.rs` picks the
//! opponents, and `playing.rs` plays the matches.

mod elo_fields;
mod matches;
mod playing;
pub mod summary;

use std::collections::BTreeMap;

use matches::{LEAST_PAIRS, MatchList, Opponent, PlannedMatch, Rating};
pub use matches::{RatingContext, Rival};
use nutcracker_arena::ratings::{self, Meeting};
use nutcracker_arena::{Estimate, Match, Pairs, Tally};
use nutcracker_engine::game::Game;
use nutcracker_engine::{Model, Result};
use nutcracker_store::config::Baseline;
pub use playing::{Background, play};
use serde::{Deserialize, Serialize};
pub use summary::{RatingSummary, Trend, Verdict};
use summary::{RecentMatches, Reference, VerdictInputs};

use super::schedule::is_milestone;

/// The settings that decide what a rating means.
pub const RATING_KEYS: [&str; 4] = [
    "evaluation.simulations",
    "evaluation.baseline",
    "evaluation.baseline_nodes",
    "evaluation.sharp_openings",
];
/// Besides the milestones, every so many iterations are rated.
const INTERVAL: u64 = 16;
/// The most pairs of a rating on a GPU, which plays them all at once.
const MOST_BACKGROUND_PAIRS: u64 = 256;
/// Stored games add nothing to the budget, so the rating after them has a fixed number of pairs.
const PAIRS_AFTER_STORED_GAMES: u64 = 48;
/// A rating counts as recent until the run's games have grown by one part in so many.
const RECENT_PARTS: u64 = 4;
/// A game's cost in searches: the guess before the first rating, and the least that is ever
/// assumed. The floor bounds the number of games where the search proves everything at once.
const TYPICAL_SEARCHES: f64 = 80.0;
const FEWEST_SEARCHES: f64 = 4.0;
/// How far a checkpoint may be from half of the run's games, in doublings, and still stand for it.
const HALF_AGE_TOLERANCE: f64 = 0.45;

/// The result of a checkpoint's match.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Pairing {
    iteration: u64,
    /// Another checkpoint's iteration, or `None` for the baseline.
    opponent: Option<u64>,
    pairs: Pairs,
}

/// All that a run remembers of its ratings. It is saved in the run's state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ratings {
    /// The simulations that rating may still spend. Self-play adds `evaluation.share` of its own.
    #[serde(rename = "credit")]
    pub budget: f64,
    /// The simulations that a game took in the last rating.
    game_cost: Option<f64>,
    pairings: Vec<Pairing>,
    /// The best checkpoint. It is the latest one, unless matches have shown another to be better.
    pub best: u64,
    /// What `best` was when an unrated model took its place. The next rated model plays it.
    displaced: Option<u64>,
    /// Whether the last rating says nothing about the latest model.
    is_outdated: bool,
    verdict: Verdict,
    /// The run's games at each checkpoint. An older run lacks them.
    games: BTreeMap<u64, u64>,
    #[serde(rename = "evidence")]
    recent: RecentMatches,
    /// Whether the run has played fewer games than its ancestors count for.
    is_mostly_inherited: bool,
    /// The checkpoint whose matches are being played in the background. A stop loses those.
    #[serde(skip)]
    pub being_rated: Option<u64>,
}

/// Rating a new model.
impl Ratings {
    /// Rates the model, if it is due and the budget allows.
    pub fn rate<G: Game>(&mut self, model: &Model, context: &RatingContext<G>) -> Result<()> {
        self.register(model);
        let Some((rating, matches)) = self.plan_if_due(model, context) else {
            self.leave_unrated(model, context);
            return Ok(());
        };
        let tallies = play(context.config, &matches)?;
        self.budget -= self.record(&rating, &tallies, context) as f64;
        Ok(())
    }

    /// The same without waiting: a rating's results are recorded with the first model after they
    /// have come in, and no other is begun meanwhile. Only the last model of a call waits.
    pub fn rate_in_background<G: Game>(
        &mut self,
        model: &Model,
        context: &RatingContext<G>,
        background: &mut Background,
        ends_call: bool,
    ) -> Result<()> {
        let ended = if ends_call {
            background.wait()?
        } else {
            background.take_if_ended()?
        };
        if let Some((rating, tallies)) = ended {
            self.record(&rating, &tallies, context);
            self.being_rated = None;
        }
        let largest_rating =
            2.0 * MOST_BACKGROUND_PAIRS as f64 * self.cost_of_a_game(model, context);
        self.budget = self.budget.min(largest_rating);
        if ends_call {
            return self.rate(model, context);
        }

        self.register(model);
        if !background.is_busy()
            && let Some((rating, matches)) = self.plan_if_due(model, context)
        {
            // It is planned to cost the whole budget, and the next rating's grows meanwhile.
            self.budget = 0.0;
            self.being_rated = Some(model.progress.iteration);
            background.start(rating, matches, context.config, context.stop);
        }
        self.leave_unrated(model, context);
        Ok(())
    }

    /// Stored games may change a model in any way, so no earlier rating holds for it. After the
    /// last of them it plays the models that it would replace, if there are any.
    pub fn rate_after_stored_games<G: Game>(
        &mut self,
        model: &Model,
        is_last: bool,
        context: &RatingContext<G>,
    ) -> Result<()> {
        self.register(model);
        self.mark_outdated(model);
        let has_rival = has_parent(model) || self.best_rated().is_some();
        if is_last
            && has_rival
            && context.config.evaluation.share > 0.0
            && let Some((rating, matches)) =
                self.plan(model, None, PAIRS_AFTER_STORED_GAMES, context)
        {
            self.record(&rating, &play(context.config, &matches)?, context);
        }
        Ok(())
    }

    fn register(&mut self, model: &Model) {
        let own = model.progress;
        self.games.insert(own.iteration, own.games);
        self.is_mostly_inherited = model.age().games > 2 * own.games;
    }

    fn leave_unrated<G: Game>(&mut self, model: &Model, context: &RatingContext<G>) {
        if context.config.evaluation.share == 0.0 {
            self.mark_outdated(model);
        } else if !self.keeps_best_from(model) {
            self.make_best_unrated(model);
        }
    }

    fn mark_outdated(&mut self, model: &Model) {
        self.is_outdated = true;
        self.recent = RecentMatches::default();
        self.verdict = Verdict::Unknown;
        self.make_best_unrated(model);
    }

    fn make_best_unrated(&mut self, model: &Model) {
        self.displaced = self.best_rated();
        self.best = model.progress.iteration;
    }

    /// Whether the last rating is a reason not to make an unrated model `best`. It is if it is
    /// recent, or if it preferred an earlier checkpoint to a later one.
    fn keeps_best_from(&self, model: &Model) -> bool {
        let Some(newest) = self.newest() else {
            return false;
        };
        let is_recent = self
            .games
            .get(&newest)
            .is_some_and(|&then| model.progress.games <= then + then / RECENT_PARTS);
        !self.is_outdated && (is_recent || self.best < newest)
    }

    /// The simulations that a game of a rating is expected to take.
    fn cost_of_a_game<G: Game>(&self, model: &Model, context: &RatingContext<G>) -> f64 {
        if let Some(cost) = self.game_cost {
            return cost;
        }
        let settings = &context.config.evaluation;
        let own = TYPICAL_SEARCHES * settings.simulations as f64;
        if settings.baseline != Baseline::Uct {
            return own;
        }
        // The first rating is mostly against the baseline, and `uct` takes far more than a model.
        let turns = model.progress.positions as f64 / model.progress.games.max(1) as f64;
        own.max(turns / 2.0 * (settings.simulations + settings.baseline_nodes) as f64)
    }

    /// A rating that spends the budget, if the model is due for one.
    fn plan_if_due<G: Game>(
        &self,
        model: &Model,
        context: &RatingContext<G>,
    ) -> Option<(Rating, Vec<Match<G>>)> {
        let iteration = model.progress.iteration;
        let is_due = is_milestone(iteration) || iteration.is_multiple_of(INTERVAL);
        if !is_due || context.config.evaluation.share == 0.0 {
            return None;
        }
        let games = self.budget / self.cost_of_a_game(model, context);
        self.plan(model, self.half_age(model), (games / 2.0) as u64, context)
    }

    /// A rating with so many pairs of games. `None` if they are too few for the required matches.
    fn plan<G: Game>(
        &self,
        model: &Model,
        half_age: Option<u64>,
        pairs: u64,
        context: &RatingContext<G>,
    ) -> Option<(Rating, Vec<Match<G>>)> {
        let most_matches = (pairs / LEAST_PAIRS) as usize;
        if most_matches == 0 {
            return None;
        }
        let list = self.plan_matches(model, half_age, context);
        let rating = Rating {
            progress: model.progress,
            has_parent: has_parent(model),
            matches: list.choose(most_matches)?,
        };
        let matches = context.matches_of(&rating, pairs);
        Some((rating, matches))
    }

    /// The matches that are worth playing, the most informative first.
    fn plan_matches<G: Game>(
        &self,
        model: &Model,
        half_age: Option<u64>,
        context: &RatingContext<G>,
    ) -> MatchList {
        let mut list = MatchList::default();
        // The parent is checkpoint 0, and gets its own rating along with the run's first.
        let parent = if has_parent(model) {
            context.checkpoint(0)
        } else {
            None
        };
        if let Some(parent) = &parent
            && self.pairings.is_empty()
        {
            list.add_baseline(&parent.model);
        }
        list.add_baseline(model);

        if let Some(parent) = parent {
            list.against(model, parent)
                .require()
                .count_as(Reference::Parent);
        }
        if let Some(earlier) = half_age.and_then(|iteration| context.checkpoint(iteration)) {
            list.against(model, earlier)
                .require()
                .count_as(Reference::HalfAge);
        }
        if let Some(shipped) = context.shipped(&model.rules) {
            let reference = Reference::Shipped(shipped.weights_hash);
            list.against(model, shipped).count_as(reference);
        }
        if let Some(best) = self
            .best_rated()
            .and_then(|iteration| context.checkpoint(iteration))
        {
            let planned = list.against(model, best);
            if self.is_outdated {
                planned.require();
            }
        }
        list
    }

    /// The milestone whose games are nearest to half of the model's, unless none is near.
    fn half_age(&self, model: &Model) -> Option<u64> {
        let now = model.progress;
        let mut nearest = None;
        let mut least_distance = HALF_AGE_TOLERANCE;
        for old in (1..now.iteration).filter(|&old| is_milestone(old)) {
            let growth = match self.games.get(&old) {
                Some(&games) => now.games as f64 / games as f64,
                None => now.iteration as f64 / old as f64,
            };
            let distance = (growth.log2() - 1.0).abs();
            if distance < least_distance {
                nearest = Some(old);
                least_distance = distance;
            }
        }
        nearest
    }

    /// Takes in the result of each of a rating's matches, and returns their cost in simulations.
    fn record<G: Game>(
        &mut self,
        rating: &Rating,
        tallies: &[Tally],
        context: &RatingContext<G>,
    ) -> u64 {
        self.recent.forget_old(rating.progress.games);
        let mut cost = 0;
        let mut games = 0;
        for (planned, tally) in rating.matches.iter().zip(tallies) {
            cost += context.cost(&planned.opponent, tally);
            games += tally.games();
            self.record_match(planned, tally.pairs);
        }
        let least_cost = FEWEST_SEARCHES * context.config.evaluation.simulations as f64;
        self.game_cost = Some((cost as f64 / games.max(1) as f64).max(least_cost));

        let best = self.choose_best(rating.has_parent);
        self.best = best.unwrap_or(rating.progress.iteration);
        self.displaced = None;
        self.is_outdated = false;
        self.verdict = self.summary().progress.verdict;
        cost
    }

    fn record_match(&mut self, planned: &PlannedMatch, pairs: Pairs) {
        let progress = planned.model.progress;
        for &reference in &planned.references {
            self.recent.add(progress.games, reference, pairs);
        }
        let opponent = match &planned.opponent {
            Opponent::Baseline => None,
            // The shipped model is not part of the run's table of ratings.
            Opponent::Rival(rival) if rival.iteration.is_none() => return,
            Opponent::Rival(rival) => rival.iteration,
        };
        self.pairings.push(Pairing {
            iteration: progress.iteration,
            opponent,
            pairs,
        });
    }

    /// The highest of many noisy ratings is mostly luck. So a parent stays the best until another
    /// checkpoint is surely stronger, and among the others the newest does.
    fn choose_best(&self, has_parent: bool) -> Option<u64> {
        let table = if has_parent && self.is_rated(0) {
            let mut table = self.elos_above(Some(0));
            table.retain(|&(iteration, elo)| iteration == 0 || elo.is_above(0.0));
            table
        } else {
            self.elos_above(None)
        };
        let &(highest, _) = table.iter().max_by(|(_, left), (_, right)| {
            left.elo.unwrap_or(0.0).total_cmp(&right.elo.unwrap_or(0.0))
        })?;
        let &(last, _) = table.last()?;
        if Some(last) == self.newest() && self.newest_behind(highest).is_none() {
            return Some(last);
        }
        Some(highest)
    }
}

/// Reading and pruning the results.
impl Ratings {
    /// The last rated iteration.
    pub fn newest(&self) -> Option<u64> {
        self.pairings.last().map(|pairing| pairing.iteration)
    }

    /// The best of the checkpoints that are rated.
    pub fn best_rated(&self) -> Option<u64> {
        let best = self.displaced.unwrap_or(self.best);
        self.is_rated(best).then_some(best)
    }

    /// The last rated iteration with its Elo above the baseline, unless that is outdated.
    pub fn newest_rating(&self) -> Option<(u64, Estimate)> {
        if self.is_outdated {
            return None;
        }
        self.elos_above(None).pop()
    }

    pub fn summary(&self) -> RatingSummary {
        if self.is_outdated {
            return RatingSummary::default();
        }
        let newest_games = self.newest().and_then(|newest| self.games.get(&newest));
        let is_best_recent = match (self.games.get(&self.best), newest_games) {
            (Some(&best_games), Some(&newest_games)) => 2 * best_games > newest_games,
            _ => false,
        };
        self.recent.summary(VerdictInputs {
            last_verdict: self.verdict,
            is_mostly_inherited: self.is_mostly_inherited,
            behind_best: self.newest_behind(self.best),
            is_best_recent,
        })
    }

    /// Forgets the results of checkpoints that are gone, which bounds the work of a fit.
    pub fn retain(&mut self, is_kept: impl Fn(u64) -> bool) {
        self.pairings
            .retain(|pairing| is_kept(pairing.iteration) && pairing.opponent.is_none_or(&is_kept));
        self.games.retain(|&iteration, _| is_kept(iteration));
    }

    /// Forgets all results, when they no longer compare with new ones.
    pub fn reset(&mut self) {
        self.pairings = Vec::new();
        self.game_cost = None;
        self.recent = RecentMatches::default();
        self.verdict = Verdict::Unknown;
    }

    fn is_rated(&self, iteration: u64) -> bool {
        self.pairings
            .iter()
            .any(|pairing| pairing.iteration == iteration)
    }

    /// Fits all results, and returns each rated iteration, in rising order, with its Elo above the
    /// anchor. That is a rated iteration, or `None` for the baseline.
    fn elos_above(&self, anchor: Option<u64>) -> Vec<(u64, Estimate)> {
        let mut rated: Vec<u64> = self
            .pairings
            .iter()
            .map(|pairing| pairing.iteration)
            .collect();
        rated.dedup();
        // The fit numbers its players: first the rated checkpoints, and then the baseline.
        let baseline = rated.len();
        let number_of = |player: Option<u64>| match player {
            Some(iteration) => rated.binary_search(&iteration).ok(),
            None => Some(baseline),
        };
        let mut meetings = Vec::new();
        for pairing in &self.pairings {
            if let Some(first) = number_of(Some(pairing.iteration))
                && let Some(second) = number_of(pairing.opponent)
            {
                meetings.push(Meeting {
                    players: [first, second],
                    pairs: pairing.pairs,
                });
            }
        }
        let anchor = number_of(anchor).unwrap_or(baseline);
        let elos = ratings::fit(rated.len() + 1, &meetings, anchor);
        rated.into_iter().zip(elos).collect()
    }

    /// The Elo of the last rated checkpoint against another, if it is surely weaker.
    fn newest_behind(&self, other: u64) -> Option<Estimate> {
        if !self.is_rated(other) {
            return None;
        }
        let (_, difference) = self.elos_above(Some(other)).pop()?;
        difference.is_below(0.0).then_some(difference)
    }
}

fn has_parent(model: &Model) -> bool {
    model.parents.iter().any(|parent| parent.began_a_run)
}

#[cfg(test)]
mod tests {
    use std::sync::OnceLock;

    use nutcracker_engine::Stop;
    use nutcracker_store::run_folder::RunFolder;
    use nutcracker_testing::{noisy_model, setup};

    use super::*;

    #[test]
    fn a_run_levels_off_only_once_it_has_as_many_games_as_its_parent() {
        let (game, config) = setup("network.width=16");
        let mut parent = noisy_model(&game, &config.network);
        parent.progress.games = 1000;
        let verdict = |games: u64| {
            let mut model = parent.child(&game, &config.network, 0).unwrap();
            model.progress.games = games;
            let mut ratings = Ratings::default();
            ratings
                .recent
                .add(games, Reference::HalfAge, Pairs([60, 220, 440, 220, 60]));
            ratings.register(&model);
            ratings.summary().progress.verdict
        };
        assert_eq!(
            [999, 1000].map(verdict),
            [Verdict::Unknown, Verdict::Levelling]
        );
    }

    #[test]
    fn the_first_rating_against_uct_keeps_to_its_budget() {
        let (game, config) = setup("network.width=16 evaluation.baseline=uct");
        let mut model = noisy_model(&game, &config.network);
        model.progress.iteration = 1;
        model.progress.games = 10;
        model.progress.positions = 1000;
        let context = RatingContext {
            game: &game,
            config: &config,
            folder: &RunFolder("nowhere".into()),
            shipped: &OnceLock::from(None),
            threads: 1,
            stop: &Stop::new(),
        };
        // A game has 50 turns of 2,000 simulations, and 50 of 100.
        let games = |budget: f64| {
            let ratings = Ratings {
                budget,
                ..Ratings::default()
            };
            let (_, matches) = ratings.plan_if_due(&model, &context)?;
            Some(2 * matches[0].pairs)
        };
        assert_eq!([4e5, 1.05e6].map(games), [None, Some(10)]);
    }

    #[test]
    fn a_parent_and_else_the_newest_is_the_best_until_another_is_surely_stronger() {
        let best = |against_parent: [u64; 5], has_parent: bool| {
            let pairing = |iteration, opponent, pairs| Pairing {
                iteration,
                opponent,
                pairs: Pairs(pairs),
            };
            let sweep = [0, 0, 1, 2, 17];
            let pairings = vec![
                pairing(0, None, sweep),
                pairing(1, None, sweep),
                pairing(1, Some(0), against_parent),
            ];
            Ratings {
                pairings,
                ..Ratings::default()
            }
            .choose_best(has_parent)
        };
        assert_eq!(best([3, 5, 20, 7, 5], false), Some(1));
        assert_eq!(best([3, 5, 20, 7, 5], true), Some(0));
        assert_eq!(best([0, 2, 18, 10, 10], true), Some(1));
        assert_eq!(best([5, 7, 20, 5, 3], false), Some(1));
        assert_eq!(best([10, 10, 18, 2, 0], false), Some(0));
    }
}
