//! One of our players as a UGI engine: it reads commands, and searches on a second thread, so that
//! `stop` and `isready` are answered at once.

use std::fmt::Display;
use std::io::BufRead;
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use nutcracker_engine::game::{Game, History, Outcome, RuleTable, Side, notation};
use nutcracker_engine::players::{Analysis, Level, Limit, Lines, Player};
use nutcracker_engine::search::Tuning;
use nutcracker_engine::{Catalog, Error, GameList, Games, Result, Stop, Task, ensure, limits};
use nutcracker_store::program::BUILD_HASH;
use nutcracker_store::text;
use xxhash_rust::xxh3::xxh3_64;

use crate::players::Entrant;
use crate::ugi::command::Command;
use crate::ugi::go::Go;
use crate::ugi::{self, info};

/// The engine's settings, which last when the rules change.
pub struct Engine<'a> {
    entrant: Entrant,
    /// The seed of the current game. Each `uginewgame` adds one.
    seed: u64,
    /// The first seed, if it was drawn at random. It is shown once a level uses it, so that the
    /// games can be repeated.
    unshown_seed: Option<u64>,
    /// `MultiPV`, where it is above 1.
    multi_pv: Option<usize>,
    entrant_for: &'a dyn Fn(&RuleTable) -> Result<Entrant>,
    say: &'a (dyn Fn(&str) + Sync),
}

/// A search on its own thread, which hands the player back.
struct Search<'scope, G: Game> {
    thread: ScopedJoinHandle<'scope, Box<dyn Player<G>>>,
    stop: Stop,
    is_infinite: bool,
}

/// The engine's state under one set of rules.
struct Session<'scope, G: Game> {
    history: History<G>,
    /// `None` during a search, and until a player with the current settings is needed.
    player: Option<Box<dyn Player<G>>>,
    search: Option<Search<'scope, G>>,
}

impl<G: Game> Session<'_, G> {
    /// Waits for the search to reach its limit, or stops it if it has none.
    fn finish_search(&mut self) {
        if let Some(search) = self.search.take() {
            if search.is_infinite {
                search.stop.request();
            }
            self.player = search.thread.join().ok();
        }
    }

    fn stop_search(&mut self) {
        if let Some(search) = &self.search {
            search.stop.request();
        }
        self.finish_search();
    }

    /// After a change of the settings, the next search needs a new player.
    fn drop_player(&mut self) {
        self.finish_search();
        self.player = None;
    }
}

/// What follows a command.
enum Next {
    Command,
    Rules(RuleTable),
    Quit,
}

/// Serves one set of rules, and gives the next, if any.
impl Task<(&Catalog, &mut dyn BufRead)> for &mut Engine<'_> {
    type Output = Option<RuleTable>;

    fn run_on<G: Game>(
        self,
        game: &G,
        (catalog, mut input): (&Catalog, &mut dyn BufRead),
    ) -> Result<Option<RuleTable>> {
        Ok(self.serve(game, catalog, &mut input))
    }
}

