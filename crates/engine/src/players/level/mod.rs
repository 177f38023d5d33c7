//! Five strengths of one player, each with variety that follows from a seed.
//!
//! A weak level has a short sight, as a beginner has. It never misses what lies within that sight,
//! and beyond it goes by the network's feeling for a turn, blurred. Its form differs from game to
//! game, but no level mixes random turns among good ones.

mod opening;

use std::fmt::{self, Display};

use rand::Rng;
use rand::seq::IndexedRandom;

use super::lines::race;
use super::{Analysis, Candidate, Forfeit, Limit, Lines, Listener, Player};
use crate::game::{Game, History, list_turns};
use crate::random::{self, Random};
use crate::{Result, Stop, text};

/// How a level picks its turn.
#[derive(Clone, Copy)]
enum Style {
    /// Without a search: among the turns that gain most within `sight` turns, by
    /// `prior ^ (1 / blur)`.
    Habit { sight: u32, blur: f32 },
    /// By visits, among the turns whose value is within `tolerance` of the best, on the scale of
    /// `atanh`. Without a number of simulations, the player's own limit holds.
    Search {
        simulations: Option<u64>,
        tolerance: f32,
    },
}

impl Style {
    /// The style of one game, with `form` from -1 for a poor day to 1 for a good one.
    fn in_form(self, form: f32) -> Style {
        match self {
            Style::Habit { sight, blur } => Style::Habit {
                sight,
                blur: blur / BLUR_BY_FORM.powf(form),
            },
            Style::Search {
                simulations,
                tolerance,
            } => {
                let scale =
                    |usual: u64| (usual as f32 * SIMULATIONS_BY_FORM.powf(form)).round() as u64;
                Style::Search {
                    simulations: simulations.map(scale),
                    tolerance,
                }
            }
        }
    }

    fn simulations(self) -> Option<u64> {
        match self {
            Style::Habit { .. } => Some(0),
            Style::Search { simulations, .. } => simulations,
        }
    }

    /// Its own simulations take the place of the player's. A limit by time still holds.
    fn limit(self, limit: Limit) -> Limit {
        self.simulations().map_or(limit, |own| Limit {
            simulations: Some(own),
            depth: None,
            ..limit
        })
    }

    /// One of `turns`, by what a search has found.
    fn pick<G: Game>(
        self,
        history: &History<G>,
        turns: &[G::Turn],
        analysis: &Analysis<G::Turn>,
        random: &mut Random,
    ) -> G::Turn {
        let choices = match self {
            Style::Habit { sight, blur } => by_habit(history, turns, analysis, sight, blur),
            Style::Search { tolerance, .. } => nearly_best(history, analysis, tolerance),
        };
        choices
            .choose_weighted(random, |choice| choice.1)
            .map_or(analysis.best, |choice| choice.0)
    }
}

const STYLES: [Style; 5] = [
    Style::Habit {
        sight: 1,
        blur: 5.0,
    },
    Style::Habit {
        sight: 2,
        blur: 3.0,
    },
    Style::Habit {
        sight: 2,
        blur: 0.85,
    },
    Style::Search {
        simulations: Some(32),
        tolerance: 0.15,
    },
    Style::Search {
        simulations: None,
        tolerance: 0.005,
    },
];
/// How much value each level may give up for another opening. The first two vary enough as it is.
const OPENING_TOLERANCES: [Option<f32>; 5] = [None, None, Some(0.03), Some(0.03), Some(0.02)];
/// The factors between a usual game and the best or the worst.
const BLUR_BY_FORM: f32 = 1.6;
const SIMULATIONS_BY_FORM: f32 = 2.5;
/// A turn with less than this share of the best one's visits has too unsure a value to be nearly as
/// good.
const LEAST_VISITS: f32 = 0.25;
/// What winning gains, counted in captures.
const WIN: i32 = 1_000;

/// A strength from 1, for a child, to 5.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(usize);

impl Level {
    pub const STRONGEST: Level = Level(STYLES.len());

    pub fn parse(written: &str) -> Result<Level> {
        text::whole(written, 1, STYLES.len() as u64).map(|number| Level(number as usize))
    }

    /// Whether this level counts simulations of its own, in place of the player's. A limit by time
    /// still holds.
    pub fn has_own_limit(self) -> bool {
        STYLES[self.0 - 1].simulations().is_some()
    }

    /// How long this level searches on a usual day, where the player has `limit`.
    pub fn limit(self, limit: Limit) -> Limit {
        STYLES[self.0 - 1].limit(limit)
    }

    /// `player`, at this level.
    pub fn apply<G: Game>(self, player: Box<dyn Player<G>>) -> Box<dyn Player<G>> {
        let index = self.0 - 1;
        Box::new(Levelled {
            player,
            usual: STYLES[index],
            opening_tolerance: OPENING_TOLERANCES[index],
            seed: 0,
        })
    }
}

