//! An outside program that may crash, hang, flood or never read, and is always cleaned up.

use std::collections::VecDeque;
use std::io::{BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use nutcracker_engine::players::Forfeit;
use nutcracker_engine::{Error, Result, Stop};
use nutcracker_store::text;

use crate::process_group::ProcessGroup;

/// More output than this before one answer is a flood. Each line counts a little extra, so that
/// empty ones add up.
const FLOOD_BYTES: usize = 32 << 20;
const POLL: Duration = Duration::from_millis(5);
/// How much of the end of the standard error is kept.
const LAST_WORDS_BYTES: usize = 600;
/// How long a program that is ending is waited for.
const ENDING: Duration = Duration::from_millis(200);

/// The words of a command, quoted as for a POSIX shell. On Windows a backslash is part of a path,
/// and escapes nothing.
pub fn words(command: &str, keeps_backslashes: bool) -> Result<Vec<String>> {
    // No command can hold a NUL, so it can stand in for the backslash.
    let command = if keeps_backslashes {
        command.replace('\\', "\0")
    } else {
        command.to_owned()
    };
    let words = shell_words::split(&command).map_err(Error::input)?;
    Ok(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

pub struct Process {
    _child: ProcessGroup,
    commands: Sender<String>,
    lines: Receiver<Result<String>>,
    last_words: Arc<Mutex<VecDeque<u8>>>,
    /// Closes with the standard error.
    errors_end: Receiver<()>,
}

impl Process {
    pub fn start(words: &[String]) -> Result<Process> {
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = ProcessGroup::spawn(&mut command).map_err(|cause| {
            Error::input(format!("cannot start the engine `{}`: {cause}", words[0]))
        })?;
        let (mut input, output) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .expect("both are pipes");
        let (commands, to_write) = mpsc::channel::<String>();
        let (read, lines) = mpsc::sync_channel(16);
        std::thread::spawn(move || {
            to_write
                .iter()
                .try_for_each(|line| input.write_all(line.as_bytes()))
        });
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            std::iter::from_fn(|| text::next_line(&mut output)).try_for_each(|line| read.send(line))
        });
        let errors = child.stderr.take().expect("it is a pipe");
        let last_words = Arc::default();
        let kept = Arc::clone(&last_words);
        let (reading_errors, errors_end) = mpsc::channel();
        std::thread::spawn(move || {
            keep_end(errors, &kept);
            drop(reading_errors);
        });
        Ok(Process {
            _child: child,
            commands,
            lines,
            last_words,
            errors_end,
        })
    }

    /// The end of its standard error, as the end of a message.
    pub fn last_words(&self) -> String {
        self.errors_end.recv_timeout(ENDING).ok();
        let bytes = Vec::from(
            self.last_words
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .clone(),
        );
        let words = text::from_bytes(&bytes);
        let lines: Vec<&str> = words
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect();
        if lines.is_empty() {
            String::new()
        } else {
            format!("; its standard error ends with: {}", lines.join(" | "))
        }
    }

    /// A line that cannot be delivered shows as a missing answer.
    pub fn send(&self, line: &str) {
        self.commands.send(format!("{line}\n")).ok();
    }

    /// Reads lines until `accept` takes one. Gives that, and the time that it took.
    pub fn wait_for<T>(
        &self,
        awaited: &str,
        time: Duration,
        stop: &Stop,
        mut accept: impl FnMut(&str) -> Option<T>,
    ) -> Result<(T, Duration), Forfeit> {
        let mut waited = Duration::ZERO;
        let mut last_look = Instant::now();
        let mut bytes = 0;
        let forfeit = |reason, detail: &str| {
            Err(Forfeit {
                reason,
                detail: format!("{detail} before `{awaited}`"),
            })
        };
        while waited < time && !stop.is_requested() {
            let line = self.lines.recv_timeout((time - waited).min(POLL));
            // If this thread oversleeps, the machine has stalled, which is not the engine's fault.
            waited += std::mem::replace(&mut last_look, Instant::now())
                .elapsed()
                .min(4 * POLL);
            match line {
                Ok(Ok(line)) if bytes < FLOOD_BYTES => {
                    if let Some(answer) = accept(&line) {
                        return Ok((answer, waited));
                    }
                    bytes += line.len() + 100;
                }
                Ok(_) => return forfeit("crashed", "flooded its output"),
                Err(RecvTimeoutError::Disconnected) => return forfeit("crashed", "ended"),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        forfeit("time", &format!("let {} ms pass", time.as_millis()))
    }
}

fn keep_end(mut stream: impl Read, kept: &Mutex<VecDeque<u8>>) {
    let mut chunk = [0; 8192];
    while let Ok(length @ 1..) = stream.read(&mut chunk) {
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend(&chunk[..length]);
        let surplus = kept.len().saturating_sub(LAST_WORDS_BYTES);
        kept.drain(..surplus);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.send("quit");
        self.wait_for("its end", ENDING, &Stop::new(), |_| None::<()>)
            .ok();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_windows_keeps_backslashes() {
        let words = super::words(r#""C:\My engines\bot.exe" \\server\run '.\a b'"#, true).unwrap();
        assert_eq!(words, [r"C:\My engines\bot.exe", r"\\server\run", r".\a b"]);
        assert_eq!(
            super::words(r"./my\ bot ugi", false).unwrap(),
            ["./my bot", "ugi"]
        );
    }
}
