//! Games of a model against itself, in parallel.

mod episode;
pub mod replay;
#[cfg(test)]
mod replay_tests;
mod round;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;

pub use episode::Episode;
use nutcracker_engine::game::Game;
use nutcracker_engine::network::{Architecture, Native};
use nutcracker_engine::search::{AtOnce, BatchedEvaluator, Evaluator, Value};
use nutcracker_engine::{Result, Stop, limits};
use nutcracker_store::config::Config;
use nutcracker_store::pool::Pool;
pub use round::{Played, Round, Share};

use crate::replay::Experience;

/// With a sparse network, the new nodes between two looks at the stop. Each of a thousand threads
/// must get that far.
const STRIDE: u32 = 16;

/// A way to play one thread's share of a round.
pub type Backend<G> = fn(&Round<G>, Share) -> Result<Played>;

/// A program's means to evaluate the leaves of many games at once.
pub trait Batches {
    /// `None` where the games are to be played natively.
    fn backend<G: Game>(config: &Config) -> Result<Option<Backend<G>>>;

    /// The back end that a configuration asks for.
    fn or_native<G: Game>(config: &Config) -> Result<Backend<G>> {
        Ok(Self::backend(config)?.unwrap_or(play_natively))
    }
}

/// For a program without LibTorch.
pub struct NoBatches;

impl Batches for NoBatches {
    fn backend<G: Game>(_: &Config) -> Result<Option<Backend<G>>> {
        Ok(None)
    }
}

/// Answers at once until the stop, and then puts the question off for good.
struct UntilStop<'a, G: Game> {
    native: Native<G>,
    stop: &'a Stop,
    stride: u32,
    until_look: u32,
}

impl<G: Game> BatchedEvaluator<G> for UntilStop<'_, G> {
    #[inline(always)]
    fn value(&mut self, position: &G::Position, slot: usize) -> Poll<Value> {
        if self.until_look == 0 {
            if self.stop.is_requested() {
                return Poll::Pending;
            }
            self.until_look = self.stride;
        }
        self.until_look -= 1;
        Poll::Ready(self.native.value(position, slot))
    }

    #[inline(always)]
    fn policy(
        &mut self,
        position: &G::Position,
        slot: usize,
        turns: &[G::Turn],
        logits: &mut Vec<f32>,
    ) -> Poll<()> {
        AtOnce(&mut self.native).policy(position, slot, turns, logits)
    }
}

pub fn play_natively<G: Game>(round: &Round<G>, share: Share) -> Result<Played> {
    let stride = if round.model.shape.kind == Architecture::Sparse {
        STRIDE
    } else {
        1
    };
    let mut evaluator = UntilStop {
        native: Native::new(round.game, round.model)?,
        stop: round.stop,
        stride,
        until_look: 0,
    };
    let mut episode = Episode::new(round);
    let mut games = Vec::new();
    loop {
        let number = round.numbers.start + share.taken.fetch_add(1, Ordering::Relaxed);
        if number >= round.numbers.end {
            return Ok(Played {
                games,
                unfinished: 0,
            });
        }
        episode.begin(round, number);
        match episode.play(&mut evaluator) {
            Poll::Ready(experience) => games.push((number, experience)),
            Poll::Pending => {
                return Ok(Played {
                    games,
                    unfinished: episode.simulations(),
                });
            }
        }
    }
}

/// Threads for self-play: the caller's own, and others that last as long as the pool.
#[derive(Clone)]
pub struct ThreadPool {
    threads: u64,
    /// The others that have not finished their games.
    playing: Arc<AtomicU64>,
    pool: Arc<Pool>,
}

impl ThreadPool {
    pub fn new(threads: usize) -> Result<ThreadPool> {
        nutcracker_engine::ensure!(
            (1..=limits::THREADS).contains(&threads),
            "threads must be from 1 to {}",
            limits::THREADS
        );
        Ok(ThreadPool {
            threads: threads as u64,
            playing: Arc::default(),
            pool: Arc::default(),
        })
    }

    /// The threads that are not playing just now, the caller's own among them.
    pub fn spare(&self) -> usize {
        (self.threads - self.playing.load(Ordering::Relaxed)) as usize
    }

    /// How many of so many threads wait with their games until learning is done.
    pub fn learners(threads: u64) -> u64 {
        (threads / 4).clamp(1, 4)
    }