impl<'a> Engine<'a> {
    /// `entrant_for` gives the same player under other rules, and `say` writes one whole line. If
    /// `shows_seed`, the seed is printed once a level uses it.
    pub fn new(
        entrant: Entrant,
        seed: u64,
        shows_seed: bool,
        entrant_for: &'a dyn Fn(&RuleTable) -> Result<Entrant>,
        say: &'a (dyn Fn(&str) + Sync),
    ) -> Engine<'a> {
        Engine {
            entrant,
            seed,
            unshown_seed: shows_seed.then_some(seed),
            multi_pv: None,
            entrant_for,
            say,
        }
    }

    /// Answers lines until `quit` or the end of the input.
    pub fn run(
        mut self,
        games: &Games<impl GameList>,
        mut rules: RuleTable,
        input: &mut dyn BufRead,
    ) -> Result<()> {
        while let Some(next) = games.run(&rules, &mut self, (&games.catalog, &mut *input))? {
            rules = next;
        }
        Ok(())
    }

    fn serve<G: Game>(
        &mut self,
        game: &G,
        catalog: &Catalog,
        input: &mut impl BufRead,
    ) -> Option<RuleTable> {
        std::thread::scope(|scope| {
            let mut session = Session {
                history: History::new(game),
                player: None,
                search: None,
            };
            while let Some(line) = text::next_line(input) {
                match line.and_then(|line| self.obey(&line, catalog, &mut session, scope)) {
                    Ok(Next::Command) => {}
                    Ok(Next::Rules(rules)) => return Some(rules),
                    Ok(Next::Quit) => return None,
                    Err(error) => self.report(error),
                }
            }
            session.finish_search();
            None
        })
    }

    fn obey<'scope, G: Game>(
        &mut self,
        line: &str,
        catalog: &Catalog,
        session: &mut Session<'scope, G>,
        scope: &'scope Scope<'scope, '_>,
    ) -> Result<Next>
    where
        'a: 'scope,
    {
        if line.is_empty() {
            return Ok(Next::Command);
        }
        let say = self.say;
        let game = session.history.game().clone();
        match Command::parse(line, catalog)? {
            Command::Ugi => self.introduce(&game, catalog),
            Command::IsReady => {
                if session.search.is_none() {
                    match self.take_player(session) {
                        Ok(player) => session.player = Some(player),
                        Err(error) => self.report(error),
                    }
                }
                say("readyok");
            }
            Command::NewGame => {
                session.finish_search();
                session.history = History::new(&game);
                self.seed = self.seed.wrapping_add(1);
                if let Some(player) = &mut session.player {
                    player.new_game(self.seed, &Stop::new())?;
                }
            }
            Command::Rules(rules) => {
                if rules != game.rules() {
                    self.entrant.kind = (self.entrant_for)(&rules)?.kind;
                    session.finish_search();
                    return Ok(Next::Rules(rules));
                }
            }
            Command::Threads(threads) => {
                self.entrant.threads = threads;
                session.drop_player();
            }
            Command::Hash(megabytes) => {
                self.entrant.megabytes = megabytes;
                session.drop_player();
            }
            Command::Level(level) => {
                self.entrant.level = level;
                session.drop_player();
            }
            Command::MultiPv(lines) => self.multi_pv = (lines > 1).then_some(lines),
            Command::Constant(constant, value) => {
                ensure!(
                    self.entrant.as_model().is_some(),
                    "only a model's search has the constant {constant}"
                );
                let value = Tuning::parse(constant, &value).map_err(|error| error.at(constant))?;
                self.entrant.tuning.set(constant, value);
                session.drop_player();
            }
            Command::Position { start, turns } => {
                session.history = History::parse(&game, start.as_deref(), &turns)?;
            }
            Command::Go(go) => {
                session.finish_search();
                if let Err(error) = self.start_search(go, session, scope) {
                    self.report(error);
                }
                if session.search.is_none() {
                    say("bestmove none");
                }
            }
            Command::Stop => session.stop_search(),
            Command::Query(question) => {
                say(format!("response {}", answer(&session.history, question)).trim_end());
            }
            Command::Quit => {
                session.stop_search();
                return Ok(Next::Quit);
            }
        }
        Ok(Next::Command)
    }

    fn report(&self, error: Error) {
        (self.say)(&error_line(error));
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
        let lines = Lines::new(&go.legal_turns(&session.history), self.multi_pv);
        for error in go.errors {
            self.report(error);
        }
        if self.entrant.level.is_some()
            && let Some(seed) = self.unshown_seed.take()
        {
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
        let stop_of_thread = stop.clone();
        let thread = scope.spawn(move || {
            search(&mut *player, &history, &lines, limit, &stop_of_thread, say);
            player
        });
        session.search = Some(Search {
            thread,
            stop,
            is_infinite: go.is_infinite,
        });
        Ok(())
    }

    /// The session's player, or else a new one.
    fn take_player<G: Game>(&self, session: &mut Session<G>) -> Result<Box<dyn Player<G>>> {
        if let Some(player) = session.player.take() {
            return Ok(player);
        }
        let mut player = self.entrant.new_player(session.history.game())?;
        player.new_game(self.seed, &Stop::new())?;
        Ok(player)
    }

    /// The answer to `ugi`.
    fn introduce<G: Game>(&self, game: &G, catalog: &Catalog) {
        let say = self.say;
        let entrant = &self.entrant;
        let string_option = |name: &str, default: &dyn Display| {
            say(&format!("option name {name} type string default {default}"));
        };
        let spin_option = |name: &str, default: &dyn Display, min: usize, max: &dyn Display| {
            say(&format!(
                "option name {name} type spin default {default} min {min} max {max}"
            ));
        };

        say(&format!("id name nutcracker {}", env!("CARGO_PKG_VERSION")));
        say("id author the nutcracker project");
        string_option("Rules", &ugi::format_rules(catalog, &game.rules()));
        spin_option("Threads", &entrant.threads, 1, &limits::THREADS);
        spin_option("Hash", &entrant.megabytes, 1, &limits::HASH_MEGABYTES);
        let level = match entrant.level {
            Some(level) => level.to_string(),
            None => "0".to_owned(),
        };
        spin_option("Level", &level, 0, &Level::STRONGEST);
        spin_option("MultiPV", &1, 1, &limits::LINES);
        if entrant.is_identified() {
            let rules = game.rules().to_json();
            let identity = format!("{} {rules} {}", *BUILD_HASH, entrant.identity());
            say(&format!(
                "id fingerprint {:016x}",
                xxh3_64(identity.as_bytes())
            ));
        }
        if entrant.as_model().is_some() {
            // UGI has no type for fractions, so these are strings.
            for constant in Tuning::NAMES {
                string_option(constant, &entrant.tuning.get(constant));
            }
        }
        say("ugiok");
    }
}

