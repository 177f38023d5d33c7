//! The rayon thread pools that self-play, learning, matches and the solver run on.
//!
//! It knows how many threads a pool may have, and nothing about the work. The threads of one
//! search are the engine's own.

use std::sync::atomic::{AtomicUsize, Ordering};

use nutcracker_engine::{Error, Result, Stop, ensure, limits};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A few threads for each core help where they wait for a GPU or an external engine. Hundreds
/// would only search each other's queues for work, and delay a stop by seconds.
const THREADS_PER_CORE: usize = 4;

/// The size of the largest pool on this machine.
pub fn most_threads() -> usize {
    THREADS_PER_CORE * limits::cores()
}

/// Refuses a number of threads that a user may not ask for.
pub fn check_threads(threads: usize) -> Result<()> {
    ensure!(
        (1..=limits::THREADS).contains(&threads),
        "threads must be from 1 to {}",
        limits::THREADS
    );
    Ok(())
}

/// A pool of so many threads, or of [`most_threads`] if that is fewer.
pub fn pool(threads: usize) -> Result<ThreadPool> {
    check_threads(threads)?;
    ThreadPoolBuilder::new()
        .num_threads(threads.min(most_threads()))
        .build()
        .map_err(|cause| Error::failure(format!("cannot start so many threads: {cause}")))
}

/// Works on the items with up to so many threads, and gives the results in order.
///
/// Each thread calls `init` at most once, where rayon's `map_init` would call it for every piece
/// of the list. That matters because it may start an external engine.
///
/// An error stops the other threads, through the stop that `work` is given. After a stop, some
/// results are missing.
pub fn map_with<Item: Sync, State, Output: Send>(
    items: &[Item],
    threads: usize,
    stop: &Stop,
    init: impl Fn() -> Result<State> + Sync,
    work: impl Fn(&mut State, &Item, &Stop) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let stop = stop.inner(None);
    let next_index = AtomicUsize::new(0);
    let work_until_done = || -> Result<Vec<(usize, Output)>> {
        let mut state = None;
        let mut outputs = Vec::new();
        while !stop.is_requested() {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let state = match &mut state {
                Some(state) => state,
                None => state.insert(init()?),
            };
            outputs.push((index, work(state, item, &stop)?));
        }
        Ok(outputs)
    };

    let pool = pool(threads.min(items.len().max(1)))?;
    let mut outputs = Vec::new();
    for of_thread in pool.broadcast(|_| work_until_done().inspect_err(|_| stop.request())) {
        outputs.extend(of_thread?);
    }
    outputs.sort_by_key(|(index, _)| *index);
    Ok(outputs.into_iter().map(|(_, output)| output).collect())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_pool_has_the_threads_that_are_asked_for_up_to_a_few_for_each_core() {
        let size = |threads| pool(threads).unwrap().current_num_threads();
        assert_eq!(size(3), 3);
        assert_eq!(size(limits::THREADS), most_threads().min(limits::THREADS));
        assert!(pool(0).is_err() && pool(limits::THREADS + 1).is_err());
    }

    #[test]
    fn results_keep_their_order_and_each_thread_sets_up_once() {
        let items = Vec::from_iter(0..1000);
        let set_ups = AtomicUsize::new(0);
        let init = || Ok(set_ups.fetch_add(1, Ordering::Relaxed));
        let outputs = map_with(&items, 3, &Stop::new(), init, |_, &item, _| Ok(item));
        assert_eq!(outputs.unwrap(), items);
        assert!((1..=3).contains(&set_ups.into_inner()));
    }

    #[test]
    fn an_error_stops_the_other_threads_but_not_the_caller() {
        let stop = Stop::new();
        let work = |(): &mut (), &fails: &bool, stop: &Stop| {
            ensure!(!fails, "it has failed");
            stop.sleep(Duration::from_secs(60));
            assert!(stop.is_requested());
            Ok(())
        };
        let error = map_with(&[false, true], 2, &stop, || Ok(()), work).unwrap_err();
        assert_eq!(error.to_string(), "it has failed");
        assert!(!stop.is_requested());
    }
}
