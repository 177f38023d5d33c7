//! Publishes the trainer's model on the server, and takes in the games that workers send.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use nutcracker_cluster::link::Link;
use nutcracker_cluster::{Assignment, GameBatch, Keys, Notify, RUNS};
use nutcracker_engine::Result;
use nutcracker_engine::game::Game;
use nutcracker_engine::network::Precision;
use nutcracker_selfplay::Round;
use nutcracker_selfplay::replay::Experience;
use redis::{Connection, InfoDict, RedisResult, cmd};
use serde::{Deserialize, Serialize};

use super::lease::Lease;
use super::stream::{Reader, WAIT};
use crate::train::metrics::WorkerMetrics;
use crate::train::workers::Workers;
use crate::train::{Metrics, Trainer};

/// The model is published so often.
const PUBLISH_EVERY: Duration = Duration::from_secs(1);
/// A young run improves quickly, so it also publishes whenever its steps have grown by this factor.
const PUBLISH_AT_GROWTH: f64 = 1.02;
/// How long a round may get no games before the user is told.
const WAIT_BEFORE_NOTICE: Duration = Duration::from_secs(5);
/// How long the trainer reads before it plays, so that a flood of bad messages cannot stall it.
const LONGEST_READ: Duration = Duration::from_secs(1);
/// The server counts as full at this share of its `maxmemory`.
const FULL: f64 = 0.85;
const CHECK_MEMORY_EVERY: Duration = Duration::from_millis(250);
/// For an estimate of the server's memory: its own needs, the copies of a model that it holds while
/// that is replaced and sent, and the size of a usual game.
const SERVER_BYTES: u64 = 4 << 20;
const MODEL_COPIES: u64 = 4;
const GAME_BYTES: u64 = 4000;

/// The last batch that was counted from one worker.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Receipt {
    batch: u64,
    iteration: u64,
}

#[derive(Clone, Copy)]
struct Publication {
    time: Instant,
    /// Those of the published model.
    steps: u64,
}

impl Publication {
    /// Whether it is still good enough for a run that has taken so many steps.
    fn is_fresh(self, steps: u64) -> bool {
        self.time.elapsed() < PUBLISH_EVERY && steps as f64 <= self.steps as f64 * PUBLISH_AT_GROWTH
    }
}

pub struct RemoteWorkers {
    name: String,
    keys: Keys,
    link: Link,
    lease: Lease,
    reader: Reader,
    /// By sender. They are saved with the run, so that a batch which is delivered again does not
    /// count twice.
    receipts: BTreeMap<String, Receipt>,
    published: Option<Publication>,
    next_memory_check: Instant,
    has_warned_of_memory: bool,
    /// This iteration's figures.
    workers: BTreeMap<String, WorkerMetrics>,
    dropped: BTreeMap<String, u64>,
}

