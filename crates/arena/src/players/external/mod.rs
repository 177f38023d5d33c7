//! An external UGI engine as a player.
//!
//! Whatever goes wrong before it is ready for a game is an error of the set-up. From then on it is
//! the engine's fault, and the engine forfeits the game.

mod file_hashes;
mod process;

use std::time::Duration;

use nutcracker_engine::game::{Game, History, Side};
use nutcracker_engine::players::{Analysis, Forfeit, Limit, Listener, Player};
use nutcracker_engine::search::Tuning;
use nutcracker_engine::{Catalog, Error, Result, Stop, ensure};
use nutcracker_store::text;

pub use self::file_hashes::hashes_of_files;
use self::process::Process;
pub use self::process::words;
use crate::players::Entrant;
use crate::ugi::info::Info;
use crate::ugi::{self, command, go};

/// How long an answer outside a game is waited for.
const START_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a turn is waited for past its limit in time, outside a match or on a clock.
const TIMED_GRACE: Duration = Duration::from_secs(1);
/// How long a turn with a limit in nodes or depth is waited for, and how much longer for each node.
const UNTIMED_TIMEOUT: Duration = Duration::from_secs(20);
const MICROSECONDS_PER_NODE: u64 = 100;
/// In a match, a turn may pass its `movetime` by one in so many parts, plus [`LATENCY`].
const MARGIN_PARTS: u32 = 4;
const LATENCY: Duration = Duration::from_millis(10);
/// Any machine stalls now and then. So the turns of one game may together exceed those margins by
/// this, plus one `movetime`.
const RESERVE: Duration = Duration::from_millis(200);

/// An option that is set if the engine offers it.
struct EngineOption {
    name: &'static str,
    value: String,
    /// Whether the user has asked for it, so that an engine without it is an error.
    is_required: bool,
}

/// How long a turn is waited for.
struct Allowance {
    time: Duration,
    /// What is left of the game's reserve, which the turn may use up after `time`.
    reserve: Duration,
}

pub struct ExternalEngine {
    command: Vec<String>,
    options: Vec<EngineOption>,
    entrant: Entrant,
    /// `None` after a forfeit: the next game starts the engine again.
    process: Option<Process>,
    /// How much of the reserve this game has used.
    overtime: Duration,
}

/// What an engine answers to `ugi`.
#[derive(Default)]
struct Greeting {
    options: Vec<String>,
    fingerprint: Option<String>,
}

/// The options that stand for the rules and for an entrant's suffixes.
fn options_for(catalog: &Catalog, entrant: &Entrant) -> Vec<EngineOption> {
    let has_suffix = |key: &str| entrant.suffix_keys.contains(&key);
    let mut options = Vec::new();
    let mut add = |name, value: String, is_required| {
        options.push(EngineOption {
            name,
            value,
            is_required,
        });
    };
    add("Rules", ugi::format_rules(catalog, &catalog.rules), false);
    let needs_threads = has_suffix("threads") && entrant.threads > 1;
    add("Threads", entrant.threads.to_string(), needs_threads);
    if has_suffix("hash") {
        add("Hash", entrant.megabytes.to_string(), true);
    }
    for &constant in Tuning::NAMES {
        let value = entrant.tuning.get(constant);
        if has_suffix(constant) || value != Tuning::PLAY.get(constant) {
            add(constant, value.to_string(), true);
        }
    }
    options
}

impl ExternalEngine {
    /// The process starts with the first game.
    pub fn new(command: &[String], catalog: &Catalog, entrant: &Entrant) -> ExternalEngine {
        ExternalEngine {
            command: command.to_vec(),
            options: options_for(catalog, entrant),
            entrant: entrant.clone(),
            process: None,
            overtime: Duration::ZERO,
        }
    }

    /// Starts the engine and sets its options. Gives its fingerprint, if it has one.
    pub fn start(&mut self, stop: &Stop) -> Result<Option<String>> {
        let name = &self.entrant.name;
        let process = Process::start(&self.command)?;
        let mut greeting = self.greet(&process, stop)?;
        for option in &self.options {
            let mut offered = greeting.options.iter();
            match offered.find(|offered| offered.eq_ignore_ascii_case(option.name)) {
                Some(offered) => {
                    process.send(&format!("setoption name {offered} value {}", option.value));
                }
                None => ensure!(
                    !option.is_required,
                    "{name}: the engine has no option {}",
                    option.name
                ),
            }
        }
        self.expect_acceptance(&process, stop)?;

        // The options may have changed its model, and so its fingerprint.
        if greeting.fingerprint.is_some() {
            greeting = self.greet(&process, stop)?;
        }
        if self.entrant.fingerprint.is_some() && greeting.fingerprint != self.entrant.fingerprint {
            return Err(Error::failure(format!(
                "{name} has changed since its first game"
            )));
        }
        self.process = Some(process);
        Ok(greeting.fingerprint)
    }

