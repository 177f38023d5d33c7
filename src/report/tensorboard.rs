//! Scalars as a TensorBoard event file.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use prost::Message;
use serde_json::Value;

use crate::Result;
use crate::io::files;
use crate::training::Metrics;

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

fn path(run: &Path) -> PathBuf {
    run.join("tensorboard").join("events.out.tfevents.nutcracker")
}

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// The length and the event, each followed by its masked CRC.
fn frame(event: &Event) -> Vec<u8> {
    let masked = |bytes: &[u8]| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xA282_EAD8).to_le_bytes();
    let bytes = event.encode_to_vec();
    let length = (bytes.len() as u64).to_le_bytes();
    [&length[..], &masked(&length), &bytes, &masked(&bytes)].concat()
}

fn collect(tag: &str, value: &Value, scalars: &mut Vec<Scalar>) {
    if let Some(number) = value.as_f64() {
        scalars.push(Scalar { tag: tag.trim_start_matches('/').to_owned(), value: Some(number as f32) });
    }
    for (key, inner) in value.as_object().into_iter().flatten().filter(|(key, _)| *key != "first_turns") {
        collect(&format!("{tag}/{key}"), inner, scalars);
    }
}

fn event(metrics: &Metrics, wall_time: f64) -> Event {
    let mut scalars = Vec::new();
    collect("", &serde_json::json!(metrics), &mut scalars);
    Event { wall_time, step: metrics.iteration, file_version: None, summary: Some(Summary { scalars }) }
}

/// Times are counted back from now, as if the run had never paused.
pub fn rewrite(run: &Path, history: &[Metrics]) -> Result<()> {
    let start = now() - history.last().map_or(0.0, |last| last.seconds);
    let header = Event { wall_time: start, file_version: Some("brain.Event:2".to_owned()), ..Event::default() };
    let events = [header].into_iter().chain(history.iter().map(|metrics| event(metrics, start + metrics.seconds)));
    files::write(&path(run), &events.flat_map(|event| frame(&event)).collect::<Vec<u8>>())
}

pub fn append(run: &Path, metrics: &Metrics) -> Result<()> {
    // The folder may have been deleted to free space.
    if !path(run).exists() {
        rewrite(run, &[])?;
    }
    files::append(&path(run), &frame(&event(metrics, now())))
}
