//! A progress bar in a terminal, and an occasional plain line in a log.

use std::fmt::Display;
use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use nutcracker_store::text;

use super::note;

/// Without a terminal, progress is a plain line this often.
const PLAIN_INTERVAL: Duration = Duration::from_secs(10);

/// The bar is cleared when this is dropped.
pub struct Progress {
    pub bar: ProgressBar,
    last_plain_line: Mutex<Instant>,
}

impl Progress {
    /// A bar for so many things, whose name in the plural is `unit`.
    pub fn new(length: u64, unit: &str) -> Progress {
        let template =
            format!("{{elapsed_precise}} {{bar:20.cyan/blue}} {{pos}}/{{len}} {unit} {{wide_msg}}");
        let style = ProgressStyle::with_template(&template)
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(length).with_style(style);
        Progress::of(bar.with_prefix(unit.to_owned()))
    }

    /// A spinner, for work without a known end.
    pub fn open_ended() -> Progress {
        Progress::of(ProgressBar::new_spinner())
    }

    fn of(bar: ProgressBar) -> Progress {
        Progress {
            bar,
            last_plain_line: Mutex::new(Instant::now()),
        }
    }

    pub fn advance(&self, amount: u64, message: impl Display) {
        self.bar.inc(amount);
        self.bar.set_message(text::printable(&message));
        let (done, length) = (self.bar.position(), self.bar.length().unwrap_or(0));
        self.now_and_then(format!("{done}/{length} {} {message}", self.bar.prefix()));
    }

    /// Prints a plain line if there is no bar to look at, and the last line was a while ago.
    pub fn now_and_then(&self, line: impl Display) {
        if std::io::stderr().is_terminal() && !self.bar.is_hidden() {
            return;
        }
        let mut last = self
            .last_plain_line
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if last.elapsed() >= PLAIN_INTERVAL {
            *last = Instant::now();
            note(line);
        }
    }

    /// Prints a line above the bar.
    pub fn note(&self, line: impl Display) {
        self.bar.suspend(|| note(line));
    }

    /// [`Progress::note`], for the cluster's threads.
    pub fn notifier(&self) -> nutcracker_cluster::Notify {
        let bar = self.bar.clone();
        Box::new(move |line| bar.suspend(|| note(line)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
