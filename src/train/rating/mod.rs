//! How a run rates its checkpoints, against each other, a fixed baseline and the shipped model.

mod elo_fields;
pub mod summary;

use std::collections::BTreeMap;

use nutcracker_arena::players::{Entrant, Kind};
use nutcracker_arena::ratings::{self, Meeting};
use nutcracker_arena::{Estimate, Match, Pairs};
use nutcracker_engine::game::Game;
use nutcracker_engine::network::Progress;
use nutcracker_engine::players::Limit;
use nutcracker_engine::{Model, Result, Stop, random};
use nutcracker_store::Config;
use nutcracker_store::config::Baseline;
use serde::{Deserialize, Serialize};

pub use summary::{RatingSummary, Trend, Verdict};
use summary::{RecentMatches, Reference, VerdictInputs};

use super::schedule;

/// Beside the landmarks, every so many iterations are rated.
const INTERVAL: u64 = 16;
/// The settings that decide what a rating means.
pub const RATING_KEYS: [&str; 3] = [
    "evaluation.simulations",
    "evaluation.baseline",
    "evaluation.baseline_nodes",
];
/// The nodes of `alphabeta` that take about as long as one simulation. One of `uct` counts as a
/// whole one.
const NODES_PER_SIMULATION: u64 = 8;
const LEAST_PAIRS: u64 = 4;
/// The games of a match against a yardstick, for one of any other. The first tells whether to go
/// on, so it needs most.
const HALF_AGE_WEIGHT: u64 = 4;
const YARDSTICK_WEIGHT: u64 = 2;
/// Stored games earn no credit, so the rating after them has so many pairs.
const PAIRS_AFTER_STORED_GAMES: u64 = 48;
/// A rating stands for the latest model until the run's games have grown by more than one part in
/// so many.
const CURRENT_PARTS: u64 = 4;
const TYPICAL_TURNS: f64 = 80.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Pairing {
    iteration: u64,
    /// `None` for the baseline.
    opponent: Option<u64>,
    pairs: Pairs,
}

#[derive(Clone, Copy, PartialEq)]
enum Opponent {
    Baseline,
    Checkpoint(u64),
    Shipped,
}

/// A match that is still to be played.
struct Contest<'a> {
    model: &'a Model,
    opponent: Opponent,
    entrant: Entrant,
    /// What the opponent stands for.
    references: Vec<Reference>,
    /// Whether a rating without this match would leave the verdict or `best` without ground.
    is_needed: bool,
}

impl Contest<'_> {
    fn weight(&self) -> u64 {
        let weight = |&reference| {
            if reference == Reference::HalfAge {
                HALF_AGE_WEIGHT
            } else {
                YARDSTICK_WEIGHT
            }
        };
        self.references
            .iter()
            .map(weight)
            .max()
            .unwrap_or(if self.is_needed { YARDSTICK_WEIGHT } else { 1 })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ratings {
    /// Simulations that self-play has earned for rating.
    pub credit: f64,
    /// The simulations of a game in the last rating.
    game_cost: Option<f64>,
    pairings: Vec<Pairing>,
    /// An earlier checkpoint only on the evidence of matches, and else the latest.
    pub best: u64,
    /// What `best` was when an unrated model took its place. The next rating lets the two meet.
    displaced: Option<u64>,
    /// Whether the last rating says nothing about the latest model.
    is_outdated: bool,
    verdict: Verdict,
    /// The run's games at each checkpoint. An older run lacks them.
    games: BTreeMap<u64, u64>,
    evidence: RecentMatches,
    /// Whether the run has played fewer games than its ancestors count for.
    is_mostly_inherited: bool,
}

/// What a rating needs of its run.
pub struct RatingContext<'a, G: Game> {
    pub game: &'a G,
    pub config: &'a Config,
    pub threads: usize,
    pub stop: &'a Stop,
    pub checkpoint: &'a dyn Fn(u64) -> Option<Model>,
}

impl<G: Game> RatingContext<'_, G> {
    pub fn entrant(&self, model: &Model) -> Entrant {
        // A small tree stays in the cache.
        let simulations = self.config.evaluation.simulations;
        Entrant {
            megabytes: 1 + simulations as usize / 1000,
            ..Entrant::model(model, Limit::simulations(simulations))
        }
    }

    fn baseline(&self) -> Entrant {
        let limit = Limit::simulations(self.config.evaluation.baseline_nodes);
        match self.config.evaluation.baseline {
            Baseline::Alphabeta => Entrant::alphabeta(limit),
            Baseline::Uct => Entrant::uct(limit),
        }
    }

    pub fn contest(&self, model: &Model, opponent: Entrant, purpose: &str, games: u64) -> Match<G> {
        let seed = random::seed(
            purpose,
            &[self.config.training.seed, model.progress.iteration],
        );
        Match::new(self.game, self.entrant(model), opponent)
            .games(games)
            .seed(seed)
            .threads(self.threads)
            .stop(self.stop)
    }
}