impl RemoteWorkers {
    pub fn connect<G: Game>(
        url: &str,
        name: &str,
        trainer: &Trainer<G>,
        notify: Notify,
    ) -> Result<RemoteWorkers> {
        let place = format!(
            "{} {:?}",
            nutcracker_cluster::host_name(),
            std::path::absolute(&trainer.folder).ok()
        );
        let holder = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(place.as_bytes()));
        let keys = Keys::of(name)?;
        Ok(RemoteWorkers {
            name: name.to_owned(),
            link: Link::new(url, notify)?,
            lease: Lease::take(url, name, &keys.lease, holder, &trainer.stop)?,
            reader: Reader::new(&keys.games),
            keys,
            receipts: BTreeMap::new(),
            published: None,
            next_memory_check: Instant::now(),
            has_warned_of_memory: false,
            workers: BTreeMap::new(),
            dropped: BTreeMap::new(),
        })
    }

    /// Runs commands on the server, after any that are overdue. `None` while it is out of reach.
    fn talk<T>(
        &mut self,
        talk: impl FnOnce(&mut Reader, &mut Connection) -> RedisResult<T>,
    ) -> Result<Option<T>> {
        self.link.attempt(|connection, is_new| {
            if is_new {
                self.published = None;
                self.reader.rejoin(connection)?;
            }
            self.reader.acknowledge(connection)?;
            talk(&mut self.reader, connection)
        })
    }

    fn drain_if_full<G: Game>(&mut self, round: &Round<G>) -> Result<()> {
        if Instant::now() < self.next_memory_check {
            return Ok(());
        }
        self.next_memory_check = Instant::now() + CHECK_MEMORY_EVERY;
        if self.talk(|_, connection| Ok(is_full(connection)))? == Some(true) {
            self.drain(round);
        }
        Ok(())
    }

    /// A full server takes no more games, so the iteration could never end and free its memory.
    /// The batches that the trainer has read are then deleted there before they are saved here.
    fn drain<G: Game>(&mut self, round: &Round<G>) {
        self.reader.release_held();
        if self.has_warned_of_memory {
            return;
        }
        self.has_warned_of_memory = true;
        // A published weight has two bytes.
        let model_bytes = 2 * round.model.weight_count() as u64;
        // An iteration's games are pending, and as many may be unread.
        let games = 2 * round.config.self_play.games;
        let needed = SERVER_BYTES + MODEL_COPIES * model_bytes + games * GAME_BYTES;
        (self.link.notify)(&format!(
            "warning: the server at {} is at its maxmemory, and this run needs about {} MB of its \
             memory. Games are deleted there before they are saved here, so a trainer that dies \
             loses them",
            self.link.address,
            needed.div_ceil(1 << 20)
        ));
    }

    /// Publishes the round's model and settings, if that is due. Workers fetch them only when the
    /// stamp has changed.
    fn publish<G: Game>(&mut self, round: &Round<G>, iteration: u64) -> Result<()> {
        self.lease.expect_held()?;
        self.drain_if_full(round)?;
        let steps = round.model.progress.steps;
        if self.published.is_some_and(|last| last.is_fresh(steps)) {
            return Ok(());
        }
        let assignment = Assignment::new(round, iteration).to_bytes()?;
        let stamp = xxhash_rust::xxh3::xxh3_64_with_seed(&assignment, round.model.fingerprint());
        let mut ask = cmd("HGET");
        ask.arg(&self.keys.published).arg("stamp");
        let answer = self.talk(|_, connection| ask.query::<Option<String>>(connection))?;
        let Some(stamp_on_server) = answer else {
            return Ok(());
        };

        let mut writes = redis::pipe();
        if stamp_on_server != Some(stamp.to_string()) {
            let fields = (
                ("stamp", stamp),
                ("assignment", assignment),
                ("model", round.model.to_bytes(Precision::F16)?),
            );
            writes.cmd("HSET").arg(&self.keys.published).arg(fields);
        }
        writes.cmd("SADD").arg(RUNS).arg(&self.name);
        let had_room = self.talk(|_, connection| match writes.exec(connection) {
            Ok(()) => Ok(true),
            Err(cause) if cause.to_string().contains("maxmemory") => Ok(false),
            Err(cause) => Err(cause),
        })?;
        let Some(had_room) = had_room else {
            self.published = None;
            return Ok(());
        };
        if !had_room {
            self.drain(round);
        }
        self.published = Some(Publication {
            time: Instant::now(),
            steps,
        });
        Ok(())
    }

    /// Reads the next batch, and adds its games if they count. Returns false if there was none.
    fn receive<G: Game>(
        &mut self,
        round: &Round<G>,
        iteration: u64,
        waits: bool,
        games: &mut Vec<Experience>,
    ) -> Result<bool> {
        let Some(answer) = self.talk(|reader, connection| reader.next(connection, waits))? else {
            if waits {
                round.stop.sleep(WAIT);
            }
            return Ok(false);
        };
        let Some(entry) = answer else {
            return Ok(false);
        };
        let accepted = match entry.batch {
            Some(bytes) => GameBatch::accept(&bytes, round.game, round.config, iteration),
            None => Err("stray"),
        };
        match accepted {
            Ok(batch) => {
                // Even a duplicate is held, as its first copy may not be saved yet either.
                self.reader.held.insert(entry.id);
                self.count(batch, iteration, games);
            }
            Err(reason) => {
                self.reader.done.push(entry.id);
                self.note_dropped(reason);
            }
        }
        Ok(true)
    }

    /// Adds a batch's games, unless it has been counted before.
    fn count(&mut self, batch: GameBatch, iteration: u64, games: &mut Vec<Experience>) {
        let sender = format!("{:016x}", batch.sender);
        let receipt = self.receipts.entry(sender).or_default();
        if batch.number <= receipt.batch {
            self.note_dropped("duplicate");
            return;
        }
        *receipt = Receipt {
            batch: batch.number,
            iteration,
        };
        let count = batch.games.len() as u64;
        let worker = self.workers.entry(batch.label).or_default();
        worker.games += count;
        // This is a sum until `describe` divides it.
        worker.staleness += (iteration.saturating_sub(batch.iteration) * count) as f64;
        games.extend(batch.games);
    }

    fn note_dropped(&mut self, reason: &str) {
        *self.dropped.entry(reason.to_owned()).or_default() += 1;
    }
}

