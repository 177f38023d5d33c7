//! Ctrl-C, SIGTERM and SIGHUP.
//!
//! A command that can end in good order calls [`interruption`], and a signal then requests that
//! stop. For any other command a signal ends the program. A signal that the program was started to
//! ignore, as by `nohup`, stays ignored.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use nutcracker_engine::Stop;
use signal_hook::low_level::exit;

use super::output::note;

/// Tools that signal both a process and its group deliver two signals within this time. Those count
/// as one.
const ECHO: Duration = Duration::from_millis(500);
/// How long work that has nothing left to save is waited for.
const GRACE: Duration = Duration::from_secs(1);
/// The exit status that a shell gives a program which Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

static STOP: OnceLock<Stop> = OnceLock::new();
static FINAL_REPORT: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();
static FIRST_SIGNAL: OnceLock<Signal> = OnceLock::new();

struct Signal {
    name: &'static str,
    arrival: Instant,
}

/// The stop that a signal requests from now on. A second signal ends the program at once.
pub fn interruption() -> Stop {
    STOP.get_or_init(Stop::new).clone()
}

/// Declares that the work is safe to cut off anywhere. If it goes on for long after a signal,
/// `final_report` is called and the program exits.
pub fn cut_off_with(final_report: impl Fn() + Send + Sync + 'static) {
    FINAL_REPORT.get_or_init(|| Box::new(final_report));
}

/// The name of the signal that has asked for a stop.
pub fn cause() -> Option<&'static str> {
    FIRST_SIGNAL.get().map(|signal| signal.name)
}

/// Gives false if the command does not handle signals, so that this one is to end the program.
fn request_stop(name: &'static str) -> bool {
    let Some(stop) = STOP.get() else { return false };
    let arrival = Instant::now();
    let is_first = FIRST_SIGNAL.set(Signal { name, arrival }).is_ok();
    if !is_first {
        if FIRST_SIGNAL.wait().arrival.elapsed() >= ECHO {
            exit(INTERRUPTED);
        }
        return true;
    }

    stop.request();
    note(format!("stopping, as {name} asks"));
    std::thread::spawn(move || {
        // This waits for ever unless the command calls `cut_off_with`.
        let final_report = FINAL_REPORT.wait();
        std::thread::sleep(GRACE.saturating_sub(arrival.elapsed()));
        final_report();
        // Other threads may be inside LibTorch, so no destructor runs.
        exit(0)
    });
    true
}

/// Installs the handlers.
#[cfg(unix)]
pub fn watch() -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::low_level::{emulate_default_handler, signal_name};

    let is_not_ignored = |&signal: &i32| {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only writes the
        // current one into it.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut current) == 0
                && current.sa_sigaction != libc::SIG_IGN
        }
    };
    let mut signals = signal_hook::iterator::Signals::new(
        [SIGINT, SIGTERM, SIGHUP].into_iter().filter(is_not_ignored),
    )?;
    std::thread::spawn(move || {
        for signal in signals.forever() {
            if !request_stop(signal_name(signal).unwrap_or_default()) {
                emulate_default_handler(signal).ok();
            }
        }
    });
    Ok(())
}

/// Installs the handler.
#[cfg(not(unix))]
pub fn watch() -> std::io::Result<()> {
    let handler = || {
        if !request_stop("Ctrl-C") {
            exit(INTERRUPTED);
        }
    };
    ctrlc::set_handler(handler).map_err(std::io::Error::other)
}