fn has_parent(model: &Model) -> bool {
    model.parents.iter().any(|parent| parent.began_a_run)
}

impl Ratings {
    /// The rated iterations, in rising order.
    fn rated(&self) -> Vec<u64> {
        let mut rated: Vec<u64> = self
            .pairings
            .iter()
            .map(|pairing| pairing.iteration)
            .collect();
        rated.dedup();
        rated
    }

    pub fn newest(&self) -> Option<u64> {
        self.pairings.last().map(|pairing| pairing.iteration)
    }

    pub fn best_rated(&self) -> Option<u64> {
        Some(self.displaced.unwrap_or(self.best)).filter(|best| self.rated().contains(best))
    }

    /// The last rated iteration with its Elo above the baseline, unless that is outdated.
    pub fn newest_rating(&self) -> Option<(u64, Estimate)> {
        self.table_above(None).pop().filter(|_| !self.is_outdated)
    }

    /// Each rated iteration with its Elo above a rated iteration, or else above the baseline.
    fn table_above(&self, anchor: Option<u64>) -> Vec<(u64, Estimate)> {
        let rated = self.rated();
        let place = |iteration: Option<u64>| {
            iteration.map_or(Some(rated.len()), |iteration| {
                rated.binary_search(&iteration).ok()
            })
        };
        let meeting = |pairing: &Pairing| {
            Some(Meeting {
                players: [place(Some(pairing.iteration))?, place(pairing.opponent)?],
                pairs: pairing.pairs,
            })
        };
        let meetings: Vec<Meeting> = self.pairings.iter().filter_map(meeting).collect();
        rated
            .iter()
            .copied()
            .zip(ratings::fit(
                rated.len() + 1,
                &meetings,
                place(anchor).unwrap_or(rated.len()),
            ))
            .collect()
    }

