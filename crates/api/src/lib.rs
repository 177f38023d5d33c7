//! The engine as requests and answers in JSON. The server and the WebAssembly module pass their
//! requests to [`Api`], and the bindings share its search options and its answers.
//!
//! It stores no game: each request carries its own, which is checked against the rules. It knows no
//! particular game, no transport and no file system.

pub mod answers;
mod any_game;
mod request;
mod search;

use std::sync::Mutex;
use std::time::Duration;

pub use any_game::{Call, for_any_game};
use nutcracker_engine::game::drawing::Drawing;
use nutcracker_engine::game::record::Record;
use nutcracker_engine::game::{Game, History, RuleTable};
use nutcracker_engine::players::{Bot, Level, Limit, Player};
use nutcracker_engine::random::Random;
use nutcracker_engine::refusal::Refusal;
use nutcracker_engine::{Catalog, Error, Model, Result, Stop, text};
use rand::Rng;
pub use request::{Request, SEARCH_KEYS};
pub use search::Search;
use serde_json::{Value, json};

/// Makes a player. Its argument says whether the seed must determine the search, which rules out
/// several threads.
type NewPlayer<G> = Box<dyn Fn(bool) -> Result<Box<dyn Player<G>>> + Send + Sync>;

/// The time of a search whose request names no limit.
pub const USUAL_TIME: Duration = Duration::from_secs(1);
/// The memory of a search, small enough for a phone.
pub const HASH_MEGABYTES: usize = 256;

/// One set of rules that requests may name, with the player for it.
pub struct Offer<G: Game> {
    pub game: G,
    /// The limit of a request that names none.
    pub limit: Limit,
    /// A bound on every search, whatever a request asks for.
    pub most_time: Option<Duration>,
    /// Each search gets a new player, so that its answer depends on its request alone.
    pub new_player: NewPlayer<G>,
    /// `None` for a game that the page draws by itself.
    drawing: Option<Drawing<G>>,
}

impl<G: Game> Offer<G> {
    /// An offer with the usual limit, and no bound on a search's time.
    pub fn new(game: G, new_player: NewPlayer<G>) -> Offer<G> {
        Offer {
            drawing: game.page().is_none().then(|| Drawing::new(&game)),
            game,
            limit: Limit::time(USUAL_TIME),
            most_time: None,
            new_player,
        }
    }
}

/// Answers the methods `setup`, `state`, `load`, `think` and `analyze`.
pub struct Api<G: Game> {
    /// The game under any of its rules. The others are made from it.
    game: G,
    catalog: Catalog,
    /// The first is the default.
    pub offers: Vec<Offer<G>>,
    /// The seed that the page suggests for new games.
    seed: Option<u64>,
    /// Seeds the requests that have no seed. A search holds the lock, so only one runs at a time.
    random: Mutex<Random>,
    /// Gives searches their clock. It is never requested.
    clock: Stop,
}

impl<G: Game> Api<G> {
    /// An `Api` that offers no rules yet. Requests without a seed draw theirs from `seed`, or from
    /// `entropy` if there is none.
    pub fn new(
        game: &G,
        catalog: &Catalog,
        seed: Option<u64>,
        entropy: u64,
        clock: Stop,
    ) -> Api<G> {
        let random = nutcracker_engine::random::stream("page", &[seed.unwrap_or(entropy)]);
        Api {
            game: game.clone(),
            catalog: catalog.clone(),
            offers: Vec::new(),
            seed,
            random: Mutex::new(random),
            clock,
        }
    }

    /// Answers a request. `report` receives the intermediate results of `analyze`.
    pub fn answer(
        &self,
        method: &str,
        request: &Request,
        report: &mut dyn FnMut(Value),
    ) -> Result<Value> {
        match text::choice(method, &["setup", "state", "load", "think", "analyze"])? {
            "setup" => Ok(self.setup()),
            "state" => {
                let offer = self.offer(request.rules.as_ref())?;
                Ok(answers::state(
                    offer,
                    &self.history(request)?,
                    &self.catalog,
                ))
            }
            "load" => self.load(request),
            "think" => self.think(request),
            _ => self.analyze(request, report),
        }
    }

    /// Like [`Api::answer`], but from JSON text to JSON text. An error becomes an object with
    /// `error`, `code` and `values`.
    ///
    /// It has two more methods, which fill an empty `Api`. `offer` adds the request's rules, and
    /// `model` takes the model file in `attachment` for them. Until then, a search under those
    /// rules is refused with the code `no_model`. Without rules, `model` offers the model's own.
    pub fn call(
        &mut self,
        method: &str,
        request: &[u8],
        attachment: &[u8],
        report: &mut dyn FnMut(Value),
    ) -> String {
        match self.try_call(method, request, attachment, report) {
            Ok(answer) => answer.to_string(),
            Err(error) => error.to_json().to_string(),
        }
    }

    fn try_call(
        &mut self,
        method: &str,
        request: &[u8],
        attachment: &[u8],
        report: &mut dyn FnMut(Value),
    ) -> Result<Value> {
        let fields = serde_json::from_slice(request).map_err(Error::input)?;
        let request = Request::read(method, fields)?;
        match method {
            "offer" => {
                let rules = request.rules.unwrap_or_default();
                self.add_offer(&self.catalog.of_record(&rules)?)?;
                Ok(self.setup())
            }
            "model" => self.take_model(&request, attachment),
            _ => self.answer(method, &request, report),
        }
    }

