//! The engine as questions and answers in JSON, without a transport. The server and the WebAssembly
//! module both pass their requests on to it. It keeps no game: each request carries its own, and is
//! checked against the rules.

pub mod answers;
mod request;
mod search;

use std::sync::Mutex;
use std::time::Duration;

use nutcracker_engine::game::record::Record;
use nutcracker_engine::game::{Game, History, RuleTable, Side};
use nutcracker_engine::players::{Bot, Level, Limit, Player, Proven};
use nutcracker_engine::random::Random;
use nutcracker_engine::refusal::Refusal;
use nutcracker_engine::{Catalog, Error, Model, Result, Stop, text};
use rand::Rng;
pub use request::{Request, SEARCH_KEYS};
pub use search::Search;
use serde_json::{Value, json};

/// It is told whether the search is by simulations, and must then be one that a seed repeats.
type NewPlayer<G> = Box<dyn Fn(bool) -> Result<Box<dyn Player<G>>> + Send + Sync>;

pub const USUAL_TIME: Duration = Duration::from_secs(1);
/// A phone must be able to spare it.
pub const HASH_MEGABYTES: usize = 256;

/// One set of rules that is on offer.
pub struct Seat<G: Game> {
    pub game: G,
    /// For a request that names no limit.
    pub limit: Limit,
    /// A bound on every search, whatever a request asks for.
    pub most_time: Option<Duration>,
    /// Each search gets a new player, so that its answer follows from its request alone.
    pub new_player: NewPlayer<G>,
}

/// Answers `setup`, `state`, `load`, `think` and `analyze`.
pub struct Api<G: Game> {
    /// Under any rules.
    game: G,
    catalog: Catalog,
    /// The default first.
    pub seats: Vec<Seat<G>>,
    /// The seed that the page offers for new games.
    seed: Option<u64>,
    /// Seeds for the requests that bring none. It is held during a search, so that only one runs.
    random: Mutex<Random>,
    /// Carries the clock, and is never given.
    never: Stop,
}

impl<G: Game> Api<G> {
    /// One that offers no rules of `game` yet, and tells the time by the clock of `never`. `seed`
    /// is the one that the page offers, and `entropy` gives the others.
    pub fn new(
        game: &G,
        catalog: &Catalog,
        seed: Option<u64>,
        entropy: u64,
        never: Stop,
    ) -> Api<G> {
        let random = Mutex::new(nutcracker_engine::random::stream(
            "page",
            &[seed.unwrap_or(entropy)],
        ));
        Api {
            game: game.clone(),
            catalog: catalog.clone(),
            seats: Vec::new(),
            seed,
            random,
            never,
        }
    }

    /// Answers a request in JSON. An error is an object with `error`, `code` and `values`.
    ///
    /// Two more methods fill an empty `Api`: `offer` adds the request's rules, and `model` takes
    /// the model file in `attachment` for them. Until then, a search under those rules is refused
    /// with the code `no_model`. Without rules, `model` offers the model's own. `report` hears now
    /// and then what `analyze` has found so far.
    pub fn call(
        &mut self,
        method: &str,
        request: &[u8],
        attachment: &[u8],
        report: &mut dyn FnMut(Value),
    ) -> String {
        let answer = serde_json::from_slice(request)
            .map_err(Error::input)
            .and_then(|fields| Request::read(method, fields))
            .and_then(|request| match method {
                "offer" => self.offer(
                    &self
                        .catalog
                        .of_record(request.rules.as_ref().unwrap_or(&Value::Null))?,
                ),
                "model" => self.take_model(&request, attachment),
                "analyze" => self.analyze(&request, report),
                _ => self.answer(method, &request),
            });
        answer.unwrap_or_else(|error| error.to_json()).to_string()
    }

    pub fn answer(&self, method: &str, request: &Request) -> Result<Value> {
        match text::choice(method, &["setup", "state", "load", "think", "analyze"])? {
            "setup" => Ok(self.setup()),
            "state" => Ok(answers::state(&self.history(request)?)),
            "load" => self.load(request),
            "think" => self.think(request),
            _ => self.analyze(request, &mut drop),
        }
    }

    fn offer(&mut self, rules: &RuleTable) -> Result<Value> {
        Catalog::of(&self.game).expect_game(rules)?;
        let game = self.game.with_rules(rules)?;
        let label = self.catalog.label(rules);
        let new_player = Box::new(move |_| {
            Err(Refusal::NoModel {
                rules: label.clone(),
            }
            .into())
        });
        self.seats.push(Seat {
            game,
            limit: Limit::time(USUAL_TIME),
            most_time: None,
            new_player,
        });
        Ok(self.setup())
    }