    pub fn rating_summary(&self) -> RatingSummary {
        if self.is_outdated {
            return RatingSummary::default();
        }
        let games_at = |iteration: Option<u64>| self.games.get(&iteration?).copied();
        let ages = games_at(Some(self.best)).zip(games_at(self.newest()));
        self.evidence.rating_summary(VerdictInputs {
            last_verdict: self.verdict,
            is_mostly_inherited: self.is_mostly_inherited,
            behind_best: self.newest_behind(self.best),
            is_best_recent: ages.is_some_and(|(best, newest)| 2 * best > newest),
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
        self.evidence = RecentMatches::default();
        self.verdict = Verdict::Unknown;
    }

    /// Spends the credit on the model if its turn has come.
    pub fn rate<G: Game>(&mut self, model: &Model, context: &RatingContext<G>) -> Result<()> {
        self.enter(model);
        let settings = &context.config.evaluation;
        if settings.share == 0.0 {
            self.outdate(model);
            return Ok(());
        }
        let iteration = model.progress.iteration;
        if schedule::is_milestone(iteration) || iteration.is_multiple_of(INTERVAL) {
            let game_cost = self
                .game_cost
                .unwrap_or(TYPICAL_TURNS * settings.simulations as f64);
            let affordable_pairs = (self.credit / game_cost / 2.0) as u64;
            if let Some(cost) =
                self.hold_matches(model, self.half_age(model), affordable_pairs, context)?
            {
                self.credit -= cost as f64;
                return Ok(());
            }
        }
        if !self.speaks_against(model) {
            self.displace_best(model);
        }
        Ok(())
    }

    /// Stored games may change a model in any way, so no earlier rating holds for it. After the
    /// last of them it meets the models that it would replace, if there are any.
    pub fn rate_after_stored_games<G: Game>(
        &mut self,
        model: &Model,
        is_last: bool,
        context: &RatingContext<G>,
    ) -> Result<()> {
        self.enter(model);
        self.outdate(model);
        let has_rival = has_parent(model) || self.best_rated().is_some();
        if is_last && has_rival && context.config.evaluation.share > 0.0 {
            self.hold_matches(model, None, PAIRS_AFTER_STORED_GAMES, context)?;
        }
        Ok(())
    }

    fn enter(&mut self, model: &Model) {
        self.games
            .insert(model.progress.iteration, model.progress.games);
        self.is_mostly_inherited = model.age().games > 2 * model.progress.games;
    }

    fn outdate(&mut self, model: &Model) {
        self.is_outdated = true;
        self.evidence = RecentMatches::default();
        self.verdict = Verdict::Unknown;
        self.displace_best(model);
    }

    fn displace_best(&mut self, model: &Model) {
        self.displaced = self.best_rated();
        self.best = model.progress.iteration;
    }

    /// Whether the last rating is a reason to keep `best` from an unrated model: it is recent, or
    /// it preferred an earlier checkpoint to a later one.
    fn speaks_against(&self, model: &Model) -> bool {
        let Some(newest) = self.newest().filter(|_| !self.is_outdated) else {
            return false;
        };
        let is_recent = |&then: &u64| model.progress.games <= then + then / CURRENT_PARTS;
        self.best < newest || self.games.get(&newest).is_some_and(is_recent)
    }

    /// Rates the model with so many pairs, and gives the simulations that this took. `None` if they
    /// are too few.
    fn hold_matches<G: Game>(
        &mut self,
        model: &Model,
        half_age: Option<u64>,
        pairs: u64,
        context: &RatingContext<G>,
    ) -> Result<Option<u64>> {
        if pairs < LEAST_PAIRS {
            return Ok(None);
        }
        // A model that the run was built on is rated with the first, as iteration 0.
        let parent = (has_parent(model) && self.pairings.is_empty())
            .then(|| (context.checkpoint)(0))
            .flatten();
        let against_baseline = |model| Contest {
            model,
            opponent: Opponent::Baseline,
            entrant: context.baseline(),
            references: Vec::new(),
            is_needed: false,
        };
        let mut contests: Vec<Contest> =
            parent.iter().chain([model]).map(against_baseline).collect();
        let (needed, others): (Vec<Contest>, Vec<Contest>) = self
            .rivals(model, half_age, context)
            .into_iter()
            .partition(|contest| contest.is_needed);
        contests.extend(needed);
        let Some(spare_matches) = ((pairs / LEAST_PAIRS) as usize).checked_sub(contests.len())
        else {
            return Ok(None);
        };
        contests.extend(others.into_iter().take(spare_matches));

        self.evidence.age(model.progress.games);
        let cost = self.play(&contests, pairs, context)?;
        self.best = self
            .highest(has_parent(model))
            .unwrap_or(model.progress.iteration);
        self.displaced = None;
        self.is_outdated = false;
        self.verdict = self.rating_summary().progress.verdict;
        Ok(Some(cost))
    }

    /// The checkpoint whose games are nearest to half of the model's, unless none is near.
    fn half_age(&self, model: &Model) -> Option<u64> {
        let Progress {
            iteration, games, ..
        } = model.progress;
        let doublings = |old: u64| match self.games.get(&old) {
            Some(&then) => (games as f64 / then as f64).log2(),
            None => (iteration as f64 / old as f64).log2(),
        };
        let misses = (1..iteration)
            .filter(|&old| schedule::is_milestone(old))
            .map(|old| (old, (doublings(old) - 1.0).abs()));
        misses
            .filter(|miss| miss.1 < 0.45)
            .min_by(|left, right| left.1.total_cmp(&right.1))
            .map(|miss| miss.0)
    }

    /// Whom a model should meet beside the baseline, the most telling first.
    fn rivals<'a, G: Game>(
        &self,
        model: &'a Model,
        half_age: Option<u64>,
        context: &RatingContext<G>,
    ) -> Vec<Contest<'a>> {
        let checkpoint = |old: u64| Some((Opponent::Checkpoint(old), (context.checkpoint)(old)?));
        let shipped = context.config.catalog.builtin(&model.rules).ok();
        let as_shipped = shipped
            .as_ref()
            .map(|shipped| Reference::Shipped(shipped.fingerprint()));
        // Each with what it stands for, and whether it is needed.
        let wanted = [
            (
                has_parent(model).then_some(0).and_then(checkpoint),
                Some(Reference::Parent),
                true,
            ),
            (
                half_age.and_then(checkpoint),
                Some(Reference::HalfAge),
                true,
            ),
            (
                shipped.map(|shipped| (Opponent::Shipped, shipped)),
                as_shipped,
                false,
            ),
            (
                self.best_rated().and_then(checkpoint),
                None,
                self.is_outdated,
            ),
        ];
        // One model may stand for several, as when the parent is the shipped one.
        let mut contests: Vec<(u64, Contest)> = Vec::new();
        for (rival, reference, is_needed) in wanted {
            let Some((opponent, rival)) = rival else {
                continue;
            };
            let hash = rival.fingerprint();
            if let Some((_, contest)) = contests.iter_mut().find(|known| known.0 == hash) {
                contest.references.extend(reference);
                contest.is_needed |= is_needed;
            } else {
                let references = Vec::from_iter(reference);
                let entrant = context.entrant(&rival);
                contests.push((
                    hash,
                    Contest {
                        model,
                        opponent,
                        entrant,
                        references,
                        is_needed,
                    },
                ));
            }
        }
        contests.into_iter().map(|(_, contest)| contest).collect()
    }