impl Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

struct Levelled<G: Game> {
    player: Box<dyn Player<G>>,
    usual: Style,
    opening_tolerance: Option<f32>,
    seed: u64,
}

impl<G: Game> Levelled<G> {
    /// Readies the player for a turn. Gives the style of this game, and the chance of this turn.
    fn begin_turn(
        &mut self,
        history: &History<G>,
        stop: &Stop,
    ) -> Result<(Style, Random), Forfeit> {
        let place = [
            self.seed,
            history.turns().len() as u64,
            history.game().key(history.position()),
        ];
        let style = self
            .usual
            .in_form(random::stream("form", &[self.seed]).random_range(-1.0..1.0));
        if style.simulations().is_some() {
            // A tree kept from earlier turns would make a level stronger in a match than on the
            // page.
            self.player
                .new_game(random::seed("levelled player", &place), stop)
                .map_err(|error| Forfeit {
                    reason: "crashed",
                    detail: format!("was not ready again: {error}"),
                })?;
        }
        Ok((style, random::stream("level", &place)))
    }
}

impl<G: Game> Player<G> for Levelled<G> {
    fn new_game(&mut self, seed: u64, stop: &Stop) -> Result<()> {
        self.seed = seed;
        self.player.new_game(seed, stop)
    }

    fn think(
        &mut self,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
        listener: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        let deadline = stop.inner(limit.budget(history.mover()));
        let (style, mut random) = self.begin_turn(history, stop)?;
        let has_own_limit = style.simulations().is_some();
        let is_endless = limit == Limit::NONE && !has_own_limit;
        let opening_tolerance = self
            .opening_tolerance
            .filter(|_| opening::is_in(history) && !is_endless);
        let [limit, probe_limit] = if has_own_limit {
            [
                style.limit(limit),
                Limit {
                    simulations: Some(0),
                    depth: None,
                    ..limit
                },
            ]
        } else if opening_tolerance.is_some() {
            opening::split(history, limit)
        } else {
            [limit; 2]
        };
        let analysis = self.player.think(history, limit, stop, listener)?;
        let mut turn = style.pick(history, &history.legal_turns(), &analysis, &mut random);
        if let Some(tolerance) = opening_tolerance.filter(|_| analysis.value.abs() < 1.0) {
            let mut probe = opening::Probe {
                player: &mut *self.player,
                history,
                limit: probe_limit,
                stop,
                deadline,
            };
            turn = probe.vary(&analysis, turn, tolerance, &mut random)?;
        }
        let symmetry = any_symmetry(history, &mut random);
        Ok(mirrored(
            history.game(),
            preferring(analysis, turn),
            symmetry,
        ))
    }

    /// The level picks the turn to play, and that comes first among the lines.
    fn think_about_lines(
        &mut self,
        history: &History<G>,
        lines: &Lines<G::Turn>,
        limit: Limit,
        stop: &Stop,
        listener: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        let deadline = stop.inner(limit.budget(history.mover()));
        let (style, mut random) = self.begin_turn(history, stop)?;
        let own_simulations = style.simulations();
        // With every turn to choose from, it picks as it does without lines, unless those are to go
        // on for ever.
        let picks_apart =
            lines.only.is_empty() && (own_simulations.is_some() || limit != Limit::NONE);
        let share = if picks_apart && own_simulations.is_none() {
            limit.part(2, history.mover())
        } else {
            limit
        };
        // Each finalist gets the level's simulations, and the heats as many again.
        let for_lines = own_simulations.map(|own| 2 * own * lines.finalists(history) as u64);
        let lines_limit = Limit {
            simulations: for_lines.or(share.simulations),
            ..style.limit(share)
        };

        let mut ranking = race(
            &mut *self.player,
            history,
            lines,
            lines_limit,
            stop,
            listener,
        )?;
        let mut turn = style.pick(
            history,
            &lines.turns(history),
            &ranking.summary(),
            &mut random,
        );
        if picks_apart {
            // This begins the turn anew, so that the lines' searches do not strengthen the level.
            let own_choice = self
                .think(
                    history,
                    share.within(deadline.time_left()),
                    stop,
                    &mut |_| {},
                )?
                .best;
            // A long search that was stopped may know less than the lines do.
            if own_simulations.is_some() || !stop.is_requested() {
                turn = own_choice;
            }
        }
        ranking.prefer(turn);
        Ok(ranking.summary())
    }
}