/// Whether the server is near its `maxmemory`. It may deny INFO, and then the only sign is that it
/// refuses a model.
fn is_full(connection: &mut Connection) -> bool {
    let Ok(info) = cmd("INFO").arg("memory").query::<InfoDict>(connection) else {
        return false;
    };
    let used: f64 = info.get("used_memory").unwrap_or(0.0);
    // A server without a limit reports 0.
    let most: f64 = info.get("maxmemory").unwrap_or(0.0);
    most > 0.0 && used > FULL * most
}

impl<G: Game> Workers<G> for RemoteWorkers {
    fn resume(&mut self, receipts: &serde_json::Value) {
        self.receipts = Deserialize::deserialize(receipts).unwrap_or_default();
    }

    fn begin_round(
        &mut self,
        round: &Round<G>,
        iteration: u64,
        games: &mut Vec<Experience>,
    ) -> Result<Range<u64>> {
        // An old receipt can go, as any batch that it would catch is dropped as stale anyway.
        let stale_after = round.config.self_play.stale_after;
        self.receipts
            .retain(|_, receipt| receipt.iteration + stale_after + 1 >= iteration);
        self.publish(round, iteration)?;
        let Range { start, end } = round.numbers;
        if !round.config.self_play.trainer_plays {
            return Ok(end..end);
        }
        let wanted = round.numbers.clone().count();
        let deadline = round.stop.inner(Some(LONGEST_READ));
        while games.len() < wanted && !deadline.is_requested() {
            if !self.receive(round, iteration, false, games)? {
                break;
            }
        }
        let received = games.len().min(wanted) as u64;
        Ok(start + received..end)
    }

    fn finish_round(
        &mut self,
        round: &Round<G>,
        iteration: u64,
        games: &mut Vec<Experience>,
    ) -> Result<()> {
        let wanted = round.numbers.clone().count();
        let started = Instant::now();
        let mut has_notified = false;
        while games.len() < wanted && !round.stop.is_requested() {
            if !has_notified && games.is_empty() && started.elapsed() > WAIT_BEFORE_NOTICE {
                has_notified = true;
                (self.link.notify)(&format!("waiting for workers of the run `{}`", self.name));
            }
            self.publish(round, iteration)?;
            self.receive(round, iteration, true, games)?;
        }
        Ok(())
    }

    fn describe(&mut self, metrics: &mut Metrics, seconds: f64) {
        metrics.workers = std::mem::take(&mut self.workers);
        metrics.dropped = std::mem::take(&mut self.dropped);
        for worker in metrics.workers.values_mut() {
            worker.games_per_second = worker.games as f64 / seconds;
            worker.staleness /= worker.games.max(1) as f64;
        }
    }

    fn receipts(&self) -> Option<serde_json::Value> {
        Some(serde_json::json!(self.receipts))
    }

    fn committed(&mut self) -> Result<()> {
        self.reader.release_held();
        // Any contact with the server acknowledges them.
        self.talk(|_, _| Ok(()))?;
        Ok(())
    }
}