    fn greet(&self, process: &Process, stop: &Stop) -> Result<Greeting> {
        let mut greeting = Greeting::default();
        self.ask(process, "ugi", "ugiok", stop, |line| {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["option", "name", name, ..] => greeting.options.push(name.to_owned()),
                ["id", "fingerprint", fingerprint] => {
                    greeting.fingerprint = Some(fingerprint.to_owned())
                }
                _ => {}
            }
        })?;
        Ok(greeting)
    }

    /// Fails if the engine reports an error in its options, or does not become ready.
    fn expect_acceptance(&self, process: &Process, stop: &Stop) -> Result<()> {
        let mut first_error = None;
        let outcome = self.ask(process, "isready", "readyok", stop, |line| {
            if let Some(message) = line.strip_prefix("info string ")
                && message.to_lowercase().starts_with("error")
            {
                first_error.get_or_insert_with(|| message.to_owned());
            }
        });
        if let Some(message) = first_error {
            let name = &self.entrant.name;
            return Err(Error::input(format!(
                "{name} refuses its set-up: {message}"
            )));
        }
        outcome
    }

    /// Sends a command outside a game, and waits for its answer. `listen` sees each line until
    /// then.
    fn ask(
        &self,
        process: &Process,
        question: &str,
        answer: &str,
        stop: &Stop,
        mut listen: impl FnMut(&str),
    ) -> Result<()> {
        process.send(question);
        let timeout = self.entrant.timeout.unwrap_or_default().max(START_TIMEOUT);
        let answered = process.wait_for(answer, timeout, stop, |line| {
            listen(line);
            (line == answer).then_some(())
        });
        match answered {
            Ok(_) => Ok(()),
            Err(forfeit) => Err(Error::input(format!(
                "{} does not start: it {}{}",
                self.entrant.name,
                forfeit.detail,
                process.stderr_tail()
            ))),
        }
    }

    /// Tells the running engine of a new game. If that fails, its process is ended.
    fn announce_game(&mut self, stop: &Stop) -> Result<()> {
        let Some(process) = self.process.take() else {
            return Err(Error::failure("it is not running"));
        };
        self.ask(&process, "uginewgame\nisready", "readyok", stop, |_| {})?;
        self.process = Some(process);
        Ok(())
    }

    fn allowance(&self, limit: Limit, mover: Side) -> Allowance {
        let clock = limit.clocks.map(|clocks| clocks[mover as usize].left);
        let time_limit = limit.time.or(clock);
        let mut reserve = Duration::ZERO;
        let time = if let Some(timeout) = self.entrant.timeout {
            time_limit.unwrap_or_default() + timeout
        } else if let Some(movetime) = limit.time
            && self.entrant.is_refereed
        {
            reserve = (RESERVE + movetime).saturating_sub(self.overtime);
            movetime + movetime / MARGIN_PARTS + LATENCY
        } else if let Some(time_limit) = time_limit {
            time_limit + TIMED_GRACE
        } else {
            let nodes = limit.simulations.unwrap_or(0);
            UNTIMED_TIMEOUT + Duration::from_micros(MICROSECONDS_PER_NODE * nodes)
        };
        Allowance { time, reserve }
    }

    fn ask_for_turn<G: Game>(
        &mut self,
        process: &Process,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        let allowance = self.allowance(limit, history.mover());
        process.send(&format!(
            "{}\n{}",
            command::position_line(history),
            go::line(limit)
        ));

        let mut info = Info::default();
        let timeout = allowance.time + allowance.reserve;
        let answer = process.wait_for("bestmove", timeout, stop, |line| {
            let words: Vec<&str> = line.split_whitespace().collect();
            info.read(&words);
            match words[..] {
                ["bestmove", turn, ..] => Some(turn.to_owned()),
                ["bestmove"] => Some(String::new()),
                _ => None,
            }
        });
        let (written, time) = answer.map_err(|forfeit| with_movetime(forfeit, limit))?;
        self.overtime += time.saturating_sub(allowance.time);

        match history.parse_turn(&written) {
            Ok(turn) => Ok(info.analysis(history, turn)),
            Err(_) => Err(Forfeit {
                reason: "illegal",
                detail: format!("played the illegal turn {}", text::quoted(&written)),
            }),
        }
    }
}

/// Makes a forfeit on time say what the limit was.
fn with_movetime(mut forfeit: Forfeit, limit: Limit) -> Forfeit {
    if forfeit.reason == "time"
        && let Some(movetime) = limit.time
    {
        let milliseconds = movetime.as_millis();
        forfeit.detail = format!(
            "overran its {milliseconds} ms a turn, and {}",
            forfeit.detail
        );
    }
    forfeit
}

impl<G: Game> Player<G> for ExternalEngine {
    fn new_game(&mut self, _: u64, stop: &Stop) -> Result<()> {
        self.overtime = Duration::ZERO;
        let mut outcome = self.announce_game(stop);
        if outcome.is_err() {
            // It has not been started yet, or has forfeited, or has ended since its last turn.
            outcome = self.start(stop).and_then(|_| self.announce_game(stop));
        }
        if stop.is_requested() { Ok(()) } else { outcome }
    }

    fn think(
        &mut self,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
        _: Listener<G>,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        let crashed = |detail: String| Forfeit {
            reason: "crashed",
            detail,
        };
        if self.process.is_none() {
            self.start(stop)
                .map_err(|error| crashed(format!("is gone: {error}")))?;
        }
        let process = self
            .process
            .take()
            .ok_or_else(|| crashed("is gone".to_owned()))?;
        match self.ask_for_turn(&process, history, limit, stop) {
            Ok(analysis) => {
                self.process = Some(process);
                Ok(analysis)
            }
            Err(forfeit) => Err(Forfeit {
                detail: forfeit.detail + &process.stderr_tail(),
                ..forfeit
            }),
        }
    }
}