/// The mover's captures less the opponent's, with the best play for `sight` turns that begin with
/// `turn`.
fn gain<G: Game>(game: &G, position: &G::Position, turn: G::Turn, sight: u32) -> i32 {
    let next = game.play(position, turn);
    if let Some(ending) = game.ending(&next) {
        return WIN * ending.outcome.sign_for(game.mover(position));
    }
    let replies = if sight > 1 {
        list_turns(game, &next)
    } else {
        Vec::new()
    };
    let best_reply = replies
        .into_iter()
        .map(|reply| gain(game, &next, reply, sight - 1))
        .max();
    i32::from(game.is_capture(turn)) - best_reply.unwrap_or(0)
}

/// Above 0, and the same for every turn where there is no network.
fn prior_of<T: PartialEq>(analysis: &Analysis<T>, turn: T) -> f32 {
    let prior = analysis
        .candidates
        .iter()
        .find(|known| known.turn == turn)
        .and_then(|known| known.prior);
    prior.unwrap_or(1.0).max(f32::MIN_POSITIVE)
}

/// The turns that a player without a search might make, each with its weight.
fn by_habit<G: Game>(
    history: &History<G>,
    turns: &[G::Turn],
    analysis: &Analysis<G::Turn>,
    sight: u32,
    blur: f32,
) -> Vec<(G::Turn, f32)> {
    let gains: Vec<i32> = turns
        .iter()
        .map(|&turn| gain(history.game(), history.position(), turn, sight))
        .collect();
    let most = gains.iter().copied().max();
    let best_in_sight = turns
        .iter()
        .copied()
        .zip(gains)
        .filter(|&(_, gain)| Some(gain) == most);
    best_in_sight
        .map(|(turn, _)| (turn, prior_of(analysis, turn).powf(1.0 / blur)))
        .collect()
}

/// The turns that a search found nearly as good as its best, each with its weight. None where the
/// result is proven, as only the best turn is then sure to be the quickest win or the longest
/// defence.
fn nearly_best<G: Game>(
    history: &History<G>,
    analysis: &Analysis<G::Turn>,
    tolerance: f32,
) -> Vec<(G::Turn, f32)> {
    if analysis.value.abs() >= 1.0 {
        return Vec::new();
    }
    let best = analysis
        .candidates
        .iter()
        .find(|candidate| candidate.turn == analysis.best);
    let least_visits = LEAST_VISITS * best.map_or(0.0, |best| best.visits as f32);
    let least_value = (analysis.value.atanh() - tolerance).tanh();
    let is_near = |candidate: &&Candidate<G::Turn>| {
        candidate.visits as f32 >= least_visits
            && candidate.value.is_some_and(|value| value >= least_value)
            && gain(history.game(), history.position(), candidate.turn, 2) > -WIN / 2
    };
    analysis
        .candidates
        .iter()
        .filter(is_near)
        .map(|candidate| (candidate.turn, candidate.visits as f32))
        .collect()
}

/// In a symmetric position, a turn's mirror images are exactly as good, unless one of them repeats
/// a position.
fn any_symmetry<G: Game>(history: &History<G>, random: &mut Random) -> usize {
    let game = history.game();
    let keeps_all = |&symmetry: &usize| {
        history
            .repeatable()
            .iter()
            .all(|old| game.map_position(old, symmetry) == *old)
    };
    let symmetries: Vec<usize> = (0..game.symmetries()).filter(keeps_all).collect();
    symmetries.choose(random).copied().unwrap_or(0)
}

/// The same analysis, under a symmetry that leaves the position as it is.
fn mirrored<G: Game>(
    game: &G,
    mut analysis: Analysis<G::Turn>,
    symmetry: usize,
) -> Analysis<G::Turn> {
    if symmetry == 0 {
        return analysis;
    }
    for turn in analysis.variation.iter_mut().chain([&mut analysis.best]) {
        *turn = game.map_turn(*turn, symmetry);
    }
    // A prior is the network's own for that very turn, and so stays with it.
    let priors: Vec<_> = analysis
        .candidates
        .iter()
        .map(|candidate| (candidate.turn, candidate.prior))
        .collect();
    for candidate in &mut analysis.candidates {
        candidate.turn = game.map_turn(candidate.turn, symmetry);
        candidate.prior = priors
            .iter()
            .find(|(turn, _)| *turn == candidate.turn)
            .and_then(|(_, prior)| *prior);
    }
    analysis
}

/// The same analysis, with `turn` as the one to play. The line and the proof of another turn do not
/// hold for it.
fn preferring<T: Copy + PartialEq>(mut analysis: Analysis<T>, turn: T) -> Analysis<T> {
    if turn != analysis.best {
        analysis.best = turn;
        analysis.proven = None;
        analysis.variation = vec![turn];
        if analysis
            .candidates
            .iter()
            .all(|candidate| candidate.turn != turn)
        {
            analysis.candidates.push(Candidate::new(turn, 0, None));
        }
        analysis
            .candidates
            .sort_by_key(|candidate| candidate.turn != turn);
    }
    analysis
}
