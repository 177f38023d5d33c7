//! An outside program that may crash, hang, flood or never read, and is always cleaned up.

use std::io::{BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use crate::io::children::ProcessGroup;
use crate::io::text;
use crate::players::Forfeit;
use crate::{Error, Result, Stop};

/// More output than this before one answer is a flood. Each line counts a little extra, so that empty ones add up.
const FLOOD_BYTES: usize = 32 << 20;
const POLL: Duration = Duration::from_millis(50);

/// The words of a command, quoted as for a POSIX shell. On Windows a backslash is part of a path, and escapes nothing.
pub fn words(command: &str, keeps_backslashes: bool) -> Result<Vec<String>> {
    // No command can hold a NUL, so it can stand in for the backslash.
    let command = if keeps_backslashes { command.replace('\\', "\0") } else { command.to_owned() };
    let words = shell_words::split(&command).map_err(Error::input)?;
    Ok(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

pub struct Process {
    _child: ProcessGroup,
    commands: Sender<String>,
    lines: Receiver<Result<String>>,
}

impl Process {
    pub fn start(words: &[String]) -> Result<Process> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = ProcessGroup::spawn(&mut command)
            .map_err(|cause| Error::input(format!("cannot start the engine `{}`: {cause}", words[0])))?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are pipes");
        let (commands, to_write) = mpsc::channel::<String>();
        let (read, lines) = mpsc::sync_channel(16);
        std::thread::spawn(move || to_write.iter().try_for_each(|line| input.write_all(line.as_bytes())));
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            std::iter::from_fn(|| text::next_line(&mut output)).try_for_each(|line| read.send(line))
        });
        Ok(Process { _child: child, commands, lines })
    }

    /// A line that cannot be delivered shows as a missing answer.
    pub fn send(&self, line: &str) {
        self.commands.send(format!("{line}\n")).ok();
    }

    /// Reads lines until `accept` takes one.
    pub fn wait_for<T>(
        &self,
        awaited: &str,
        time: Duration,
        stop: &Stop,
        mut accept: impl FnMut(&str) -> Option<T>,
    ) -> Result<T, Forfeit> {
        let started = Instant::now();
        let mut bytes = 0;
        let forfeit = |reason, detail: &str| Err(Forfeit { reason, detail: format!("{detail} before `{awaited}`") });
        while started.elapsed() < time && !stop.is_requested() {
            match self.lines.recv_timeout(time.saturating_sub(started.elapsed()).min(POLL)) {
                Ok(Ok(line)) if bytes < FLOOD_BYTES => {
                    if let Some(answer) = accept(&line) {
                        return Ok(answer);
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

impl Drop for Process {
    fn drop(&mut self) {
        self.send("quit");
        self.wait_for("its end", Duration::from_millis(200), &Stop::new(), |_| None::<()>).ok();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_windows_keeps_backslashes() {
        let words = super::words(r#""C:\My engines\bot.exe" \\server\run '.\a b'"#, true).unwrap();
        assert_eq!(words, [r"C:\My engines\bot.exe", r"\\server\run", r".\a b"]);
        assert_eq!(super::words(r"./my\ bot ugi", false).unwrap(), ["./my bot", "ugi"]);
    }
}
