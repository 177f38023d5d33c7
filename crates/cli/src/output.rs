//! Results on standard output, and progress on standard error.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use nutcracker_engine::Error;
use nutcracker_store::records::RecordFile;
use nutcracker_store::text;
use signal_hook::low_level::exit;

/// Without a terminal, progress is a plain line this often.
const PLAIN_INTERVAL: Duration = Duration::from_secs(10);

/// Writes lines to standard output, with no control character but their ends.
pub fn write(lines: impl Display) {
    write_raw(text::printable_lines(lines));
}

/// For the program's own colours and scripts. If nobody reads any more, the program ends quietly.
pub fn write_raw(text: impl Display) {
    let mut output = std::io::stdout().lock();
    match write!(output, "{text}").and_then(|()| output.flush()) {
        Ok(()) => {}
        Err(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => exit(0),
        Err(cause) => {
            note(format!(
                "error: {}",
                Error::writing("the standard output".as_ref(), cause)
            ));
            exit(1);
        }
    }
}

pub fn say(line: impl Display) {
    write(format!("{line}\n"));
}

pub fn note(line: impl Display) {
    writeln!(std::io::stderr(), "{}", text::printable(line)).ok();
}

/// Tells of a part of the input that is not used.
pub fn warn(flaw: String) {
    note(format!("warning: {flaw}"));
}

/// Tells of what a record file has not taken or not kept.
pub fn note_repeats(
    RecordFile {
        path,
        repeats,
        was_torn,
        ..
    }: &RecordFile,
) {
    if *was_torn {
        warn(format!(
            "{} ended in half a record, which is removed",
            path.display()
        ));
    }
    if *repeats > 0 {
        note(format!(
            "note: {} already holds {repeats} of these games, so they are not added",
            path.display()
        ));
    }
}

pub fn roughly(seconds: f64) -> HumanDuration {
    HumanDuration(Duration::from_secs_f64(seconds.min(1e12)))
}

pub struct Progress {
    pub bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Progress {
    pub fn new(length: u64, unit: &str) -> Progress {
        let template =
            format!("{{elapsed_precise}} {{bar:20.cyan/blue}} {{pos}}/{{len}} {unit} {{wide_msg}}");
        let style = ProgressStyle::with_template(&template)
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Progress {
            bar: ProgressBar::new(length)
                .with_style(style)
                .with_prefix(unit.to_owned()),
            last_line: Mutex::new(Instant::now()),
        }
    }

    pub fn open_ended() -> Progress {
        Progress {
            bar: ProgressBar::new_spinner(),
            last_line: Mutex::new(Instant::now()),
        }
    }

    pub fn notifier(&self) -> nutcracker_cluster::Notify {
        let bar = self.bar.clone();
        Box::new(move |line| bar.suspend(|| note(line)))
    }

    pub fn advance(&self, amount: u64, message: impl Display) {
        self.bar.inc(amount);
        self.bar.set_message(text::printable(&message));
        self.now_and_then(format!(
            "{}/{} {} {message}",
            self.bar.position(),
            self.bar.length().unwrap_or(0),
            self.bar.prefix()
        ));
    }

    /// Prints a line if there is no bar to look at, and the last line is a while ago.
    pub fn now_and_then(&self, line: impl Display) {
        let has_bar = std::io::stderr().is_terminal() && !self.bar.is_hidden();
        if let Some(mut last) = self
            .last_line
            .lock()
            .ok()
            .filter(|last| !has_bar && last.elapsed() >= PLAIN_INTERVAL)
        {
            *last = Instant::now();
            note(line);
        }
    }

    pub fn note(&self, line: impl Display) {
        self.bar.suspend(|| note(line));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
