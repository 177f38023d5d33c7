//! Ctrl-C, SIGTERM and SIGHUP. A signal that the program was started to ignore, as by `nohup`,
//! stays ignored.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use nutcracker_engine::Stop;
use signal_hook::low_level::exit;

use super::output::note;

/// Tools that signal both a process and its group deliver two within this time.
const ECHO: Duration = Duration::from_millis(500);
/// How long work that has nothing left to save is waited for.
const GRACE: Duration = Duration::from_secs(1);

/// Set by a command that can end in good order. Without it, a signal ends the program.
static STOP: OnceLock<Stop> = OnceLock::new();
static LAST_WORDS: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();
static FIRST: OnceLock<(&str, Instant)> = OnceLock::new();

/// What a signal asks for from now on. A second one ends the program at once.
pub fn interruption() -> Stop {
    STOP.get_or_init(Stop::new).clone()
}

/// For work that is safe to cut off anywhere: if it overruns a stop, the program ends with these
/// words.
pub fn cut_off_with(last_words: impl Fn() + Send + Sync + 'static) {
    LAST_WORDS.get_or_init(|| Box::new(last_words));
}

/// The name of the signal that has asked for a stop.
pub fn cause() -> Option<&'static str> {
    FIRST.get().map(|first| first.0)
}

/// Gives false if the signal is to end the program.
fn request_stop(name: &'static str) -> bool {
    let Some(stop) = STOP.get() else { return false };
    if FIRST.set((name, Instant::now())).is_err() {
        return if FIRST.wait().1.elapsed() < ECHO {
            true
        } else {
            exit(130)
        };
    }
    stop.request();
    note(format!("stopping, as {name} asks"));
    std::thread::spawn(|| {
        let last_words = LAST_WORDS.wait();
        std::thread::sleep(GRACE.saturating_sub(FIRST.wait().1.elapsed()));
        last_words();
        // Other threads may be inside LibTorch, so no destructor runs.
        exit(0)
    });
    true
}

#[cfg(unix)]
pub fn watch() -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::low_level::{emulate_default_handler, signal_name};

    let is_heeded = |&signal: &i32| {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only writes the
        // current one into it.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut current) == 0
                && current.sa_sigaction != libc::SIG_IGN
        }
    };
    let mut signals = signal_hook::iterator::Signals::new(
        [SIGINT, SIGTERM, SIGHUP].into_iter().filter(is_heeded),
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

#[cfg(not(unix))]
pub fn watch() -> std::io::Result<()> {
    let handler = || {
        if !request_stop("Ctrl-C") {
            exit(130);
        }
    };
    ctrlc::set_handler(handler).map_err(std::io::Error::other)
}
