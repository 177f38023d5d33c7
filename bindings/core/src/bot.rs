//! A player that a binding names as on the command line.

use nutcracker_api::{HASH_MEGABYTES, Request, SEARCH_KEYS, USUAL_TIME};
use nutcracker_arena::players::Entrant;
use nutcracker_arena::players::spec::{Source, Spec};
use nutcracker_engine::network::Precision;
use nutcracker_engine::players::Limit;
use nutcracker_engine::{Error, GameList, Games, Model, Result, Stop, ensure};
use serde_json::Value;

use super::{Game, Tensor};

/// A player of one set of rules. It keeps nothing from one search to the next, so threads can share
/// it.
pub struct Bot {
    entrant: Entrant,
    start: Game,
    suffixes: String,
}

impl Bot {
    /// Any PLAYER but an external engine. Without a game, it plays its model's own rules, or else
    /// the default.
    pub fn new(games: &Games<impl GameList>, player: &str, game: Option<&Game>) -> Result<Bot> {
        let spec = Spec::parse(player, games)?;
        ensure!(
            !matches!(spec.source, Source::External(_)),
            "{player}: only the program runs engines"
        );
        Bot::with(games, &spec, spec.own_model(games)?, game)
    }

    /// Like [`Bot::new`], for the content of a model file. `suffixes` is what may follow a PLAYER's
    /// name, such as `@adapt`.
    pub fn from_bytes(
        games: &Games<impl GameList>,
        bytes: &[u8],
        suffixes: &str,
        game: Option<&Game>,
    ) -> Result<Bot> {
        ensure!(
            suffixes.is_empty() || suffixes.starts_with('@'),
            "write suffixes as in @adapt@hash=64"
        );
        let mut spec = Spec::parse(&format!("builtin{suffixes}"), games)?;
        spec.text = format!("MODEL{suffixes}");
        let model = Model::from_bytes(bytes)?;
        games.expect_game(model.rules())?;
        Bot::with(games, &spec, Some(model), game)
    }

    fn with(
        games: &Games<impl GameList>,
        spec: &Spec,
        model: Option<Model>,
        game: Option<&Game>,
    ) -> Result<Bot> {
        let rules = match (game, &model) {
            (Some(game), _) => game.rules(),
            (None, Some(model)) => model.rules().clone(),
            (None, None) => games.rules.clone(),
        };
        let solver = Default::default();
        let entrant = spec.entrant(model, &rules, games, Limit::time(USUAL_TIME), &solver)?;
        let start = Game::under(games, &rules)?;
        start.expect_playable_by(&entrant)?;
        Ok(Bot {
            entrant: Entrant {
                megabytes: spec.megabytes.unwrap_or(HASH_MEGABYTES),
                ..entrant
            },
            start,
            suffixes: spec.manner(),
        })
    }

    /// The name, the suffixes and the model's bytes, from which [`Bot::restore`] rebuilds the bot.
    /// The model is included because its file may change.
    pub fn parts(&self) -> Result<(&str, &str, Option<Vec<u8>>)> {
        let model = self
            .entrant
            .as_model()
            .map(|model| model.to_bytes(Precision::F32))
            .transpose()?;
        Ok((&self.entrant.name, &self.suffixes, model))
    }

    /// Rebuilds a bot from its [`Bot::parts`].
    pub fn restore(
        games: &Games<impl GameList>,
        name: &str,
        suffixes: &str,
        model: Option<&[u8]>,
        game: &Game,
    ) -> Result<Bot> {
        let Some(model) = model else {
            return Bot::new(games, name, Some(game));
        };
        let mut bot = Bot::from_bytes(games, model, suffixes, Some(game))?;
        name.clone_into(&mut bot.entrant.name);
        Ok(bot)
    }

    /// A game at its start, under this bot's rules.
    pub fn new_game(&self) -> Game {
        self.start.clone()
    }

    fn expect_rules(&self, game: &Game) -> Result<()> {
        game.rules()
            .expect_same("the game", &self.start.rules(), &self.entrant.name)
    }

    /// The fields of `analyze --json`. `options` is a JSON object with any of [`SEARCH_KEYS`].
    pub fn analyze(&self, game: &Game, options: &str, stop: &Stop) -> Result<Value> {
        self.expect_rules(game)?;
        game.analyze(&self.entrant, &read_options(options)?, stop)
    }

    /// The turn to play in a game that is not over.
    pub fn think(&self, game: &Game, options: &str, stop: &Stop) -> Result<String> {
        game.expect_unfinished()?;
        let analysis = self.analyze(game, options, stop)?;
        Ok(analysis["best"].as_str().unwrap_or_default().to_owned())
    }

    /// The inputs of the exported network, as a batch of one.
    pub fn tensors(&self, game: &Game) -> Result<Vec<Tensor>> {
        self.expect_rules(game)?;
        let Some(model) = self.entrant.as_model() else {
            let name = &self.entrant.name;
            return Err(Error::input(format!(
                "tensors need a model, and `{name}` is none"
            )));
        };
        game.expect_unfinished()?;
        let inputs = game.inputs(model)?;
        Ok(inputs.map(|input| Tensor::from(input).batched()).into())
    }
}

fn read_options(options: &str) -> Result<Request> {
    let unreadable = |cause| {
        Error::input(format!(
            "write the options as in {{\"sims\": 800}}: {cause}"
        ))
    };
    Request::with_keys(
        SEARCH_KEYS,
        serde_json::from_str(options).map_err(unreadable)?,
    )
}
