//! A match between two players, played on several threads.

pub mod adjudication;
pub mod conclusion;
pub mod openings;
pub mod referee;
pub mod resume;
pub(crate) mod tally;

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::Player;
use nutcracker_engine::{Result, Stop, limits, random};

use self::openings::Openings;
pub use self::referee::Played;
pub use self::tally::Tally;
use crate::players::Entrant;
use crate::statistics::sprt::Sprt;

/// After so many copies in a row, and one for each distinct pair, players whose ways are unknown
/// have nothing new to show.
const LEAST_COPIES: u64 = 32;

/// A match in pairs of games: each opening is played twice, with the colours swapped.
///
/// With limits by simulations, the result follows from the seed, whatever the number of threads. A
/// match ends early once it can only repeat itself.
#[derive(Clone)]
pub struct Match<G: Game> {
    pub game: G,
    pub entrants: [Entrant; 2],
    pub pairs: u64,
    pub openings: Openings<G>,
    pub seed: u64,
    pub threads: usize,
    pub sprt: Option<Sprt>,
    /// Whether a game ends once both players have long agreed on its result, where that can be
    /// trusted.
    pub adjudicates: bool,
    pub stop: Stop,
    /// Games that need not be played, by number. The first entrant is White in the even ones.
    pub known: Arc<BTreeMap<u64, Played<G>>>,
}

impl<G: Game> Match<G> {
    /// 200 games on every core, from openings of four random turns.
    pub fn new(game: &G, first: Entrant, second: Entrant) -> Match<G> {
        Match {
            game: game.clone(),
            entrants: [first, second],
            pairs: 100,
            openings: Openings::Random(4),
            seed: 0,
            threads: limits::cores(),
            sprt: None,
            adjudicates: false,
            stop: Stop::new(),
            known: Arc::default(),
        }
    }

    /// The number of games, rounded up to whole pairs.
    pub fn games(self, games: u64) -> Match<G> {
        Match {
            pairs: games.div_ceil(2),
            ..self
        }
    }

    /// The number of random turns that open a game.
    pub fn opening_turns(self, turns: u32) -> Match<G> {
        Match {
            openings: Openings::Random(turns),
            ..self
        }
    }

    /// The seed of the openings and of random players.
    pub fn seed(self, seed: u64) -> Match<G> {
        Match { seed, ..self }
    }

    /// The number of games at once. With a limit by time, it is at most the number of cores.
    pub fn threads(self, threads: usize) -> Match<G> {
        Match { threads, ..self }
    }

    /// A signal that ends the match with the pairs that are complete.
    pub fn stop(self, stop: &Stop) -> Match<G> {
        Match {
            stop: stop.clone(),
            ..self
        }
    }

    /// Plays the match.
    pub fn play(&self) -> Result<Tally> {
        self.play_watched(|_, _| Ok(()))
    }

    /// Shows each pair to `watch`, in the order of their openings. The first entrant is White in
    /// its first game.
    pub fn play_watched(
        &self,
        watch: impl FnMut(&[Played<G>; 2], &Tally) -> Result<()>,
    ) -> Result<Tally> {
        let mut tally = Tally::default();
        self.play_on(&mut tally, watch).map(|()| tally)
    }

    pub fn is_over(&self, tally: &Tally) -> bool {
        tally.played.count() >= self.pairs || self.is_decided(tally) || is_repeating(tally)
    }

    fn is_decided(&self, tally: &Tally) -> bool {
        self.sprt
            .is_some_and(|sprt| sprt.decision(&tally.pairs).is_some())
    }