fn error_line(error: Error) -> String {
    format!("info string error: {error}")
}

/// Searches, and prints the `info` lines and `bestmove`.
fn search<G: Game>(
    player: &mut dyn Player<G>,
    history: &History<G>,
    lines: &Lines<G::Turn>,
    limit: Limit,
    stop: &Stop,
    say: &dyn Fn(&str),
) {
    let started = Instant::now();
    let mut inform = |analysis: &Analysis<G::Turn>| {
        for line in info::lines(history, analysis, lines.count, started.elapsed()) {
            say(&line);
        }
    };
    let best = match lines.think(player, history, limit, stop, &mut inform) {
        Ok(analysis) => {
            inform(&analysis);
            history.game().format_turn(analysis.best)
        }
        Err(forfeit) => {
            say(&error_line(forfeit.into()));
            "none".to_owned()
        }
    };
    // `go infinite` is answered only after `stop`, even if the search has ended by itself.
    while limit == Limit::NONE && !stop.is_requested() {
        stop.sleep(Duration::from_secs(1));
    }
    say(&format!("bestmove {best}"));
}

/// The answer to `query`.
fn answer<G: Game>(history: &History<G>, question: &str) -> String {
    match question {
        "p1turn" => (history.mover() == Side::White).to_string(),
        "gameover" => history.ending().is_some().to_string(),
        "moves" => notation::format_turns(history.game(), &history.legal_turns()),
        "fen" => history.game().format_position(history.position()),
        "result" => match history.ending().map(|ending| ending.outcome) {
            Some(Outcome::WhiteWins) => "p1win".to_owned(),
            Some(Outcome::BlackWins) => "p2win".to_owned(),
            Some(Outcome::Draw) => "draw".to_owned(),
            None => "none".to_owned(),
        },
        _ => unreachable!("the parser accepts no other question"),
    }
}
