//! An outside UGI engine as a player. Until it is ready for a game, whatever goes wrong is the
//! set-up's fault, and an error. From then on it is the engine's, and a forfeit.

mod named_files;
mod process;

use std::time::Duration;

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Analysis, Forfeit, Limit, Listener, Player};
use nutcracker_engine::search::Tuning;
use nutcracker_engine::{Catalog, Error, Result, Stop, ensure};
use nutcracker_store::text;

pub use self::named_files::hashes_of_files;
use self::process::Process;
pub use self::process::words;
use crate::players::Entrant;
use crate::ugi::info::Info;
use crate::ugi::{self};

const START_PATIENCE: Duration = Duration::from_secs(20);
/// Past a limit in time, and past one in nodes or depth.
const TIMED_PATIENCE: Duration = Duration::from_secs(1);
const UNTIMED_PATIENCE: Duration = Duration::from_secs(20);
/// In a match, a turn may pass its `movetime` by a quarter and by the way to the referee.
const MARGIN_PARTS: u32 = 4;
const LATENCY: Duration = Duration::from_millis(10);
/// What a whole game may take beyond those margins, with one `movetime` more, as any machine has
/// its hiccups.
const RESERVE: Duration = Duration::from_millis(200);

/// An option that the engine is told, if it offers it.
struct Setting {
    name: &'static str,
    value: String,
    /// Whether the user has asked for it.
    is_demanded: bool,
}

pub struct ExternalEngine {
    command: Vec<String>,
    settings: Vec<Setting>,
    entrant: Entrant,
    /// `None` after a forfeit: the next game starts the engine again.
    process: Option<Process>,
    /// What this game has taken of the reserve.
    overtime: Duration,
}

/// What an engine says of itself.
#[derive(Default)]
struct Greeting {
    options: Vec<String>,
    fingerprint: Option<String>,
}

impl ExternalEngine {
    pub fn new(command: &[String], catalog: &Catalog, entrant: &Entrant) -> ExternalEngine {
        let is_asked_for = |name: &str| {
            entrant
                .suffix_keys
                .iter()
                .any(|key| key.eq_ignore_ascii_case(name))
        };
        let setting = |name, value: String, is_demanded| Setting {
            name,
            value,
            is_demanded,
        };
        let mut settings = vec![
            setting("Rules", ugi::format_rules(catalog, &catalog.rules), false),
            setting(
                "Threads",
                entrant.threads.to_string(),
                is_asked_for("Threads") && entrant.threads > 1,
            ),
        ];
        settings.extend(
            is_asked_for("Hash").then(|| setting("Hash", entrant.megabytes.to_string(), true)),
        );
        for &constant in Tuning::NAMES {
            let value = entrant.tuning.get(constant);
            let is_set = is_asked_for(constant) || value != Tuning::PLAY.get(constant);
            settings.extend(is_set.then(|| setting(constant, value.to_string(), true)));
        }
        let entrant = entrant.clone();
        ExternalEngine {
            command: command.to_vec(),
            settings,
            entrant,
            process: None,
            overtime: Duration::ZERO,
        }
    }

