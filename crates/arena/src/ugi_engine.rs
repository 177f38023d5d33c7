//! A player as a UGI engine.

use std::io::BufRead;
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use nutcracker_engine::game::{Game, History, Outcome, RuleTable, Side, notation};
use nutcracker_engine::players::{Analysis, Level, Limit, Lines, Player};
use nutcracker_engine::search::Tuning;
use nutcracker_engine::{Catalog, Error, GameList, Games, Result, Stop, Task, ensure, limits};
use nutcracker_store::text;

use crate::players::Entrant;
use crate::ugi::command::Command;
use crate::ugi::go::Go;
use crate::ugi::{self, info};

pub struct Engine<'a> {
    pub entrant: Entrant,
    pub catalog: &'a Catalog,
    pub seed: u64,
    /// The first seed, if it was drawn. It is shown once a level uses it, so that the games can be
    /// repeated.
    pub unshown_seed: Option<u64>,
    /// `MultiPV`, where it is above 1.
    pub lines: Option<usize>,
    /// The same player under other rules.
    pub reseat: &'a dyn Fn(&RuleTable) -> Result<Entrant>,
    /// Writes one whole line.
    pub say: &'a (dyn Fn(&str) + Sync),
}

/// A search on its own thread, which hands the player back.
struct Search<'scope, G: Game> {
    thread: ScopedJoinHandle<'scope, Box<dyn Player<G>>>,
    stop: Stop,
    is_infinite: bool,
}

struct Session<'scope, G: Game> {
    history: History<G>,
    player: Option<Box<dyn Player<G>>>,
    search: Option<Search<'scope, G>>,
}

impl<G: Game> Session<'_, G> {
    /// Waits for the search to reach its limit, or stops it if it has none.
    fn settle(&mut self, at_once: bool) {
        if let Some(search) = self.search.take() {
            if at_once || search.is_infinite {
                search.stop.request();
            }
            self.player = search.thread.join().ok();
        }
    }
}

impl Task<&mut dyn BufRead> for &mut Engine<'_> {
    type Output = Option<RuleTable>;

    fn run_on<G: Game>(self, game: &G, mut input: &mut dyn BufRead) -> Result<Option<RuleTable>> {
        Ok(self.serve(game, &mut input))
    }
}

impl<'a> Engine<'a> {
    /// Answers lines until `quit` or the end of the input.
    pub fn run(
        mut self,
        games: &Games<impl GameList>,
        mut rules: RuleTable,
        input: &mut dyn BufRead,
    ) -> Result<()> {
        while let Some(next) = games.run(&rules, &mut self, &mut *input)? {
            rules = next;
        }
        Ok(())
    }

    /// Serves one set of rules, and returns the next.
    fn serve<G: Game>(&mut self, game: &G, input: &mut impl BufRead) -> Option<RuleTable> {
        std::thread::scope(|scope| {
            let mut session = Session {
                history: History::new(game),
                player: None,
                search: None,
            };
            while let Some(line) = text::next_line(input) {
                if line.as_ref().is_ok_and(|line| line.is_empty()) {
                    continue;
                }
                let outcome = match line.and_then(|line| Command::parse(&line, self.catalog)) {
                    Ok(Command::Quit) => {
                        session.settle(true);
                        return None;
                    }
                    Ok(Command::Rules(rules)) if rules != game.rules() => {
                        match (self.reseat)(&rules) {
                            Ok(entrant) => {
                                session.settle(false);
                                self.entrant.kind = entrant.kind;
                                return Some(rules);
                            }
                            Err(error) => Err(error),
                        }
                    }
                    Ok(command) => self.obey(command, &mut session, scope),
                    Err(error) => Err(error),
                };
                if let Err(error) = outcome {
                    (self.say)(&error_line(error));
                }
            }
            session.settle(false);
            None
        })
    }

