//! A match between two players, played on several threads.

pub mod adjudication;
pub mod conclusion;
pub mod openings;
pub mod referee;
pub mod resume;
pub mod sharp;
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

/// An external engine may or may not be deterministic. It is taken to be so after this many copies
/// in a row, or after as many as there are distinct pairs, if that is more.
const LEAST_COPIES: u64 = 32;

/// The first and the second player, of which each thread has its own.
type Players<G> = [Box<dyn Player<G>>; 2];
/// The games of a pair, or what kept them from being played, after the pair's number.
type FinishedPair<G> = (u64, Result<[Played<G>; 2]>);

/// A match in pairs of games: each opening is played twice, with the colours swapped.
///
/// With limits by simulations, the result follows from the seed, whatever the number of threads. A
/// match ends early once it can only repeat itself.
#[derive(Clone)]
pub struct Match<G: Game> {
    #[doc(hidden)]
    pub game: G,
    #[doc(hidden)]
    pub entrants: [Entrant; 2],
    #[doc(hidden)]
    pub pairs: u64,
    #[doc(hidden)]
    pub openings: Openings<G>,
    #[doc(hidden)]
    pub seed: u64,
    #[doc(hidden)]
    pub threads: usize,
    #[doc(hidden)]
    pub sprt: Option<Sprt>,
    /// Whether games are adjudicated, if both players allow that.
    #[doc(hidden)]
    pub adjudicates: bool,
    #[doc(hidden)]
    pub stop: Stop,
    /// The games of an earlier call, by number, which are not played again. The first entrant is
    /// White in the even ones.
    #[doc(hidden)]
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
        let mut tally = Tally::default();
        self.play_on(&mut tally, |_, _| Ok(()))?;
        Ok(tally)
    }

    fn is_over(&self, tally: &Tally) -> bool {
        tally.played.count() >= self.pairs || self.is_decided(tally) || is_repeating(tally)
    }

    fn is_decided(&self, tally: &Tally) -> bool {
        self.sprt
            .is_some_and(|sprt| sprt.decision(&tally.pairs).is_some())
    }

    /// Plays the pairs that come after those in `tally`, which also holds the result so far if this
    /// fails.
    ///
    /// `watch` sees each pair, in the order of the openings. The first entrant is White in its
    /// first game.
    #[doc(hidden)]
    pub fn play_on(
        &self,
        tally: &mut Tally,
        mut watch: impl FnMut(&[Played<G>; 2], &Tally) -> Result<()>,
    ) -> Result<()> {
        nutcracker_parallel::check_threads(self.threads)?;
        if let Openings::Listed(openings) = &self.openings {
            for opening in openings {
                for entrant in &self.entrants {
                    entrant.expect_playable(opening)?;
                }
            }
        }
        if !self.is_over(tally) {
            self.play_missing_pairs(tally, &mut watch)?;
        }
        let was_stopped = self.stop.is_requested() && !is_repeating(tally);
        let has_ended_early = tally.played.count() < self.pairs && !self.is_decided(tally);
        tally.is_exhausted = has_ended_early && !was_stopped;
        Ok(())
    }

    /// The pool's threads play, while this one counts their results.
    fn play_missing_pairs(
        &self,
        tally: &mut Tally,
        watch: &mut impl FnMut(&[Played<G>; 2], &Tally) -> Result<()>,
    ) -> Result<()> {
        let next_pair = tally.played.count();
        let openings = Mutex::new(self.numbered_openings().skip(next_pair as usize));

        // Each thread gets players of its own, and a sender for its results.
        let (sender, results) = mpsc::channel();
        let mut workers = Vec::new();
        let games_at_once = Entrant::games_at_once(&self.entrants, Some(self.threads));
        for _ in 0..(self.pairs - next_pair).min(games_at_once as u64) {
            if self.stop.is_requested() {
                break;
            }
            workers.push((self.new_players()?, sender.clone()));
        }
        drop(sender);

        let pool = nutcracker_parallel::pool(workers.len().max(1))?;
        let workers = Mutex::new(workers);
        let take_worker = || workers.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let stop = self.stop.inner(None);
        pool.in_place_scope(|scope| {
            // A broadcast cannot be stolen, so a thread that waits for the solver never starts a
            // second game meanwhile.
            scope.spawn_broadcast(|_, _| {
                if let Some((players, sender)) = take_worker() {
                    self.play_pairs(players, &openings, sender, &stop);
                }
            });
            let counted = self.count_in_order(&results, tally, watch);
            stop.request();
            counted
        })
    }

    /// The number and the opening of each pair.
    #[doc(hidden)]
    pub fn numbered_openings(&self) -> impl Iterator<Item = (u64, History<G>)> + Send {
        let repeats = !self.entrants.iter().all(Entrant::is_repeatable);
        (0..self.pairs).zip(self.openings.sequence(&self.game, self.seed, repeats))
    }

    fn new_players(&self) -> Result<Players<G>> {
        let [first, second] = self.entrants.clone().map(|entrant| Entrant {
            is_refereed: true,
            ..entrant
        });
        Ok([
            first.new_player(&self.game)?,
            second.new_player(&self.game)?,
        ])
    }

    /// One thread's work. It ends with the openings, with a stop, or with an error.
    fn play_pairs(
        &self,
        mut players: Players<G>,
        openings: &Mutex<impl Iterator<Item = (u64, History<G>)>>,
        sender: Sender<FinishedPair<G>>,
        stop: &Stop,
    ) {
        let next_opening = || openings.lock().ok()?.next();
        while let Some((pair, opening)) = next_opening() {
            let Some(games) = self
                .play_pair(&mut players, pair, &opening, stop)
                .transpose()
            else {
                return;
            };
            let has_failed = games.is_err();
            if sender.send((pair, games)).is_err() || has_failed {
                return;
            }
        }
    }

    /// Gives `None` if it is stopped.
    fn play_pair(
        &self,
        [first, second]: &mut Players<G>,
        pair: u64,
        opening: &History<G>,
        stop: &Stop,
    ) -> Result<Option<[Played<G>; 2]>> {
        let mut play =
            |number| self.play_game([&mut **first, &mut **second], number, opening, stop);
        let Some(as_white) = play(2 * pair)? else {
            return Ok(None);
        };
        Ok(play(2 * pair + 1)?.map(|as_black| [as_white, as_black]))
    }

    /// Plays the game with this number, in which the first player is White if that is even. Gives
    /// `None` if it is stopped.
    #[doc(hidden)]
    pub fn play_game(
        &self,
        mut players: [&mut dyn Player<G>; 2],
        number: u64,
        opening: &History<G>,
        stop: &Stop,
    ) -> Result<Option<Played<G>>> {
        if let Some(known) = self.known.get(&number) {
            return Ok(Some(known.clone()));
        }
        let mut limits = self.entrants.each_ref().map(|entrant| entrant.limit);
        if !number.is_multiple_of(2) {
            players.reverse();
            limits.reverse();
        }
        let allows_adjudication = |entrant| adjudication::objection_to(entrant).is_none();
        let adjudicates = self.adjudicates && self.entrants.iter().all(allows_adjudication);
        let seed = random::seed("match", &[self.seed, number / 2, number % 2]);
        referee::play(opening.clone(), players, limits, adjudicates, seed, stop)
    }

    /// Counts the pairs in the order of their openings, so that an SPRT stops at the same pair on
    /// any number of threads.
    fn count_in_order(
        &self,
        results: &Receiver<FinishedPair<G>>,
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
