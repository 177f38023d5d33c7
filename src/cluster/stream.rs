//! The trainer's place in the stream of batches.
//!
//! An entry stays pending from its delivery until the iteration that used it is on disk. After a
//! restart, reading from the id 0 delivers the pending entries again.

use std::collections::BTreeSet;
use std::time::Duration;

use nutcracker_cluster::GROUP;
use redis::{Connection, RedisResult, Value, cmd};

/// How long a read waits for a new entry.
pub const WAIT: Duration = Duration::from_millis(100);
/// XACK leaves an entry in the stream, and XDEL leaves it pending, so both are needed. This is a
/// script because a server that is out of memory refuses a transaction.
const ACKNOWLEDGE: &str = "for index = 2, #ARGV do
        redis.call('XACK', KEYS[1], ARGV[1], ARGV[index])
        redis.call('XDEL', KEYS[1], ARGV[index])
    end";

pub struct Entry {
    pub id: String,
    /// `None` for an entry that no worker has written.
    pub batch: Option<Vec<u8>>,
}

/// Reads a reply of `XREADGROUP` by hand, as a stray entry need not be text, and a trimmed one has
/// no fields.
fn first_entry(reply: &Value) -> Option<Entry> {
    // The reply is `[[key, [[id, fields]]]]`.
    let stream = reply.as_sequence()?.first()?;
    let entries = stream.as_sequence()?.get(1)?;
    let entry = entries.as_sequence()?.first()?;
    let [Value::BulkString(id), fields] = entry.as_sequence()? else {
        return None;
    };
    let batch = match fields.as_sequence() {
        Some([Value::BulkString(name), Value::BulkString(bytes)]) if name == b"batch" => {
            Some(bytes.clone())
        }
        _ => None,
    };
    let id = String::from_utf8_lossy(id).into_owned();
    Some(Entry { id, batch })
}

#[derive(Default)]
pub struct Reader {
    key: String,
    /// While pending entries are being read again: the id to go on after.
    backlog: Option<String>,
    /// The ids of entries whose games are not saved yet.
    pub held: BTreeSet<String>,
    /// The ids of entries that may be acknowledged.
    pub done: Vec<String>,
}

impl Reader {
    pub fn new(key: &str) -> Reader {
        Reader {
            key: key.to_owned(),
            ..Reader::default()
        }
    }

    /// Starts again on a new connection. The server may have restarted without the group, or its
    /// last delivery may have been lost, so all pending entries are read again.
    pub fn rejoin(&mut self, connection: &mut Connection) -> RedisResult<()> {
        self.backlog = Some("0".to_owned());
        let created = cmd("XGROUP")
            .arg("CREATE")
            .arg(&self.key)
            .arg(GROUP)
            .arg(0)
            .arg("MKSTREAM")
            .exec(connection);
        // A full server refuses this even where the group is there, and reading is what empties it.
        match created {
            Err(cause) if matches!(cause.code(), Some("BUSYGROUP" | "OOM")) => Ok(()),
            created => created,
        }
    }

    /// Lets the held entries be acknowledged.
    pub fn release_held(&mut self) {
        self.done.extend(std::mem::take(&mut self.held));
    }

    pub fn acknowledge(&mut self, connection: &mut Connection) -> RedisResult<()> {
        if !self.done.is_empty() {
            cmd("EVAL")
                .arg(ACKNOWLEDGE)
                .arg(1)
                .arg(&self.key)
                .arg(GROUP)
                .arg(&self.done)
                .exec(connection)?;
            self.done.clear();
        }
        Ok(())
    }

    /// The next entry that is not yet held.
    pub fn next(&mut self, connection: &mut Connection, waits: bool) -> RedisResult<Option<Entry>> {
        loop {
            let Some(entry) = self.read(connection, waits)? else {
                // At the end of the backlog, go on with the new entries.
                if self.backlog.take().is_some() {
                    continue;
                }
                return Ok(None);
            };
            if self.backlog.is_some() {
                self.backlog = Some(entry.id.clone());
            }
            if !self.held.contains(&entry.id) {
                return Ok(Some(entry));
            }
        }
    }

    fn read(&self, connection: &mut Connection, waits: bool) -> RedisResult<Option<Entry>> {
        let mut read = cmd("XREADGROUP");
        read.arg("GROUP").arg(GROUP).arg(GROUP).arg("COUNT").arg(1);
        if waits {
            read.arg("BLOCK").arg(WAIT.as_millis() as u64);
        }
        // `>` asks for an entry that has never been delivered.
        let after = self.backlog.as_deref().unwrap_or(">");
        read.arg("STREAMS").arg(&self.key).arg(after);
        Ok(first_entry(&read.query(connection)?))
    }
}
