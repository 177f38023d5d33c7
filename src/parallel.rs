//! Long pieces of work, shared among threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Result, Stop};

/// Works on the items with up to so many threads, each with its own `tools`, and gives the results in order. An error
/// stops the others, through the stop that `work` is given. After a stop, some results are missing. One thread is the
/// caller's own.
pub fn map<I: Sync, T, R: Send>(
    items: &[I],
    threads: usize,
    stop: &Stop,
    tools: impl Fn() -> Result<T> + Sync,
    work: impl Fn(&mut T, &I, &Stop) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let stop = stop.inner(None);
    let next = AtomicUsize::new(0);
    let share = || -> Result<Vec<(usize, R)>> {
        let mut tools = tools()?;
        let mut results = Vec::new();
        while !stop.is_requested() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            results.push((index, work(&mut tools, item, &stop)?));
        }
        Ok(results)
    };
    if threads == 1 {
        return Ok(share()?.into_iter().map(|result| result.1).collect());
    }
    let shares: Vec<_> = std::thread::scope(|scope| {
        let spawn = |_| scope.spawn(|| share().inspect_err(|_| stop.request()));
        let threads: Vec<_> = (0..threads.min(items.len())).take_while(|_| !stop.is_requested()).map(spawn).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect::<Result<_>>()
    })?;
    let mut results: Vec<(usize, R)> = shares.into_iter().flatten().collect();
    results.sort_by_key(|result| result.0);
    Ok(results.into_iter().map(|result| result.1).collect())
}
