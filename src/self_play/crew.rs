//! Threads that outlive their jobs, since cuDNN keeps its plans for each thread and never frees them.
//!
//! A pool that steals work would keep hundreds of idle threads searching each other's queues, for seconds after a stop.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, PoisonError};

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// A thread starts with its first job, and ends with the crew.
#[derive(Default)]
pub struct Crew(Mutex<BTreeMap<u64, Sender<Job<'static>>>>);

impl Crew {
    /// Calls `lead`, which may start `work` on threads by their numbers. Gives its result and, once all are done, theirs.
    pub fn shift<T: Send, L>(
        &self,
        work: &(dyn Fn(u64) -> T + Sync),
        lead: impl FnOnce(&mut dyn FnMut(u64) -> io::Result<()>) -> L,
    ) -> (L, Vec<T>) {
        let (report, reports) = mpsc::channel();
        let mut start = move |thread: u64| {
            let report = report.clone();
            let job: Job = Box::new(move || drop(report.send(catch_unwind(AssertUnwindSafe(|| work(thread))))));
            // SAFETY: the job borrows only `work`, and holds its sender until it is done with that or is dropped unrun.
            // This function waits below, even after a panic, until every sender is gone.
            self.assign(thread, unsafe { std::mem::transmute::<Job, Job<'static>>(job) })
        };
        let led = catch_unwind(AssertUnwindSafe(|| lead(&mut start)));
        drop(start);
        let results: Vec<_> = reports.iter().collect();
        let results = results.into_iter().map(|result| result.unwrap_or_else(|panic| resume_unwind(panic)));
        (led.unwrap_or_else(|panic| resume_unwind(panic)), results.collect())
    }

    fn assign(&self, thread: u64, job: Job<'static>) -> io::Result<()> {
        let mut threads = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let queue = match threads.entry(thread) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let (queue, jobs) = mpsc::channel::<Job>();
                std::thread::Builder::new().spawn(move || jobs.iter().for_each(|job| job()))?;
                place.insert(queue)
            }
        };
        queue.send(job).map_err(|_| io::Error::other("a thread has ended"))
    }
}
