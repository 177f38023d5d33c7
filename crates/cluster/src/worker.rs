//! The worker's side: plays what the trainer has published, and sends the games.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::time::Duration;

use nutcracker_engine::game::Game;
use nutcracker_engine::{Catalog, GameList, Games, Model, Result, Stop, Task, ensure};
use nutcracker_selfplay::replay::Experience;
use nutcracker_selfplay::{BatchedSelfPlay, Round, ThreadPool};
use nutcracker_store::Config;
use redis::cmd;

use super::link::Link;
use super::{Assignment, GROUP, GameBatch, Keys, Notify, RUNS};

const WAIT: Duration = Duration::from_millis(50);
/// Adds a batch unless enough are unread. MAXLEN would bound the stream too, but by dropping
/// pending games.
const OFFER: &str = "local pending = redis.pcall('XPENDING', KEYS[1], ARGV[1])
    if redis.call('XLEN', KEYS[1]) - (pending[1] or 0) >= tonumber(ARGV[2]) then return 0 end
    redis.call('XADD', KEYS[1], '*', 'batch', ARGV[3])
    return 1";
const LEAST_UNREAD: u64 = 4;
/// Games grow stale while they wait, so at most one waits for so many that the run has played.
const PLAYED_PER_UNREAD: u64 = 256;

pub struct Job {
    stamp: String,
    assignment: Assignment,
    config: Config,
    model: Model,
}

impl Job {
    /// From a round's worth of batches in a young run to an iteration's.
    fn most_unread(&self) -> u64 {
        let games = self.config.self_play.games;
        let rounds = self.config.self_play.rounds;
        let unread = (self.model.progress.games / PLAYED_PER_UNREAD).clamp(games / rounds, games);
        (unread / GameBatch::GAMES as u64).max(LEAST_UNREAD)
    }
}

pub struct Worker {
    link: Link,
    catalog: Catalog,
    pub name: Option<String>,
    pub label: String,
    pub device: Option<String>,
    pub threads: usize,
    stop: Stop,
    sender: u64,
    batches: u64,
    /// Each with its number of games.
    unsent: VecDeque<(Vec<u8>, u64)>,
    pub games_sent: u64,
}

impl Worker {
    pub fn new(url: &str, catalog: &Catalog, stop: &Stop, notify: Notify) -> Result<Worker> {
        Ok(Worker {
            link: Link::new(url, notify)?,
            catalog: catalog.clone(),
            name: None,
            label: format!("{}-{}", super::host_name(), std::process::id()),
            device: None,
            threads: 1,
            stop: stop.clone(),
            sender: rand::random(),
            batches: 0,
            unsent: VecDeque::new(),
            games_sent: 0,
        })
    }

    /// Works until it is stopped. `show` hears of the games sent, and of the run's iteration.
    pub fn run<B: BatchedSelfPlay>(
        &mut self,
        games: &Games<impl GameList>,
        mut show: impl FnMut(u64, u64),
    ) -> Result<()> {
        let pool = ThreadPool::new(self.threads)?;
        let Some((keys, mut job)) = self.first_job()? else {
            return Ok(());
        };
        while !self.stop.is_requested() {
            let shift = Shift::<B> {
                pool: &pool,
                keys: &keys,
                job: &job,
                show: &mut show,
                batches: PhantomData,
            };
            let next = games.run(&job.config.rules, &mut *self, shift)?;
            job = next.unwrap_or(job);
        }
        self.send(&keys, &job).map(drop)
    }

    fn first_job(&mut self) -> Result<Option<(Keys, Job)>> {
        for look in (0u64..).take_while({
            let stop = self.stop.clone();
            move |_| !stop.is_requested()
        }) {
            if let Some(name) = self
                .name
                .clone()
                .map_or_else(|| self.only_run(), |name| Ok(Some(name)))?
            {
                let keys = Keys::of(&name)?;
                if let Some(job) = self.fetch(&keys, "")? {
                    (self.link.notify)(&format!(
                        "playing for the run `{name}` at {} as {}",
                        self.link.address, self.label
                    ));
                    return Ok(Some((keys, job)));
                }
            }
            if look == 10 && self.link.trouble.is_none() {
                let run = self
                    .name
                    .as_ref()
                    .map_or("a run".to_owned(), |name| format!("the run `{name}`"));
                (self.link.notify)(&format!(
                    "waiting for a trainer to publish {run} at {}",
                    self.link.address
                ));
            }
            self.stop.sleep(2 * WAIT);
        }
        Ok(None)
    }