    /// Plays a round, and returns its games in order; fewer if it was stopped. The calling thread
    /// does `first`, for which it may use the [spare](ThreadPool::spare) threads, and then joins
    /// in.
    pub fn play<G: Game>(
        &self,
        round: &Round<G>,
        backend: Backend<G>,
        first: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<Experience>> {
        let mut games: Vec<_> = self
            .share_out(round, backend, first)?
            .into_iter()
            .flat_map(|played| played.games)
            .collect();
        games.sort_by_key(|(number, _)| *number);
        Ok(games
            .into_iter()
            .map(|(_, experience)| experience)
            .collect())
    }

    /// Plays a round, and counts every simulation of it.
    pub fn simulations<G: Game>(&self, round: &Round<G>, backend: Backend<G>) -> Result<u64> {
        let count = |played: &Played| {
            played.unfinished
                + played
                    .games
                    .iter()
                    .map(|(_, game)| game.simulations)
                    .sum::<u64>()
        };
        Ok(self
            .share_out(round, backend, || Ok(()))?
            .iter()
            .map(count)
            .sum())
    }

    fn share_out<G: Game>(
        &self,
        round: &Round<G>,
        backend: Backend<G>,
        first: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<Played>> {
        let taken = AtomicU64::new(0);
        let threads = if round.config.plays_on_one_thread() {
            1
        } else {
            self.threads
        };
        let work = |thread: u64| {
            if round.stop.is_requested() {
                return Ok(Played::default());
            }
            backend(
                round,
                Share {
                    thread,
                    threads,
                    taken: &taken,
                },
            )
        };
        let play = |thread: u64| {
            let played = work(thread);
            self.playing.fetch_sub(1, Ordering::Relaxed);
            played
        };
        let (own, others) = self.pool.shift(&play, |start| {
            let mut start_all = |numbers: Range<u64>| {
                numbers
                    .take_while(|_| !round.stop.is_requested())
                    .try_for_each(|thread| {
                        self.playing.fetch_add(1, Ordering::Relaxed);
                        start(thread)
                    })
            };
            let wanted = threads.min(round.numbers.end - round.numbers.start);
            let learners = ThreadPool::learners(threads).min(wanted);
            start_all(learners..wanted)?;
            first()?;
            start_all(1..learners)?;
            work(0)
        });
        std::iter::once(own).chain(others).collect()
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_testing::{noisy_model, setup};

    use super::*;

    #[test]
    fn after_a_stop_no_thread_sets_anything_up() {
        let (game, config) = setup("");
        let model = noisy_model(&game, &config.network);
        let stop = Stop::new();
        stop.request();
        let round = Round {
            game: &game,
            config: &config,
            model: &model,
            starts: &[],
            seed: 0,
            numbers: 0..64,
            stop: &stop,
        };
        let games = ThreadPool::new(64).unwrap().play(
            &round,
            |_, _| Err(nutcracker_engine::Error::failure("set up")),
            || Ok(()),
        );
        assert!(games.unwrap().is_empty());
    }

    #[test]
    fn the_same_threads_play_every_round() {
        thread_local!(static ROUNDS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });
        let (game, config) = setup("");
        let model = noisy_model(&game, &config.network);
        let stop = &Stop::new();
        let round = Round {
            game: &game,
            config: &config,
            model: &model,
            starts: &[],
            seed: 0,
            numbers: 0..64,
            stop,
        };
        let pool = ThreadPool::new(8).unwrap();
        let count: Backend<_> = |_, _| {
            Ok(Played {
                unfinished: ROUNDS.replace(ROUNDS.get() + 1),
                ..Played::default()
            })
        };
        assert_eq!(
            [(); 3].map(|()| pool.simulations(&round, count).unwrap()),
            [0, 8, 16]
        );
    }

    #[test]
    fn every_thread_plays_once_but_on_an_apple_gpu_only_the_caller() {
        for (device, expected) in [("cpu", 16), ("mps", 1)] {
            let (game, config) = setup(&format!(
                "self_play.backend=libtorch training.device={device}"
            ));
            let model = noisy_model(&game, &config.network);
            let stop = &Stop::new();
            let round = Round {
                game: &game,
                config: &config,
                model: &model,
                starts: &[],
                seed: 0,
                numbers: 0..64,
                stop,
            };
            let pool = ThreadPool::new(16).unwrap();
            let marks = pool.simulations(&round, |_, share| {
                Ok(Played {
                    unfinished: 1 << share.thread,
                    ..Played::default()
                })
            });
            assert_eq!((marks.unwrap(), pool.spare()), ((1 << expected) - 1, 16));
        }
    }
}
