//! Five levels of strength for any player, with variety that is determined by a seed.
//!
//! A weak level looks only a turn or two ahead, as a beginner does. It never misses what lies
//! within that depth, and otherwise samples from the network's policy. Its form varies from game to
//! game, but no level mixes uniformly random turns among good ones.

mod opening;
mod style;

use std::fmt::{self, Display};

use rand::Rng;

use self::style::{Style, with_simulations};
use super::lines::race;
use super::{Analysis, Candidate, Forfeit, Limit, Lines, Listener, Player};
use crate::game::{Game, History, Mirrors};
use crate::random::{self, Random};
use crate::{Result, Stop, text};

const STYLES: [Style; 5] = [
    Style::Policy {
        depth: 1,
        temperature: 5.0,
    },
    Style::Policy {
        depth: 2,
        temperature: 3.0,
    },
    Style::Policy {
        depth: 2,
        temperature: 0.85,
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

    /// The limit of this level in average form, for a player whose own is `limit`.
    pub fn limit(self, limit: Limit) -> Limit {
        STYLES[self.0 - 1].limit(limit)
    }

    /// `player`, at this level.
    pub fn apply<G: Game>(self, player: Box<dyn Player<G>>) -> Box<dyn Player<G>> {
        let index = self.0 - 1;
        Box::new(LevelledPlayer {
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

struct LevelledPlayer<G: Game> {
    player: Box<dyn Player<G>>,
    usual: Style,
    opening_tolerance: Option<f32>,
    seed: u64,
}

impl<G: Game> LevelledPlayer<G> {
    /// Prepares the player for a turn. Returns this game's style, and this turn's random numbers.
    fn begin_turn(
        &mut self,
        history: &History<G>,
        stop: &Stop,
    ) -> Result<(Style, Random), Forfeit> {
        let seeds = [
            self.seed,
            history.turns().len() as u64,
            history.game().key(history.position()),
        ];
        let form = random::stream("form", &[self.seed]).random_range(-1.0..1.0);
        let style = self.usual.in_form(form);
        if style.simulations().is_some() {
            // A tree kept from earlier turns would make a level stronger in a match than on the
            // page.
            self.player
                .new_game(random::seed("levelled player", &seeds), stop)
                .map_err(|error| Forfeit {
                    reason: "crashed",
                    detail: format!("was not ready again: {error}"),
                })?;
        }
        Ok((style, random::stream("level", &seeds)))
    }

    /// The same analysis, under a random symmetry that leaves the position as it is.
    fn mirrored_at_random(
        &self,
        history: &History<G>,
        mirrors: &Mirrors,
        mut analysis: Analysis<G::Turn>,
    ) -> Analysis<G::Turn> {
        let mut random = random::stream("mirror", &[self.seed, history.turns().len() as u64]);
        let (game, position) = (history.game(), history.position());
        let symmetry = mirrors.draw(game, position, analysis.best, &mut random);
        let mirror = |turn: &mut G::Turn| *turn = game.map_turn(*turn, symmetry);
        mirror(&mut analysis.best);
        analysis.variation.iter_mut().for_each(mirror);
        for candidate in &mut analysis.candidates {
            mirror(&mut candidate.turn);
            candidate.variation.iter_mut().for_each(mirror);
        }
        analysis
    }
}

impl<G: Game> Player<G> for LevelledPlayer<G> {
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
        let varies_opening = opening::applies(history) && !is_endless;
        let opening_tolerance = self.opening_tolerance.filter(|_| varies_opening);
        let [limit, probe_limit] = if has_own_limit {
            [style.limit(limit), with_simulations(limit, 0)]
        } else if opening_tolerance.is_some() {
            opening::split(history, limit)
        } else {
            [limit; 2]
        };
        let analysis = self.player.think(history, limit, stop, listener)?;
        let mut turns = history.legal_turns();
        // A temperature applies to each turn's own prior, and not to the sum of its images.
        let picked = style.pick(history, &turns, &analysis, &mut random);

        let (game, mirrors) = (history.game(), Mirrors::of(history));
        let analysis = analysis.without_images(game, &mirrors);
        // Of each set of mirror images, this keeps the one that the analysis names.
        turns.sort_by_key(|&turn| analysis.candidate(turn).is_none());
        let turns = mirrors.distinct(game, turns);
        let is_picked = |&turn: &G::Turn| mirrors.are_equivalent(game, turn, picked);
        let mut turn = turns.iter().copied().find(is_picked).unwrap_or(picked);
        if let Some(tolerance) = opening_tolerance
            && analysis.value.abs() < 1.0
        {
            let mut probe = opening::Probe {
                player: &mut *self.player,
                history,
                limit: probe_limit,
                stop,
                deadline,
            };
            turn = probe.vary(&analysis, turns, turn, tolerance, &mut random)?;
        }
        Ok(self.mirrored_at_random(history, &mirrors, preferring(analysis, turn)))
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
        // If any turn may be played, a separate search picks it, as it would without lines. That is
        // not possible if the lines are searched without a limit.
        let picks_separately =
            lines.only.is_empty() && (own_simulations.is_some() || limit != Limit::NONE);
        let share = if picks_separately && own_simulations.is_none() {
            limit.part(2, history.mover())
        } else {
            limit
        };
        // Each finalist gets the level's simulations, and the halving rounds as many again.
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
        if picks_separately {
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
        let mirrors = Mirrors::of(history);
        ranking.prefer(history.game(), &mirrors, turn);
        if lines.only.is_empty() {
            return Ok(self.mirrored_at_random(history, &mirrors, ranking.summary()));
        }
        Ok(ranking.summary())
    }
}

/// The same analysis, with `turn` as the one to play. The line and the proof of another turn do not
/// hold for it.
fn preferring<T: Copy + PartialEq>(mut analysis: Analysis<T>, turn: T) -> Analysis<T> {
    if turn != analysis.best {
        analysis.best = turn;
        analysis.proven = None;
        analysis.variation = vec![turn];
        if analysis.candidate(turn).is_none() {
            analysis.candidates.push(Candidate::new(turn, 0, None));
        }
        analysis
            .candidates
            .sort_by_key(|candidate| candidate.turn != turn);
    }
    analysis
}