    /// The server's one run, or else its one run whose trainer is there.
    fn only_run(&mut self) -> Result<Option<String>> {
        let runs = self.link.attempt(|connection, _| {
            let names: std::collections::BTreeSet<String> =
                cmd("SMEMBERS").arg(RUNS).query(connection)?;
            let mut is_live = |name: &str| {
                Keys::of(name).map_or(Ok(false), |keys| {
                    cmd("EXISTS").arg(keys.lease).query(connection)
                })
            };
            names
                .into_iter()
                .map(|name| Ok((is_live(&name)?, name)))
                .collect::<redis::RedisResult<Vec<_>>>()
        })?;
        let mut runs = runs.unwrap_or_default();
        let any_live = runs.iter().any(|run| run.0);
        runs.retain(|run| run.0 == any_live);
        let mut names: Vec<String> = runs.into_iter().map(|run| run.1).collect();
        ensure!(
            names.len() <= 1,
            "the server has several runs; give --name one of: {}",
            names.join(", ")
        );
        Ok(names.pop())
    }

    /// What the trainer has published, unless it has this stamp.
    fn fetch(&mut self, keys: &Keys, known: &str) -> Result<Option<Job>> {
        let fetched = self.link.attempt(|connection, _| {
            let stamp: Option<String> = cmd("HGET")
                .arg(&keys.published)
                .arg("stamp")
                .query(connection)?;
            if stamp.is_none_or(|stamp| stamp == known) {
                return Ok((None, None, None));
            }
            cmd("HMGET")
                .arg(&keys.published)
                .arg(&["stamp", "assignment", "model"])
                .query(connection)
        })?;
        let Some((Some(stamp), Some::<Vec<u8>>(assignment), Some::<Vec<u8>>(model))) = fetched
        else {
            return Ok(None);
        };
        let read = || {
            let assignment = Assignment::from_bytes(&assignment)?;
            let mut config = assignment.config(&self.catalog)?;
            // The trainer's device says nothing about this machine.
            config.set("training.device", self.device.as_deref().unwrap_or("auto"))?;
            config.check()?;
            Ok(Some(Job {
                stamp,
                assignment,
                config,
                model: Model::from_bytes(&model)?,
            }))
        };
        read().map_err(|error: nutcracker_engine::Error| error.at("what the trainer published"))
    }

    /// Offers the unsent batches, and tells whether all were taken. One whose answer is lost is
    /// offered again.
    fn send(&mut self, keys: &Keys, job: &Job) -> Result<bool> {
        while let Some((batch, games)) = self.unsent.front() {
            let mut offer = cmd("EVAL");
            offer
                .arg(OFFER)
                .arg(1)
                .arg(&keys.games)
                .arg(GROUP)
                .arg(job.most_unread())
                .arg(batch);
            if self.link.attempt(|connection, _| offer.query(connection))? != Some(true) {
                return Ok(false);
            }
            self.games_sent += games;
            self.unsent.pop_front();
        }
        Ok(true)
    }

    fn pack(&mut self, games: &[Experience], job: &Job) -> Result<()> {
        for games in games.chunks(GameBatch::GAMES) {
            self.batches += 1;
            let rules = job.config.rules.to_json();
            let label = self.label.clone();
            let iteration = job.assignment.iteration;
            let batch = GameBatch {
                rules,
                label,
                sender: self.sender,
                number: self.batches,
                iteration,
                games: games.to_vec(),
            };
            self.unsent
                .push_back((batch.to_bytes()?, games.len() as u64));
        }
        Ok(())
    }
}

/// The work on one job.
struct Shift<'a, B> {
    pool: &'a ThreadPool,
    keys: &'a Keys,
    job: &'a Job,
    show: &'a mut dyn FnMut(u64, u64),
    batches: PhantomData<B>,
}

impl<B: BatchedSelfPlay> Task<Shift<'_, B>> for &mut Worker {
    type Output = Option<Job>;

    /// Plays until there is a new job, which it returns, or until it is stopped.
    fn run_on<G: Game>(
        self,
        game: &G,
        Shift {
            pool,
            keys,
            job,
            show,
            ..
        }: Shift<B>,
    ) -> Result<Option<Job>> {
        let Job {
            config,
            model,
            assignment,
            ..
        } = job;
        let batched = B::backend(config)?;
        let backend = batched.unwrap_or(nutcracker_selfplay::play_natively);
        let each_thread = if batched.is_some() {
            config
                .self_play
                .batch_size
                .min(config.self_play.games as usize)
        } else {
            GameBatch::GAMES
        };
        let starts = assignment
            .starts
            .iter()
            .map(|start| game.parse_position(start))
            .collect::<Result<Vec<_>>>()?;
        let stop = self.stop.clone();
        while !stop.is_requested() {
            let seed = rand::random();
            let numbers = 0..(self.threads * each_thread) as u64;
            let games = pool.play(
                &Round {
                    game,
                    config,
                    model,
                    starts: &starts,
                    seed,
                    numbers,
                    stop: &stop,
                },
                backend,
            )?;
            self.pack(&games, job)?;
            let mut pause = WAIT / 32;
            while !self.send(keys, job)? && !stop.is_requested() {
                stop.sleep(pause);
                pause = WAIT.min(2 * pause);
            }
            show(self.games_sent, assignment.iteration);
            if !stop.is_requested()
                && let Some(next) = self.fetch(keys, &job.stamp)?
            {
                return Ok(Some(next));
            }
        }
        Ok(None)
    }
}
