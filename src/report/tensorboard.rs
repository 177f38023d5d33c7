//! Scalars as TensorBoard event files. A running TensorBoard keeps those open, so they only ever
//! grow.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use nutcracker_engine::{Error, Result, limits};
use nutcracker_store::files;
use prost::Message;
use serde_json::Value;

use crate::train::Metrics;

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

const START: i32 = 1;
const FILE_PREFIX: &str = "events.out.tfevents.nutcracker";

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

/// The length and the event, each followed by its masked CRC.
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

fn collect(tag: &str, value: &Value, scalars: &mut Vec<Scalar>) {
    if let Some(number) = value.as_f64() {
        scalars.push(Scalar {
            tag: tag.trim_start_matches('/').to_owned(),
            value: Some(number as f32),
        });
    }
    for (key, inner) in value
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| *key != "first_turns")
    {
        collect(&format!("{tag}/{key}"), inner, scalars);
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

/// The step that a file expects next. `None` if it is damaged, as readers would never get past that
/// place.
fn next_step(path: &Path) -> Option<u64> {
    let mut file = BufReader::new(File::open(path).ok()?);
    let mut next = None;
    while !file.fill_buf().ok()?.is_empty() {
        let mut length = [0; 8];
        file.read_exact(&mut length).ok()?;
        let mut framed = length.to_vec();
        let length = usize::try_from(u64::from_le_bytes(length))
            .ok()
            .filter(|&length| length <= limits::LINE_BYTES)?;
        framed.resize(length + 16, 0);
        file.read_exact(&mut framed[8..]).ok()?;
        let event = Event::decode(&framed[12..12 + length])
            .ok()
            .filter(|event| frame(event) == framed)?;
        next = Some(event.step + u64::from(event.restart.is_none()));
    }
    next
}

pub struct EventFile(PathBuf);

impl EventFile {
    /// Brings the newest file up to the history, or begins another.
    pub fn open(folder: &Path, history: &[Metrics]) -> Result<EventFile> {
        let newest = files::names(folder)
            .into_iter()
            .rfind(|name| name.starts_with(FILE_PREFIX));
        let newest = newest.map(|name| folder.join(name));
        let sound = newest
            .clone()
            .and_then(|path| Some((next_step(&path)?, path)));
        // Times are counted back from now, as if the run had never paused.
        let start = now() - history.last().map_or(0.0, |last| last.seconds);
        let due = history.last().map_or(1, |last| last.iteration + 1);
        let mut events = Vec::new();
        let (next, path) = sound.unwrap_or_else(|| {
            events.push(Event {
                wall_time: start,
                file_version: Some("brain.Event:2".to_owned()),
                ..Event::default()
            });
            // Readers take files in the order of their names.
            (1, folder.join(format!("{FILE_PREFIX}.{:.0}", now() * 1e3)))
        });
        if next > due || newest.is_some_and(|newest| newest != path) {
            // The Python reader takes the first restart that it sees for the run's own start.
            events.extend([(); 2].map(|()| restart(next.min(due), now())));
        }
        let missing = history.iter().filter(|metrics| metrics.iteration >= next);
        events.extend(missing.map(|metrics| event(metrics, start + metrics.seconds)));
        std::fs::create_dir_all(folder).map_err(|cause| Error::writing(folder, cause))?;
        files::append(&path, &events.iter().flat_map(frame).collect::<Vec<u8>>())
            .map(|()| EventFile(path))
    }

    /// False once it has been deleted, to free space say.
    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    pub fn add(&self, metrics: &Metrics) -> Result<()> {
        files::append(&self.0, &frame(&event(metrics, now())))
    }
}
