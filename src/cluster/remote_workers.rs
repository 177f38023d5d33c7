//! The trainer's side: publishes models, and takes games in.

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

/// A young run improves quickly, so its model is published sooner: whenever its steps have grown by
/// this factor.
const PUBLISH_EVERY: Duration = Duration::from_secs(1);
const GROWTH: f64 = 1.02;
/// How long workers may be away before that is said.
const PATIENCE: Duration = Duration::from_secs(5);
/// The server counts as full at this share of its `maxmemory`, which is looked at so often.
const FULL: f64 = 0.85;
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A server's needs: for itself, for each byte of the model as it is replaced and sent, and for a
/// game of usual length.
const SERVER_BYTES: u64 = 4 << 20;
const MODEL_COPIES: u64 = 4;
const GAME_BYTES: u64 = 2000;

/// The last batch that was counted from one worker.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Receipt {
    batch: u64,
    iteration: u64,
}

pub struct RemoteWorkers {
    name: String,
    keys: Keys,
    link: Link,
    lease: Lease,
    reader: Reader,
    /// By worker. It is saved with the run, so that a batch which is delivered again does not count
    /// twice.
    ledger: BTreeMap<String, Receipt>,
    /// When a model was last published, and its steps.
    published: Option<(Instant, u64)>,
    next_look: Instant,
    has_warned_of_memory: bool,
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
            ledger: BTreeMap::new(),
            published: None,
            next_look: Instant::now(),
            has_warned_of_memory: false,
            workers: BTreeMap::new(),
            dropped: BTreeMap::new(),
        })
    }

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

    /// A full server takes no more games, and would wait for ever for the commit that frees it. So
    /// the batches that the trainer has read are deleted there ahead of it.
    fn drain_if_full<G: Game>(&mut self, round: &Round<G>) -> Result<()> {
        if Instant::now() < self.next_look {
            return Ok(());
        }
        self.next_look = Instant::now() + LOOK_EVERY;
        // A server may deny INFO, and then the refusal of a model is the only sign.
        let info = self.talk(|_, connection| {
            Ok(cmd("INFO").arg("memory").query::<InfoDict>(connection).ok())
        })?;
        let figure = |key: &str| {
            info.as_ref()?
                .as_ref()?
                .get::<f64>(key)
                .filter(|&bytes| bytes > 0.0)
        };
        if figure("used_memory")
            .zip(figure("maxmemory"))
            .is_some_and(|(used, most)| used > FULL * most)
        {
            self.drain(round);
        }
        Ok(())
    }

    fn drain<G: Game>(&mut self, round: &Round<G>) {
        self.reader.release_held();
        if !std::mem::replace(&mut self.has_warned_of_memory, true) {
            let model_bytes: u64 = round
                .model
                .tensors
                .iter()
                .map(|weights| 2 * weights.len() as u64)
                .sum();
            // An iteration's games are pending, and as many may be unread.
            let needed = SERVER_BYTES
                + MODEL_COPIES * model_bytes
                + 2 * round.config.self_play.games * GAME_BYTES;
            (self.link.notify)(&format!(
                "warning: the server at {} is at its maxmemory, and this run needs about {} MB of its memory. Games are \
                 deleted there before they are saved here, so a trainer that dies loses them",
                self.link.address,
                needed.div_ceil(1 << 20)
            ));
        }
    }

    /// Publishes the round if that is due. Workers fetch a model only when its stamp is new to
    /// them.
    fn publish<G: Game>(&mut self, round: &Round<G>, iteration: u64) -> Result<()> {
        self.lease.expect_held()?;
        self.drain_if_full(round)?;
        let steps = round.model.progress.steps;
        let is_fresh = |(time, then): (Instant, u64)| {
            time.elapsed() < PUBLISH_EVERY && steps as f64 <= then as f64 * GROWTH
        };
        if self.published.is_some_and(is_fresh) {
            return Ok(());
        }
        let assignment = Assignment::new(round, iteration).to_bytes()?;
        let stamp = xxhash_rust::xxh3::xxh3_64_with_seed(&assignment, round.model.fingerprint());
        let mut ask = cmd("HGET");
        ask.arg(&self.keys.published).arg("stamp");
        let Some(known) = self.talk(|_, connection| ask.query::<Option<String>>(connection))?
        else {
            return Ok(());
        };
        let mut writes = redis::pipe();
        if known != Some(stamp.to_string()) {
            let fields = (
                ("stamp", stamp),
                ("assignment", assignment),
                ("model", round.model.to_bytes(Precision::F16)?),
            );
            writes.cmd("HSET").arg(&self.keys.published).arg(fields);
        }
        writes.cmd("SADD").arg(RUNS).arg(&self.name);
        let fitted = self.talk(|_, connection| match writes.exec(connection) {
            Err(cause) if cause.to_string().contains("maxmemory") => Ok(false),
            written => written.map(|()| true),
        })?;
        if fitted == Some(false) {
            self.drain(round);
        }
        self.published = fitted.map(|_| (Instant::now(), steps));
        Ok(())
    }

    /// Adds the next batch's games, if they count. Gives false if there was no batch.
    fn take<G: Game>(
        &mut self,
        round: &Round<G>,
        iteration: u64,
        waits: bool,
        games: &mut Vec<Experience>,
    ) -> Result<bool> {
        let Some(entry) = self.talk(|reader, connection| reader.next(connection, waits))? else {
            round.stop.sleep(if waits { WAIT } else { Duration::ZERO });
            return Ok(false);
        };
        let Some((id, bytes)) = entry else {
            return Ok(false);
        };
        let batch = bytes
            .ok_or("stray")
            .and_then(|bytes| GameBatch::accept(&bytes, round.game, round.config, iteration));
        let batch = match batch {
            Ok(batch) => batch,
            Err(reason) => {
                *self.dropped.entry(reason.to_owned()).or_default() += 1;
                self.reader.done.push(id);
                return Ok(true);
            }
        };
        // Even a duplicate waits for the commit, as its first copy may be just as unsaved.
        self.reader.held.insert(id);
        let receipt = self
            .ledger
            .entry(format!("{:016x}", batch.sender))
            .or_default();
        if batch.number <= receipt.batch {
            *self.dropped.entry("duplicate".to_owned()).or_default() += 1;
            return Ok(true);
        }
        *receipt = Receipt {
            batch: batch.number,
            iteration,
        };
        let worker = self.workers.entry(batch.label).or_default();
        worker.games += batch.games.len() as u64;
        worker.staleness +=
            (iteration.saturating_sub(batch.iteration) * batch.games.len() as u64) as f64;
        games.extend(batch.games);
        Ok(true)
    }
}

