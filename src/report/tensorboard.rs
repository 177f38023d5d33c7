//! A run's metrics as TensorBoard event files.
//!
//! A running TensorBoard keeps those files open, so they are only ever appended to. The structs
//! here are the parts of TensorFlow's protocol buffers that scalars need.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use nutcracker_engine::{Error, Result, limits};
use nutcracker_store::files;
use prost::Message;
use serde_json::Value;

use crate::train::Metrics;

const FILE_PREFIX: &str = "events.out.tfevents.nutcracker";
/// A status of a [`SessionLog`].
const START: i32 = 1;
const LENGTH_BYTES: usize = 8;
const CRC_BYTES: usize = 4;

#[derive(Message)]
struct Event {
    #[prost(double, tag = 1)]
    wall_time: f64,
    #[prost(uint64, tag = 2)]
    step: u64,
    #[prost(string, optional, tag = 3)]
    file_version: Option<String>,
    #[prost(message, optional, tag = 5)]
    summary: Option<Summary>,
    #[prost(message, optional, tag = 7)]
    restart: Option<SessionLog>,
}

/// With the status `START`, it makes readers drop what they have of this step and later ones.
#[derive(Message)]
struct SessionLog {
    #[prost(int32, tag = 1)]
    status: i32,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = 1)]
    scalars: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = 1)]
    tag: String,
    #[prost(float, optional, tag = 2)]
    value: Option<f32>,
}

fn now() -> f64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs_f64()
}

/// An event as a TFRecord: its length and its bytes, each followed by its masked CRC.
fn frame(event: &Event) -> Vec<u8> {
    let masked = |bytes: &[u8]| {
        crc32c::crc32c(bytes)
            .rotate_right(15)
            .wrapping_add(0xA282_EAD8)
            .to_le_bytes()
    };
    let bytes = event.encode_to_vec();
    let length = (bytes.len() as u64).to_le_bytes();
    [&length[..], &masked(&length), &bytes, &masked(&bytes)].concat()
}

/// Adds every number in a JSON value, with its path as its tag.
fn collect(tag: &str, value: &Value, scalars: &mut Vec<Scalar>) {
    if let Some(number) = value.as_f64() {
        scalars.push(Scalar {
            tag: tag.trim_start_matches('/').to_owned(),
            value: Some(number as f32),
        });
    }
    if let Value::Object(fields) = value {
        for (key, inner) in fields {
            // That would be a chart for every first turn.
            if key != "first_turns" {
                collect(&format!("{tag}/{key}"), inner, scalars);
            }
        }
    }
}

fn event(metrics: &Metrics, wall_time: f64) -> Event {
    let mut scalars = Vec::new();
    collect("", &serde_json::json!(metrics), &mut scalars);
    Event {
        wall_time,
        step: metrics.iteration,
        summary: Some(Summary { scalars }),
        ..Event::default()
    }
}

fn restart(step: u64, wall_time: f64) -> Event {
    Event {
        wall_time,
        step,
        restart: Some(SessionLog { status: START }),
        ..Event::default()
    }
}

/// The next event of a file. `None` if it is damaged.
fn read_event(file: &mut impl Read) -> Option<Event> {
    let mut length_bytes = [0; LENGTH_BYTES];
    file.read_exact(&mut length_bytes).ok()?;
    let length = usize::try_from(u64::from_le_bytes(length_bytes)).ok()?;
    if length > limits::LINE_BYTES {
        return None;
    }
    let mut framed = length_bytes.to_vec();
    let start = LENGTH_BYTES + CRC_BYTES;
    framed.resize(start + length + CRC_BYTES, 0);
    file.read_exact(&mut framed[LENGTH_BYTES..]).ok()?;
    let event = Event::decode(&framed[start..start + length]).ok()?;
    // Framing it again checks both CRCs.
    (frame(&event) == framed).then_some(event)
}

/// The step that a file expects next. `None` if it is damaged, as readers would never get past that
/// place.
fn next_step(path: &Path) -> Option<u64> {
    let mut file = BufReader::new(File::open(path).ok()?);
    let mut next = None;
    while !file.fill_buf().ok()?.is_empty() {
        let event = read_event(&mut file)?;
        next = match event.restart {
            Some(_) => Some(event.step),
            None => Some(event.step + 1),
        };
    }
    next
}

pub struct EventFile(PathBuf);

impl EventFile {
    /// Brings the newest file up to date with the history. If it is damaged or there is none, this
    /// begins another.
    pub fn open(folder: &Path, history: &[Metrics]) -> Result<EventFile> {
        let mut names = files::names(folder).into_iter();
        let newest = names.rfind(|name| name.starts_with(FILE_PREFIX));
        let newest = newest.map(|name| folder.join(name));
        // Times are counted back from now, as if the run had never paused.
        let start = now() - history.last().map_or(0.0, |last| last.seconds);
        let next_iteration = history.last().map_or(1, |last| last.iteration + 1);

        let mut events = Vec::new();
        let (path, next_in_file, has_stale_steps) = if let Some(path) = &newest
            && let Some(next) = next_step(path)
        {
            (path.clone(), next, next > next_iteration)
        } else {
            events.push(Event {
                wall_time: start,
                file_version: Some("brain.Event:2".to_owned()),
                ..Event::default()
            });
            // Readers take files in the order of their names.
            let path = folder.join(format!("{FILE_PREFIX}.{:.0}", now() * 1e3));
            (path, 1, newest.is_some())
        };
        if has_stale_steps {
            // The Python reader takes the first restart that it sees for the run's own start, so
            // there are two.
            let step = next_in_file.min(next_iteration);
            events.extend([restart(step, now()), restart(step, now())]);
        }
        for metrics in history {
            if metrics.iteration >= next_in_file {
                events.push(event(metrics, start + metrics.seconds));
            }
        }

        std::fs::create_dir_all(folder).map_err(|cause| Error::writing(folder, cause))?;
        let bytes: Vec<u8> = events.iter().flat_map(frame).collect();
        files::append(&path, &bytes)?;
        Ok(EventFile(path))
    }

    /// False once it has been deleted, to free space say.
    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    pub fn add(&self, metrics: &Metrics) -> Result<()> {
        files::append(&self.0, &frame(&event(metrics, now())))
    }
}
