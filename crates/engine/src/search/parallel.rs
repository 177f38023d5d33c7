//! Parallel search: each thread has a cursor of its own in one graph, and waits for no other.
//!
//! A virtual loss makes the edges that a cursor is passing look worse to the others, which spreads
//! them. The threads meet only when the graph has to grow.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::task::Poll;

use super::simulation::Cursor;
use super::{AtOnce, Evaluator, Tree};
use crate::game::Game;

/// This many fit in the one byte with which an edge counts the threads below it.
pub const MOST_THREADS: usize = 128;
/// What the graph grows by for each thread: enough for some milliseconds of search.
const NODES_PER_THREAD: usize = 1 << 13;
const EDGES_PER_THREAD: usize = 1 << 16;

/// The state that the threads share.
struct Budget {
    /// The simulations that no thread has taken yet.
    left: AtomicU64,
    check_interval: u64,
    must_stop: AtomicBool,
    is_full: AtomicBool,
}

impl Budget {
    /// Takes one interval's simulations, or as many as are left.
    fn take(&self) -> u64 {
        let less = |left: u64| Some(left.saturating_sub(self.check_interval));
        self.left
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, less)
            .unwrap_or(0)
            .min(self.check_interval)
    }
}

/// Stops the other threads if the calling thread panics.
struct ShutdownGuard<'a>(&'a AtomicBool);

impl Drop for ShutdownGuard<'_> {
    fn drop(&mut self) {
        self.0.fetch_or(std::thread::panicking(), Ordering::Relaxed);
    }
}

/// The alignment keeps two workers out of one cache line.
#[repr(align(128))]
struct Worker<'a, G: Game, E> {
    cursor: Cursor<G, true>,
    evaluator: &'a mut E,
    /// The simulations that it has taken from the budget and not yet begun.
    taken: u64,
}

impl<G: Game, E: Evaluator<G>> Worker<'_, G, E> {
    /// Simulates until the search must stop or the graph must grow. Calls `check` once an interval.
    fn work(&mut self, tree: &Tree<G>, budget: &Budget, check: &mut dyn FnMut()) {
        loop {
            let Poll::Ready(idle) = self.cursor.run_shared(tree, &mut AtOnce(self.evaluator))
            else {
                budget.is_full.store(true, Ordering::Relaxed);
                return;
            };
            if self.taken == 0 {
                check();
                self.taken = budget.take();
            }
            let must_pause =
                budget.must_stop.load(Ordering::Relaxed) || budget.is_full.load(Ordering::Relaxed);
            if self.taken == 0 || must_pause || tree.is_proven() {
                return idle.finish(tree);
            }
            self.taken -= 1;
            idle.begin(tree, None);
        }
    }
}

impl<G: Game> Tree<G> {
    /// As [`Tree::simulate`], on one thread for each evaluator.
    pub fn simulate_in_parallel<E: Evaluator<G> + Send>(
        &mut self,
        evaluators: &mut [E],
        check_interval: u64,
        most: u64,
        mut must_stop: impl FnMut(&Tree<G>, u64) -> bool,
    ) -> u64 {
        let budget = &Budget {
            left: most.into(),
            check_interval,
            must_stop: false.into(),
            is_full: true.into(),
        };
        let worker = |evaluator| Worker {
            cursor: Cursor::new(self),
            evaluator,
            taken: 0,
        };
        let mut workers: Vec<Worker<G, E>> = evaluators.iter_mut().map(worker).collect();
        let taken = || most - budget.left.load(Ordering::Relaxed);
        while budget.is_full.swap(false, Ordering::Relaxed) {
            let edges = workers
                .iter()
                .map(|worker| worker.cursor.edges_needed() + EDGES_PER_THREAD)
                .sum();
            self.graph.reserve(workers.len() * NODES_PER_THREAD, edges);
            let tree = &*self;
            let (own, others) = workers.split_first_mut().expect("there is a thread");
            std::thread::scope(|scope| {
                let _guard = ShutdownGuard(&budget.must_stop);
                for worker in others {
                    scope.spawn(|| worker.work(tree, budget, &mut || {}));
                }
                own.work(tree, budget, &mut || {
                    if taken() > 0 && must_stop(tree, taken()) {
                        budget.must_stop.store(true, Ordering::Relaxed);
                    }
                });
            });
        }
        taken() - workers.iter().map(|worker| worker.taken).sum::<u64>()
    }
}