    /// Plays the pairs that come after those in `tally`, which also holds the result so far if this
    /// fails.
    pub fn play_on(
        &self,
        tally: &mut Tally,
        mut watch: impl FnMut(&[Played<G>; 2], &Tally) -> Result<()>,
    ) -> Result<()> {
        nutcracker_parallel::check_threads(self.threads)?;
        let first = tally.played.count();
        let missing = first..if self.is_over(tally) {
            first
        } else {
            self.pairs
        };
        let may_vary = !self.entrants.iter().all(Entrant::is_repeatable);
        let openings = self
            .openings
            .sequence(&self.game, self.seed, may_vary)
            .skip(first as usize);
        let openings = Mutex::new(missing.clone().zip(openings));
        let stop = self.stop.inner(None);
        let (finished, results) = mpsc::channel();
        let entrants = self.entrants.clone().map(|entrant| Entrant {
            is_refereed: true,
            ..entrant
        });
        // Each thread gets a table with two players of its own, and a way to send its results.
        let mut tables = Vec::new();
        for _ in missing.take(Entrant::games_at_once(&entrants, Some(self.threads))) {
            if stop.is_requested() {
                break;
            }
            let players = [
                entrants[0].new_player(&self.game)?,
                entrants[1].new_player(&self.game)?,
            ];
            tables.push((players, finished.clone()));
        }
        drop(finished);
        let pool = nutcracker_parallel::pool(tables.len().max(1))?;
        let tables = Mutex::new(tables);
        let take_table = || tables.lock().unwrap_or_else(PoisonError::into_inner).pop();
        pool.in_place_scope(|scope| {
            // A broadcast cannot be stolen, so a thread that waits for the solver never takes a
            // second table meanwhile.
            scope.spawn_broadcast(|_, _| {
                if let Some((players, finished)) = take_table() {
                    self.play_pairs(players, &openings, finished, &stop);
                }
            });
            let counted = self.count_in_order(&results, tally, &mut watch);
            stop.request();
            counted
        })?;
        let was_cut_short = self.stop.is_requested() && !is_repeating(tally);
        tally.is_exhausted =
            tally.played.count() < self.pairs && !self.is_decided(tally) && !was_cut_short;
        Ok(())
    }

    /// One thread's work. It ends with the openings, with a stop, or when nobody counts any more.
    fn play_pairs(
        &self,
        [mut first, mut second]: [Box<dyn Player<G>>; 2],
        openings: &Mutex<impl Iterator<Item = (u64, History<G>)>>,
        finished: Sender<(u64, Result<[Played<G>; 2]>)>,
        stop: &Stop,
    ) -> Option<()> {
        let [own, other] = [self.entrants[0].limit, self.entrants[1].limit];
        let adjudicates = self.adjudicates
            && self
                .entrants
                .iter()
                .all(|entrant| adjudication::objection_to(entrant).is_none());
        loop {
            let (pair, opening) = openings.lock().ok()?.next()?;
            let play = |game: u64, players: [&mut dyn Player<G>; 2], limits| match self
                .known
                .get(&(2 * pair + game))
            {
                Some(known) => Some(Ok(known.clone())),
                None => {
                    let seed = random::seed("match", &[self.seed, pair, game]);
                    referee::play(opening.clone(), players, limits, adjudicates, seed, stop)
                        .transpose()
                }
            };
            let played = match play(0, [&mut *first, &mut *second], [own, other])? {
                Ok(as_white) => play(1, [&mut *second, &mut *first], [other, own])?
                    .map(|as_black| [as_white, as_black]),
                Err(error) => Err(error),
            };
            let has_failed = played.is_err();
            finished
                .send((pair, played))
                .ok()
                .filter(|()| !has_failed)?;
        }
    }

    /// In order, so that a test stops at the same pair on any number of threads.
    fn count_in_order(
        &self,
        results: &Receiver<(u64, Result<[Played<G>; 2]>)>,
        tally: &mut Tally,
        watch: &mut impl FnMut(&[Played<G>; 2], &Tally) -> Result<()>,
    ) -> Result<()> {
        let mut waiting = BTreeMap::new();
        for (number, pair) in results {
            waiting.insert(number, pair);
            while let Some(pair) = waiting.remove(&tally.played.count()) {
                let pair = pair?;
                tally.add(&pair);
                watch(&pair, tally)?;
                if self.is_over(tally) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

fn is_repeating(tally: &Tally) -> bool {
    tally.copies_in_a_row >= LEAST_COPIES.max(tally.pairs.count())
}