    fn obey<'scope, G: Game>(
        &mut self,
        command: Command,
        session: &mut Session<'scope, G>,
        scope: &'scope Scope<'scope, '_>,
    ) -> Result<()>
    where
        'a: 'scope,
    {
        let say = self.say;
        let game = session.history.game().clone();
        match command {
            Command::Ugi => self.introduce(&game),
            Command::IsReady => {
                if session.search.is_none() {
                    session.player = self
                        .take_player(session)
                        .map_err(|error| say(&error_line(error)))
                        .ok();
                }
                say("readyok");
            }
            Command::NewGame => {
                session.settle(false);
                session.history = History::new(&game);
                self.seed = self.seed.wrapping_add(1);
                session
                    .player
                    .as_mut()
                    .map_or(Ok(()), |player| player.new_game(self.seed, &Stop::new()))?;
            }
            Command::Threads(size) | Command::Hash(size) => {
                session.settle(false);
                *if matches!(command, Command::Hash(_)) {
                    &mut self.entrant.megabytes
                } else {
                    &mut self.entrant.threads
                } = size;
                session.player = None;
            }
            Command::Level(level) => {
                session.settle(false);
                self.entrant.level = level;
                session.player = None;
            }
            Command::MultiPv(lines) => self.lines = (lines > 1).then_some(lines),
            Command::Constant(constant, value) => {
                ensure!(
                    self.entrant.as_model().is_some(),
                    "only a model's search has the constant {}",
                    constant
                );
                self.entrant
                    .tuning
                    .set(constant, &value)
                    .map_err(|error| error.at(constant))?;
                session.settle(false);
                session.player = None;
            }
            Command::Position { start, turns } => {
                session.history = History::parse(&game, start.as_deref(), &turns)?
            }
            Command::Go(go) => {
                session.settle(false);
                if let Err(error) = self.start_search(go, session, scope) {
                    say(&error_line(error));
                }
                if session.search.is_none() {
                    say("bestmove none");
                }
            }
            Command::Stop => session.settle(true),
            Command::Query(question) => {
                say(format!("response {}", answer(&session.history, question)).trim_end())
            }
            Command::Rules(_) | Command::Quit => {}
        }
        Ok(())
    }

    /// Does nothing once the game is over.
    fn start_search<'scope, G: Game>(
        &mut self,
        mut go: Go,
        session: &mut Session<'scope, G>,
        scope: &'scope Scope<'scope, '_>,
    ) -> Result<()>
    where
        'a: 'scope,
    {
        if session.history.ending().is_some() {
            return Ok(());
        }
        let say = self.say;
        let lines = Lines::new(&go.legal_turns(&session.history), self.lines);
        for error in go.errors {
            say(&error_line(error));
        }
        if let Some(seed) = self.unshown_seed.take_if(|_| self.entrant.level.is_some()) {
            say(&format!("info string seed {seed}"));
        }
        let limit = if go.is_infinite {
            Limit::NONE
        } else {
            go.limit.or(self.entrant.limit)
        };
        let mut player = self.take_player(session)?;
        let history = session.history.clone();
        let stop = Stop::new();
        let signal = stop.clone();
        let thread = scope.spawn(move || {
            search(&mut *player, &history, &lines, limit, &signal, say);
            player
        });
        session.search = Some(Search {
            thread,
            stop,
            is_infinite: go.is_infinite,
        });
        Ok(())
    }

    fn take_player<G: Game>(&self, session: &mut Session<G>) -> Result<Box<dyn Player<G>>> {
        if let Some(player) = session.player.take() {
            return Ok(player);
        }
        let mut player = self.entrant.new_player(session.history.game())?;
        player.new_game(self.seed, &Stop::new())?;
        Ok(player)
    }

    fn introduce<G: Game>(&self, game: &G) {
        let Entrant {
            threads,
            megabytes,
            level,
            tuning,
            ..
        } = self.entrant;
        let level = level.map_or("0".to_owned(), |level| level.to_string());
        for line in [
            format!("id name nutcracker {}", env!("CARGO_PKG_VERSION")),
            "id author the nutcracker project".to_owned(),
            format!(
                "option name Rules type string default {}",
                ugi::format_rules(self.catalog, &game.rules())
            ),
            format!(
                "option name Threads type spin default {threads} min 1 max {}",
                limits::THREADS
            ),
            format!(
                "option name Hash type spin default {megabytes} min 1 max {}",
                limits::HASH_MEGABYTES
            ),
            format!(
                "option name Level type spin default {level} min 0 max {}",
                Level::STRONGEST
            ),
            format!(
                "option name MultiPV type spin default 1 min 1 max {}",
                limits::LINES
            ),
        ] {
            (self.say)(&line);
        }
        if self.entrant.is_identified() {
            let identity = format!(
                "{} {} {}",
                *nutcracker_store::program::ENGINE,
                game.rules().to_json(),
                self.entrant.identity()
            );
            (self.say)(&format!(
                "id fingerprint {:016x}",
                xxhash_rust::xxh3::xxh3_64(identity.as_bytes())
            ));
        }
        // UGI has no type for fractions.
        for constant in Tuning::NAMES
            .iter()
            .filter(|_| self.entrant.as_model().is_some())
        {
            (self.say)(&format!(
                "option name {} type string default {}",
                constant,
                tuning.get(constant)
            ));
        }
        (self.say)("ugiok");
    }
}

fn error_line(error: Error) -> String {
    format!("info string error: {error}")
}

fn search<G: Game>(
    player: &mut dyn Player<G>,
    history: &History<G>,
    lines: &Lines<G::Turn>,
    limit: Limit,
    stop: &Stop,
    say: &dyn Fn(&str),
) {
    let started = Instant::now();
    let game = history.game();
    let mut inform = |analysis: &Analysis<G::Turn>| {
        info::lines(game, analysis, lines.count, started.elapsed())
            .iter()
            .for_each(|line| say(line))
    };
    let verdict = lines.think(player, history, limit, stop, &mut inform);
    match &verdict {
        Ok(analysis) => inform(analysis),
        Err(forfeit) => say(&error_line(forfeit.clone().into())),
    }
    while limit == Limit::NONE && !stop.is_requested() {
        stop.sleep(Duration::from_secs(1));
    }
    say(&format!(
        "bestmove {}",
        verdict.map_or("none".to_owned(), |analysis| game
            .format_turn(analysis.best))
    ));
}

fn answer<G: Game>(history: &History<G>, question: &str) -> String {
    match question {
        "p1turn" => (history.mover() == Side::White).to_string(),
        "gameover" => history.ending().is_some().to_string(),
        "moves" => notation::format_turns(history.game(), &history.legal_turns()),
        "fen" => history.game().format_position(history.position()),
        _ => match history.ending().map(|ending| ending.outcome) {
            Some(Outcome::WhiteWins) => "p1win".to_owned(),
            Some(Outcome::BlackWins) => "p2win".to_owned(),
            Some(Outcome::Draw) => "draw".to_owned(),
            None => "none".to_owned(),
        },
    }
}