    fn take_model(&mut self, request: &Request, bytes: &[u8]) -> Result<Value> {
        let blame = |error: Error| error.coded(Refusal::BadModel);
        let model = Model::from_bytes(bytes).map_err(blame)?;
        let index = match &request.rules {
            Some(rules) => self.find_seat(Some(rules))?,
            None => self
                .offer(&model.rules)
                .map(|_| self.seats.len() - 1)
                .map_err(blame)?,
        };
        let game = self.seats[index].game.clone();
        Bot::new(&game, &model).map_err(blame)?;
        self.seats[index].new_player =
            Box::new(move |_| Ok(Box::new(Bot::with(&game, &model, 1, HASH_MEGABYTES)?)));
        Ok(json!({}))
    }

    fn find_seat(&self, rules: Option<&Value>) -> Result<usize> {
        let rules = rules
            .map(|rules| self.catalog.of_record(rules))
            .transpose()?;
        let found = self.seats.iter().position(|seat| {
            rules
                .as_ref()
                .is_none_or(|rules| seat.game.rules() == *rules)
        });
        found.ok_or_else(|| {
            Refusal::OtherRules {
                rules: self.catalog.label(&rules.unwrap_or_default()),
            }
            .into()
        })
    }

    fn seat(&self, rules: Option<&Value>) -> Result<&Seat<G>> {
        self.find_seat(rules).map(|index| &self.seats[index])
    }

    fn history(&self, request: &Request) -> Result<History<G>> {
        let read = if request.stored {
            History::restore
        } else {
            History::parse
        };
        read(
            &self.seat(request.rules.as_ref())?.game,
            request.position.as_deref(),
            &request.turns,
        )
    }

    pub fn setup(&self) -> Value {
        let presets: Value = self
            .seats
            .iter()
            .map(|seat| answers::preset(&seat.game))
            .collect();
        // As text, since JavaScript's numbers cannot hold every seed.
        json!({ "presets": presets, "seed": self.seed.map(|seed| seed.to_string()) })
    }

    /// Reads the last of some records, or a position, or a list of turns.
    fn load(&self, request: &Request) -> Result<Value> {
        let tidied = text::tidy(&request.text)?;
        let lines = tidied.lines().map(str::trim);
        let lines: Vec<&str> = lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect();
        let last_line = lines.last().ok_or(Refusal::NothingToLoad)?;
        let content = lines.join("\n");
        if !content.starts_with('{') {
            return Ok(answers::state(&History::parse_line(
                &self.seat(request.rules.as_ref())?.game,
                &content,
            )?));
        }
        let record = Record::parse(&content, &self.catalog)
            .or_else(|_| Record::parse(last_line, &self.catalog));
        let record = record.map_err(|error| error.coded(Refusal::BadRecord))?;
        Ok(answers::loaded(
            &record.history(&self.seat(Some(&record.rules))?.game)?,
            &record,
        ))
    }

    fn think(&self, request: &Request) -> Result<Value> {
        let history = self.history(request)?;
        history.expect_unfinished()?;
        let mut search = request.search(&history)?;
        search.level = search.level.or(Some(Level::STRONGEST));
        let analysis = self.with_player(request, search, |search, player| {
            search.think(player, &history, &self.never, &mut |_| {})
        })?;
        let for_white = |[win, draw, loss]: [f32; 3]| {
            if history.mover() == Side::White {
                [win, draw, loss]
            } else {
                [loss, draw, win]
            }
        };
        let chances = analysis.known_chances().map(for_white);
        Ok(json!({
            "turn": history.game().format_turn(analysis.best), "chances": chances,
            "proven": analysis.proven.map(Proven::sign), "proven_turns": analysis.proven.and_then(Proven::turns),
        }))
    }

    fn analyze(&self, request: &Request, report: &mut dyn FnMut(Value)) -> Result<Value> {
        let history = self.history(request)?;
        let search = request.search(&history)?;
        if let Some(ending) = history.ending() {
            return Ok(answers::finished(&history, ending));
        }
        self.with_player(request, search, |search, player| {
            search.analyze(player, &history, &self.never, report)
        })
    }

    /// Does `work` with a new player for the search, once the seat has filled in what the request
    /// leaves open.
    fn with_player<T>(
        &self,
        request: &Request,
        mut search: Search<G>,
        work: impl FnOnce(&Search<G>, &mut dyn Player<G>) -> Result<T>,
    ) -> Result<T> {
        let seat = self.seat(request.rules.as_ref())?;
        search.limit = search.limit.or(seat.limit);
        search.limit.time = search.limit.time.into_iter().chain(seat.most_time).min();
        let mut random = self.random.lock().map_err(Error::failure)?;
        let is_repeatable =
            search.limit.simulations.is_some() || search.level.is_some_and(Level::has_own_limit);
        let mut player = (seat.new_player)(is_repeatable)?;
        if let Some(level) = search.level {
            player = level.apply(player);
        }
        player.new_game(search.seed.unwrap_or_else(|| random.random()), &self.never)?;
        work(&search, &mut *player)
    }
}