    /// Shares so many pairs out among the contests, plays them, and gives their cost in
    /// simulations.
    fn play<G: Game>(
        &mut self,
        contests: &[Contest],
        pairs: u64,
        context: &RatingContext<G>,
    ) -> Result<u64> {
        let spare_pairs = pairs - LEAST_PAIRS * contests.len() as u64;
        let weights: u64 = contests.iter().map(Contest::weight).sum();
        let mut cost = 0;
        let mut games = 0;
        for (number, contest) in contests.iter().enumerate() {
            let Progress {
                iteration,
                games: age,
                ..
            } = contest.model.progress;
            let pairs = LEAST_PAIRS + spare_pairs * contest.weight() / weights;
            let tally = context
                .contest(
                    contest.model,
                    contest.entrant.clone(),
                    &format!("rating {number}"),
                    2 * pairs,
                )
                .play()?;
            let [own, other] = tally.simulations;
            cost += own
                + if matches!(contest.entrant.kind, Kind::AlphaBeta) {
                    other / NODES_PER_SIMULATION
                } else {
                    other
                };
            games += tally.games();
            let pairs = tally.pairs;
            contest
                .references
                .iter()
                .for_each(|&reference| self.evidence.add(age, reference, pairs));
            match contest.opponent {
                Opponent::Baseline => self.pairings.push(Pairing {
                    iteration,
                    opponent: None,
                    pairs,
                }),
                Opponent::Checkpoint(old) => self.pairings.push(Pairing {
                    iteration,
                    opponent: Some(old),
                    pairs,
                }),
                Opponent::Shipped => {}
            }
        }
        // The floor bounds the number of games where the search proves everything at once.
        let least_cost = 4.0 * context.config.evaluation.simulations as f64;
        self.game_cost = Some((cost as f64 / games.max(1) as f64).max(least_cost));
        Ok(cost)
    }

    /// The highest of many noisy ratings is mostly luck. So a parent gives way only to one that is
    /// surely stronger, and so does the newest of the others.
    fn highest(&self, has_parent: bool) -> Option<u64> {
        let parent = Some(0).filter(|_| has_parent && self.rated().contains(&0));
        let mut table = self.table_above(parent);
        table.retain(|&(iteration, rating)| {
            parent.is_none() || iteration == 0 || rating.low > Some(0.0)
        });
        let elo = |rated: &(u64, Estimate)| rated.1.elo.unwrap_or(0.0);
        let highest = table
            .iter()
            .max_by(|left, right| elo(left).total_cmp(&elo(right)))?
            .0;
        let newest = table.last()?.0;
        Some(
            if Some(newest) == self.newest() && self.newest_behind(highest).is_none() {
                newest
            } else {
                highest
            },
        )
    }

    /// The last rated checkpoint against another, if it is surely weaker.
    fn newest_behind(&self, other: u64) -> Option<Estimate> {
        let (_, rating) = self
            .rated()
            .contains(&other)
            .then(|| self.table_above(Some(other)).pop())??;
        Some(rating).filter(|lead| lead.is_below(0.0))
    }
}

#[cfg(test)]
mod tests {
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
                .evidence
                .add(games, Reference::HalfAge, Pairs([60, 220, 440, 220, 60]));
            ratings.enter(&model);
            ratings.rating_summary().progress.verdict
        };
        assert_eq!(
            [999, 1000].map(verdict),
            [Verdict::Unknown, Verdict::Levelling]
        );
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
            .highest(has_parent)
        };
        assert_eq!(best([3, 5, 20, 7, 5], false), Some(1));
        assert_eq!(best([3, 5, 20, 7, 5], true), Some(0));
        assert_eq!(best([0, 2, 18, 10, 10], true), Some(1));
        assert_eq!(best([5, 7, 20, 5, 3], false), Some(1));
        assert_eq!(best([10, 10, 18, 2, 0], false), Some(0));
    }
}
