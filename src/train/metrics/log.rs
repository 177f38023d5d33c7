//! Reads `metrics.jsonl`, which may be damaged or still being written.

use std::path::Path;

use nutcracker_engine::network::Progress;
use nutcracker_engine::{Result, limits};
use nutcracker_store::{files, text};

use super::Metrics;

pub struct Line {
    pub metrics: Metrics,
    /// As it was written.
    pub text: String,
}

/// A log, read line by line, so that damage costs only the lines that it hits.
#[derive(Default)]
pub struct Log {
    /// The whole file.
    pub text: String,
    /// Its sound lines.
    pub lines: Vec<Line>,
    /// Whether the file holds anything but those lines.
    pub is_damaged: bool,
}

impl Log {
    /// A file that is not there is an empty log. One that cannot be read is an error.
    pub fn read(path: &Path) -> Result<Log> {
        if !files::file_exists(path)? {
            return Ok(Log::default());
        }
        let text = text::from_bytes(&files::read(path, limits::TEXT_FILE_BYTES)?);
        let mut log = Log {
            is_damaged: text.contains('\0'),
            ..Log::default()
        };
        // A power cut can leave zeros where a line was to be, with the next line right behind them.
        for line in text.replace('\0', "").lines().map(str::trim) {
            if line.is_empty() {
                continue;
            }
            match serde_json::from_str::<Metrics>(line) {
                Ok(metrics) if metrics.iteration > 0 => log.lines.push(Line {
                    metrics,
                    text: line.to_owned(),
                }),
                _ => log.is_damaged = true,
            }
        }
        Ok(Log { text, ..log })
    }

    /// Whether the line of a model's iteration has that model's totals. `None` without such a line.
    pub fn agrees_with(&self, progress: &Progress) -> Option<bool> {
        let mut agrees = None;
        for line in &self.lines {
            if line.metrics.progress() == *progress {
                return Some(true);
            }
            if line.metrics.iteration == progress.iteration {
                agrees = Some(false);
            }
        }
        agrees
    }
}
