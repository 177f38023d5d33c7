//! The trainer's place in the stream of batches.
//!
//! An entry stays pending from its delivery until the iteration that used it is on disk. After a
//! restart, reading from the id 0 delivers the pending entries again.

use std::collections::BTreeSet;
use std::time::Duration;

use nutcracker_cluster::GROUP;
use redis::{Connection, RedisResult, Value, cmd};

pub const WAIT: Duration = Duration::from_millis(100);
/// XACK leaves an entry in the stream, and XDEL leaves it pending, so both are needed. A script, as
/// a server that is out of memory refuses a transaction.
const ACKNOWLEDGE: &str = "for index = 2, #ARGV do
        redis.call('XACK', KEYS[1], ARGV[1], ARGV[index])
        redis.call('XDEL', KEYS[1], ARGV[index])
    end";

/// An entry's id, and its batch if it has one.
pub type Entry = (String, Option<Vec<u8>>);

/// Reads a reply of `XREADGROUP` by hand, as a stray entry need not be text, and a trimmed one has
/// no fields.
fn first_entry(reply: &Value) -> Option<Entry> {
    let entry = [0, 1, 0]
        .into_iter()
        .try_fold(reply, |value, index| value.as_sequence()?.get(index))?;
    let [Value::BulkString(id), fields] = entry.as_sequence()? else {
        return None;
    };
    let batch = match fields.as_sequence() {
        Some([Value::BulkString(name), Value::BulkString(bytes)]) if name == b"batch" => {
            Some(bytes.clone())
        }
        _ => None,
    };
    Some((String::from_utf8_lossy(id).into_owned(), batch))
}

#[derive(Default)]
pub struct Reader {
    key: String,
    /// The id after which pending entries are yet to be read, until none is left.
    backlog: Option<String>,
    /// Entries to acknowledge with the next commit, and those to acknowledge now.
    pub held: BTreeSet<String>,
    pub done: Vec<String>,
}

impl Reader {
    pub fn new(key: &str) -> Reader {
        Reader {
            key: key.to_owned(),
            ..Reader::default()
        }
    }

    /// The server may have come back empty, or have lost its last answer on the way.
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
        created.or_else(|cause| {
            if matches!(cause.code(), Some("BUSYGROUP" | "OOM")) {
                Ok(())
            } else {
                Err(cause)
            }
        })
    }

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
            let mut read = cmd("XREADGROUP");
            read.arg("GROUP")
                .arg(GROUP)
                .arg(GROUP)
                .arg("COUNT")
                .arg(1)
                .arg(waits.then_some(("BLOCK", WAIT.as_millis() as u64)));
            read.arg("STREAMS")
                .arg(&self.key)
                .arg(self.backlog.as_deref().unwrap_or(">"));
            let entry = first_entry(&read.query(connection)?);
            let was_backlog = self.backlog.is_some();
            self.backlog = entry
                .as_ref()
                .filter(|_| was_backlog)
                .map(|(id, _)| id.clone());
            match entry {
                Some(entry) if !self.held.contains(&entry.0) => return Ok(Some(entry)),
                None if !was_backlog => return Ok(None),
                _ => {}
            }
        }
    }
}