    /// Offers rules that have no model yet, and returns the offer's index.
    fn add_offer(&mut self, rules: &RuleTable) -> Result<usize> {
        Catalog::of(&self.game).expect_game(rules)?;
        let game = self.game.with_rules(rules)?;
        let label = self.catalog.label(rules);
        let no_model = move |_| {
            let rules = label.clone();
            Err(Refusal::NoModel { rules }.into())
        };
        self.offers.push(Offer::new(game, Box::new(no_model)));
        Ok(self.offers.len() - 1)
    }

    fn take_model(&mut self, request: &Request, bytes: &[u8]) -> Result<Value> {
        let bad_model = |error: Error| error.coded(Refusal::BadModel);
        let model = Model::from_bytes(bytes).map_err(bad_model)?;
        let index = match &request.rules {
            Some(rules) => self.find_offer(Some(rules))?,
            None => match self.index_of(&model.rules) {
                Some(index) => index,
                None => self.add_offer(&model.rules).map_err(bad_model)?,
            },
        };
        let game = self.offers[index].game.clone();
        // A model that does not fit the rules is refused now, and not at the first search.
        Bot::new(&game, &model).map_err(bad_model)?;
        self.offers[index].new_player =
            Box::new(move |_| Ok(Box::new(Bot::with(&game, &model, 1, HASH_MEGABYTES)?)));
        Ok(json!({}))
    }

    /// The index of the offer with these rules, or of the default one.
    fn find_offer(&self, rules: Option<&Value>) -> Result<usize> {
        let rules = match rules {
            Some(rules) => self.catalog.of_record(rules)?,
            None if self.offers.is_empty() => RuleTable::default(),
            None => return Ok(0),
        };
        if let Some(index) = self.index_of(&rules) {
            return Ok(index);
        }
        let rules = self.catalog.label(&rules);
        Err(Refusal::OtherRules { rules }.into())
    }

    fn index_of(&self, rules: &RuleTable) -> Option<usize> {
        let has_rules = |offer: &Offer<G>| offer.game.rules() == *rules;
        self.offers.iter().position(has_rules)
    }

    fn offer(&self, rules: Option<&Value>) -> Result<&Offer<G>> {
        Ok(&self.offers[self.find_offer(rules)?])
    }

    fn history(&self, request: &Request) -> Result<History<G>> {
        let game = &self.offer(request.rules.as_ref())?.game;
        let position = request.position.as_deref();
        if request.stored {
            History::restore(game, position, &request.turns)
        } else {
            History::parse(game, position, &request.turns)
        }
    }

    /// The rules on offer, and the seed for new games.
    pub fn setup(&self) -> Value {
        let presets = self
            .offers
            .iter()
            .map(|offer| answers::preset(offer, &self.catalog));
        // The seed is text, because JavaScript's numbers cannot hold every `u64`.
        let seed = self.seed.map(|seed| seed.to_string());
        json!({ "presets": Vec::from_iter(presets), "seed": seed })
    }

    /// Reads a position, a list of turns, or a record. Of several records it reads the last.
    fn load(&self, request: &Request) -> Result<Value> {
        let tidied = text::tidy(&request.text)?;
        let lines: Vec<&str> = tidied
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect();
        let last_line = lines.last().ok_or(Refusal::NothingToLoad)?;
        let content = lines.join("\n");
        if !content.starts_with('{') {
            let offer = self.offer(request.rules.as_ref())?;
            let history = History::parse_line(&offer.game, &content)?;
            return Ok(answers::state(offer, &history, &self.catalog));
        }
        // The text is either one record that spans lines, or one record on each line.
        let record = Record::parse(&content, &self.catalog)
            .or_else(|_| Record::parse(last_line, &self.catalog))
            .map_err(|error| error.coded(Refusal::BadRecord))?;
        let offer = self.offer(Some(&record.rules))?;
        let history = record.replay(&offer.game)?;
        Ok(answers::loaded(offer, &history, &record, &self.catalog))
    }

    fn think(&self, request: &Request) -> Result<Value> {
        let history = self.history(request)?;
        history.expect_unfinished()?;
        let mut search = request.search(&history)?;
        search.level = search.level.or(Some(Level::STRONGEST));
        let analysis = self.with_player(request, search, |search, player| {
            search.think(player, &history, &self.clock, &mut |_| {})
        })?;
        Ok(answers::chosen_turn(&history, &analysis))
    }

    fn analyze(&self, request: &Request, report: &mut dyn FnMut(Value)) -> Result<Value> {
        let history = self.history(request)?;
        let search = request.search(&history)?;
        if let Some(ending) = history.ending() {
            return Ok(answers::finished(&history, ending));
        }
        self.with_player(request, search, |search, player| {
            search.analyze(player, &history, &self.clock, report)
        })
    }

    /// Fills in the limit that the request leaves open, and calls `work` with a new player.
    fn with_player<T>(
        &self,
        request: &Request,
        mut search: Search<G>,
        work: impl FnOnce(&Search<G>, &mut dyn Player<G>) -> Result<T>,
    ) -> Result<T> {
        let offer = self.offer(request.rules.as_ref())?;
        search.limit = search.limit.or(offer.limit).within(offer.most_time);
        let mut random = self.random.lock().map_err(Error::failure)?;
        let is_repeatable =
            search.limit.simulations.is_some() || search.level.is_some_and(Level::has_own_limit);
        let mut player = (offer.new_player)(is_repeatable)?;
        if let Some(level) = search.level {
            player = level.apply(player);
        }
        let seed = search.seed.unwrap_or_else(|| random.random());
        player.new_game(seed, &self.clock)?;
        work(&search, &mut *player)
    }
}
