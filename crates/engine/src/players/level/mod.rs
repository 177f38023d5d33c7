//! Five strengths of one player, each with variety that follows from a seed.
//!
//! A weak level has a short sight, as a beginner has. It never misses what lies within that sight, and beyond it goes
//! by the network's feeling for a turn, blurred. Its form differs from game to game, but no level mixes random turns
//! among good ones.

mod opening;

use std::fmt::{self, Display};

use rand::Rng;
use rand::seq::IndexedRandom;

use super::{Analysis, Candidate, Forfeit, Limit, Listener, Player};
use crate::game::{Game, History, list_turns};
use crate::random::{self, Random};
use crate::{Result, Stop, text};

/// How a level picks its turn.
#[derive(Clone, Copy)]
enum Style {
    /// Without a search: among the turns that gain most within `sight` turns, by `prior ^ (1 / blur)`.
    Habit { sight: u32, blur: f32 },
    /// By visits, among the turns whose value is within `tolerance` of the best, on the scale of `atanh`.
    /// Without a number of simulations, the player's own limit holds.
    Search { simulations: Option<u64>, tolerance: f32 },
}

impl Style {
    /// The style of one game, with `form` from -1 for a poor day to 1 for a good one.
    fn in_form(self, form: f32) -> Style {
        match self {
            Style::Habit { sight, blur } => Style::Habit { sight, blur: blur / BLUR_BY_FORM.powf(form) },
            Style::Search { simulations, tolerance } => {
                let scale = |usual: u64| (usual as f32 * SIMULATIONS_BY_FORM.powf(form)).round() as u64;
                Style::Search { simulations: simulations.map(scale), tolerance }
            }
        }
    }

    fn simulations(self) -> Option<u64> {
        match self {
            Style::Habit { .. } => Some(0),
            Style::Search { simulations, .. } => simulations,
        }
    }
}

const STYLES: [Style; 5] = [
    Style::Habit { sight: 1, blur: 5.0 },
    Style::Habit { sight: 2, blur: 3.0 },
    Style::Habit { sight: 2, blur: 0.85 },
    Style::Search { simulations: Some(32), tolerance: 0.15 },
    Style::Search { simulations: None, tolerance: 0.005 },
];
/// How much value each level may give up for another opening. The first two vary enough as it is.
const OPENING_TOLERANCES: [Option<f32>; 5] = [None, None, Some(0.03), Some(0.03), Some(0.02)];
/// The factors between a usual game and the best or the worst.
const BLUR_BY_FORM: f32 = 1.6;
const SIMULATIONS_BY_FORM: f32 = 2.5;
/// A turn with less than this share of the best one's visits has too unsure a value to be nearly as good.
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

    /// Whether this level counts simulations of its own, in place of the player's. A limit by time still holds.
    pub fn has_own_limit(self) -> bool {
        STYLES[self.0 - 1].simulations().is_some()
    }

    /// `player`, at this level.
    pub fn apply<G: Game>(self, player: Box<dyn Player<G>>) -> Box<dyn Player<G>> {
        let index = self.0 - 1;
        Box::new(Levelled { player, usual: STYLES[index], opening_tolerance: OPENING_TOLERANCES[index], seed: 0 })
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
        let place = [self.seed, history.turns().len() as u64, history.game().key(history.position())];
        let style = self.usual.in_form(random::stream("form", &[self.seed]).random_range(-1.0..1.0));
        let simulations = style.simulations();
        let opening_tolerance = self.opening_tolerance.filter(|_| opening::is_in(history) && limit != Limit::NONE);
        let [limit, probe_limit] = match simulations {
            Some(_) => {
                // A tree kept from earlier turns would make a level stronger in a match than on the page.
                self.player
                    .new_game(random::seed("levelled player", &place), stop)
                    .map_err(|error| Forfeit { reason: "crashed", detail: format!("was not ready again: {error}") })?;
                [simulations, Some(0)].map(|simulations| Limit { simulations, depth: None, ..limit })
            }
            None if opening_tolerance.is_some() => opening::split(history, limit),
            None => [limit; 2],
        };
        let analysis = self.player.think(history, limit, stop, listener)?;
        let choices = match style {
            Style::Habit { sight, blur } => by_habit(history, &analysis, sight, blur),
            Style::Search { tolerance, .. } => nearly_best(history, &analysis, tolerance),
        };
        let mut random = random::stream("level", &place);
        let mut turn = choices.choose_weighted(&mut random, |choice| choice.1).map_or(analysis.best, |choice| choice.0);
        if let Some(tolerance) = opening_tolerance.filter(|_| analysis.value.abs() < 1.0) {
            let mut probe = opening::Probe { player: &mut *self.player, history, limit: probe_limit, stop };
            turn = probe.vary(&analysis, turn, tolerance, &mut random)?;
        }
        Ok(preferring(analysis, any_mirror_image(history, turn, &mut random)))
    }
}