    /// Starts the engine and sets it up. Gives its fingerprint, if it has one.
    pub fn introduce(&mut self, stop: &Stop) -> Result<Option<String>> {
        let process = Process::start(&self.command)?;
        let mut greeting = self.greet(&process, stop)?;
        for Setting {
            name,
            value,
            is_demanded,
        } in &self.settings
        {
            let offered = greeting
                .options
                .iter()
                .find(|option| option.eq_ignore_ascii_case(name));
            ensure!(
                offered.is_some() || !is_demanded,
                "{}: the engine has no option {name}",
                self.entrant.name
            );
            offered
                .into_iter()
                .for_each(|name| process.send(&format!("setoption name {name} value {value}")));
        }
        self.expect_acceptance(&process, stop)?;
        // With other rules it may have another model.
        if greeting.fingerprint.is_some() {
            greeting = self.greet(&process, stop)?;
        }
        if self
            .entrant
            .fingerprint
            .as_ref()
            .is_some_and(|known| greeting.fingerprint.as_ref() != Some(known))
        {
            return Err(Error::failure(format!(
                "{} has changed since its first game",
                self.entrant.name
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

    fn expect_acceptance(&self, process: &Process, stop: &Stop) -> Result<()> {
        let mut refusal = None;
        let outcome = self.ask(process, "isready", "readyok", stop, |line| {
            let message = line
                .strip_prefix("info string ")
                .filter(|message| message.to_lowercase().starts_with("error"));
            refusal = refusal.take().or(message.map(str::to_owned));
        });
        refusal.map_or(outcome, |message| {
            Err(Error::input(format!(
                "{} refuses its set-up: {message}",
                self.entrant.name
            )))
        })
    }

    /// A question outside a game. `listen` hears each line up to the answer.
    fn ask(
        &self,
        process: &Process,
        question: &str,
        answer: &str,
        stop: &Stop,
        mut listen: impl FnMut(&str),
    ) -> Result<()> {
        process.send(question);
        let timeout = self.entrant.timeout.unwrap_or_default().max(START_PATIENCE);
        let answered = process.wait_for(answer, timeout, stop, |line| {
            listen(line);
            (line == answer).then_some(())
        });
        answered.map(drop).map_err(|Forfeit { detail, .. }| {
            Error::input(format!(
                "{} does not start: it {detail}{}",
                self.entrant.name,
                process.last_words()
            ))
        })
    }

    /// How long a turn may take without drawing on the reserve, and how much of the reserve is
    /// left.
    fn allowance(&self, limit: Limit, clock: Option<Duration>) -> [Duration; 2] {
        let slowest_search = Duration::from_micros(100 * limit.simulations.unwrap_or(0));
        match (limit.time, limit.time.or(clock), self.entrant.timeout) {
            (_, time, Some(timeout)) => [time.unwrap_or_default() + timeout, Duration::ZERO],
            (Some(time), ..) if self.entrant.is_refereed => [
                time + time / MARGIN_PARTS + LATENCY,
                (RESERVE + time).saturating_sub(self.overtime),
            ],
            (_, Some(time), _) => [time + TIMED_PATIENCE, Duration::ZERO],
            _ => [UNTIMED_PATIENCE + slowest_search, Duration::ZERO],
        }
    }

    fn ask_for_turn<G: Game>(
        &mut self,
        process: &Process,
        history: &History<G>,
        limit: Limit,
        stop: &Stop,
    ) -> Result<Analysis<G::Turn>, Forfeit> {
        let [allowed, reserve] = self.allowance(
            limit,
            limit
                .clocks
                .map(|clocks| clocks[history.mover() as usize].left),
        );
        let start = history
            .start_text()
            .map_or("startpos".to_owned(), |position| format!("fen {position}"));
        let moves = if history.turns().is_empty() {
            String::new()
        } else {
            format!(" moves {}", history.turns_text())
        };
        process.send(&format!("position {start}{moves}\n{}", go_line(limit)));
        let mut info = Info::default();
        let answer = process.wait_for("bestmove", allowed + reserve, stop, |line| {
            let words: Vec<&str> = line.split_whitespace().collect();
            info.read(&words);
            (words.first() == Some(&"bestmove"))
                .then(|| words.get(1).copied().unwrap_or_default().to_owned())
        });
        let (written, time) =
            answer.map_err(
                |forfeit| match limit.time.filter(|_| forfeit.reason == "time") {
                    Some(time) => Forfeit {
                        detail: format!(
                            "overran its {} ms a turn, and {}",
                            time.as_millis(),
                            forfeit.detail
                        ),
                        ..forfeit
                    },
                    None => forfeit,
                },
            )?;
        self.overtime += time.saturating_sub(allowed);
        let illegal = |_| Forfeit {
            reason: "illegal",
            detail: format!("played the illegal turn {}", text::quoted(&written)),
        };
        Ok(info.analysis(history, history.parse_turn(&written).map_err(illegal)?))
    }
}

fn go_line(limit: Limit) -> String {
    let mut line = "go".to_owned();
    line.extend(
        limit
            .time
            .map(|time| format!(" movetime {}", time.as_millis().max(1))),
    );
    line.extend(limit.simulations.map(|nodes| format!(" nodes {nodes}")));
    line.extend(limit.depth.map(|depth| format!(" depth {depth}")));
    line.extend(limit.clocks.map(|[white, black]| {
        let [a, b, c, d] =
            [white.left, black.left, white.increment, black.increment].map(|time| time.as_millis());
        format!(" p1time {a} p2time {b} p1inc {c} p2inc {d}")
    }));
    line
}

impl<G: Game> Player<G> for ExternalEngine {
    fn new_game(&mut self, _: u64, stop: &Stop) -> Result<()> {
        let begin = |engine: &mut ExternalEngine| {
            let process = engine
                .process
                .take()
                .ok_or_else(|| Error::failure("it is not running"))?;
            engine
                .ask(&process, "uginewgame\nisready", "readyok", stop, |_| {})
                .map(|()| engine.process = Some(process))
        };
        // One that has ended since its last turn is started again, as after a forfeit.
        let outcome = begin(self).or_else(|_| self.introduce(stop).and_then(|_| begin(self)));
        self.overtime = Duration::ZERO;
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
            self.introduce(stop)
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
                detail: forfeit.detail + &process.last_words(),
                ..forfeit
            }),
        }
    }
}