impl<G: Game> Workers<G> for RemoteWorkers {
    fn resume(&mut self, ledger: &serde_json::Value) {
        self.ledger = Deserialize::deserialize(ledger).unwrap_or_default();
    }

    fn begin_round(
        &mut self,
        round: &Round<G>,
        iteration: u64,
        games: &mut Vec<Experience>,
    ) -> Result<Range<u64>> {
        // Whatever a forgotten worker sent is too stale to count anyway.
        self.ledger.retain(|_, receipt| {
            receipt.iteration + round.config.self_play.stale_after + 1 >= iteration
        });
        self.publish(round, iteration)?;
        let Range { start, end } = round.numbers;
        if !round.config.self_play.trainer_plays {
            return Ok(end..end);
        }
        let wanted = round.numbers.clone().count();
        // A stream of bad messages must not keep the trainer from playing.
        let patience = round.stop.inner(Some(Duration::from_secs(1)));
        while games.len() < wanted && !patience.is_requested() {
            if !self.take(round, iteration, false, games)? {
                break;
            }
        }
        Ok(start + games.len().min(wanted) as u64..end)
    }

    fn finish_round(
        &mut self,
        round: &Round<G>,
        iteration: u64,
        games: &mut Vec<Experience>,
    ) -> Result<()> {
        let wanted = round.numbers.clone().count();
        let mut quiet_until = Some(Instant::now() + PATIENCE);
        while games.len() < wanted && !round.stop.is_requested() {
            if quiet_until
                .take_if(|time| games.is_empty() && Instant::now() > *time)
                .is_some()
            {
                (self.link.notify)(&format!("waiting for workers of the run `{}`", self.name));
            }
            self.publish(round, iteration)?;
            self.take(round, iteration, true, games)?;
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

    fn ledger(&self) -> Option<serde_json::Value> {
        Some(serde_json::json!(self.ledger))
    }

    fn committed(&mut self) -> Result<()> {
        self.reader.release_held();
        self.talk(|_, _| Ok(())).map(drop)
    }
}