/// The mover's captures less the opponent's, with the best play for `sight` turns that begin with `turn`.
fn gain<G: Game>(game: &G, position: &G::Position, turn: G::Turn, sight: u32) -> i32 {
    let next = game.play(position, turn);
    if let Some(ending) = game.ending(&next) {
        return WIN * ending.outcome.sign_for(game.mover(position));
    }
    let replies = if sight > 1 { list_turns(game, &next) } else { Vec::new() };
    let best_reply = replies.into_iter().map(|reply| gain(game, &next, reply, sight - 1)).max();
    i32::from(game.is_capture(turn)) - best_reply.unwrap_or(0)
}

/// Above 0, and the same for every turn where there is no network.
fn prior_of<T: PartialEq>(analysis: &Analysis<T>, turn: T) -> f32 {
    let prior = analysis.candidates.iter().find(|known| known.turn == turn).and_then(|known| known.prior);
    prior.unwrap_or(1.0).max(f32::MIN_POSITIVE)
}

/// The turns that a player without a search might make, each with its weight.
fn by_habit<G: Game>(history: &History<G>, analysis: &Analysis<G::Turn>, sight: u32, blur: f32) -> Vec<(G::Turn, f32)> {
    let turns = history.legal_turns();
    let gains: Vec<i32> = turns.iter().map(|&turn| gain(history.game(), history.position(), turn, sight)).collect();
    let most = gains.iter().copied().max();
    let best_in_sight = turns.into_iter().zip(gains).filter(|&(_, gain)| Some(gain) == most);
    best_in_sight.map(|(turn, _)| (turn, prior_of(analysis, turn).powf(1.0 / blur))).collect()
}

/// The turns that a search found nearly as good as its best, each with its weight. None where the result is proven,
/// as only the best turn is then sure to be the quickest win or the longest defence.
fn nearly_best<G: Game>(history: &History<G>, analysis: &Analysis<G::Turn>, tolerance: f32) -> Vec<(G::Turn, f32)> {
    if analysis.value.abs() >= 1.0 {
        return Vec::new();
    }
    let best = analysis.candidates.iter().find(|candidate| candidate.turn == analysis.best);
    let least_visits = LEAST_VISITS * best.map_or(0.0, |best| best.visits as f32);
    let least_value = (analysis.value.atanh() - tolerance).tanh();
    let is_near = |candidate: &&Candidate<G::Turn>| {
        candidate.visits as f32 >= least_visits
            && candidate.value.is_some_and(|value| value >= least_value)
            && gain(history.game(), history.position(), candidate.turn, 2) > -WIN / 2
    };
    analysis.candidates.iter().filter(is_near).map(|candidate| (candidate.turn, candidate.visits as f32)).collect()
}

/// In a symmetric position, a turn's mirror images are exactly as good, unless one of them repeats a position.
fn any_mirror_image<G: Game>(history: &History<G>, turn: G::Turn, random: &mut Random) -> G::Turn {
    let game = history.game();
    let keeps_all = |&symmetry: &usize| history.repeatable().iter().all(|old| game.map_position(old, symmetry) == *old);
    let symmetries: Vec<usize> = (0..game.symmetries()).filter(keeps_all).collect();
    symmetries.choose(random).map_or(turn, |&symmetry| game.map_turn(turn, symmetry))
}

/// The same analysis, with `turn` as the one to play.
fn preferring<T: Copy + PartialEq>(mut analysis: Analysis<T>, turn: T) -> Analysis<T> {
    if turn != analysis.best {
        analysis.best = turn;
        analysis.variation = vec![turn];
        analysis.candidates.sort_by_key(|candidate| candidate.turn != turn);
    }
    analysis
}
