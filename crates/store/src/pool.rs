//! The one way to share work among threads, but for a search, which keeps its own order.
//!
//! The threads outlive their jobs, since cuDNN keeps its plans for each thread and never frees
//! them.
//!
//! A pool that steals work would keep hundreds of idle threads searching each other's queues, for
//! seconds after a stop.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, PoisonError};

use nutcracker_engine::{Error, Result, Stop};

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// A thread starts with its first job, and ends with the pool.
#[derive(Default)]
pub struct Pool(Mutex<BTreeMap<u64, Sender<Job<'static>>>>);

impl Pool {
    /// Does each job once, on the calling thread and up to `threads - 1` others.
    pub fn share_out<T>(
        &self,
        threads: usize,
        jobs: impl Iterator<Item = T> + Send,
        work: impl Fn(T) + Sync,
    ) -> Result<()> {
        let jobs = Mutex::new(jobs);
        self.on_each(threads, &|_| {
            std::iter::from_fn(|| jobs.lock().ok()?.next()).for_each(&work)
        })
        .map(drop)
    }

    /// Calls `work` once on each of so many threads, of which number 0 is the caller's.
    fn on_each<T: Send>(&self, threads: usize, work: &(dyn Fn(u64) -> T + Sync)) -> Result<Vec<T>> {
        let (own, others) = self.shift(work, |start| {
            (1..threads as u64).try_for_each(start).map(|()| work(0))
        });
        Ok([own?].into_iter().chain(others).collect())
    }

    /// Calls `lead`, which may start `work` on threads by their numbers. Gives its result and, once
    /// all are done, theirs.
    pub fn shift<T: Send, L>(
        &self,
        work: &(dyn Fn(u64) -> T + Sync),
        lead: impl FnOnce(&mut dyn FnMut(u64) -> Result<()>) -> L,
    ) -> (L, Vec<T>) {
        let (report, reports) = mpsc::channel();
        let mut start = move |thread: u64| {
            let report = report.clone();
            let job: Job = Box::new(move || {
                drop(report.send(catch_unwind(AssertUnwindSafe(|| work(thread)))))
            });
            // SAFETY: the job borrows only `work`, and holds its sender until it is done with that
            // or is dropped unrun. This function waits below, even after a panic, until every
            // sender is gone.
            self.assign(thread, unsafe {
                std::mem::transmute::<Job, Job<'static>>(job)
            })
        };
        let led = catch_unwind(AssertUnwindSafe(|| lead(&mut start)));
        drop(start);
        let results: Vec<_> = reports.iter().collect();
        let results = results
            .into_iter()
            .map(|result| result.unwrap_or_else(|panic| resume_unwind(panic)));
        (
            led.unwrap_or_else(|panic| resume_unwind(panic)),
            results.collect(),
        )
    }

    fn assign(&self, thread: u64, job: Job<'static>) -> Result<()> {
        let mut threads = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let queue = match threads.entry(thread) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let (queue, jobs) = mpsc::channel::<Job>();
                let started =
                    std::thread::Builder::new().spawn(move || jobs.iter().for_each(|job| job()));
                started.map_err(|cause| {
                    Error::failure(format!("cannot start so many threads: {cause}"))
                })?;
                place.insert(queue)
            }
        };
        queue
            .send(job)
            .map_err(|_| Error::failure("a thread has ended"))
    }
}

/// Works on the items with up to so many threads, each with its own `tools`, and gives the results
/// in order. An error stops the others, through the stop that `work` is given. After a stop, some
/// results are missing.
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
        let mut own_tools = None;
        let mut results = Vec::new();
        while !stop.is_requested() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let ready = own_tools.take().map_or_else(&tools, Ok)?;
            results.push((index, work(own_tools.insert(ready), item, &stop)?));
        }
        Ok(results)
    };
    let shares = Pool::default().on_each(threads.min(items.len()), &|_| {
        share().inspect_err(|_| stop.request())
    })?;
    let mut results: Vec<(usize, R)> = shares
        .into_iter()
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();
    results.sort_by_key(|result| result.0);
    Ok(results.into_iter().map(|result| result.1).collect())
}
