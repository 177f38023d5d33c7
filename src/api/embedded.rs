//! Games and bots as objects, for the bindings to C and Python. They take what the command line takes, and read it
//! with the same code, so bad input gets the same cause.

use serde_json::Value;

use super::{HASH_MEGABYTES, Request, USUAL_TIME, answers};
use crate::config::Layer;
use crate::error::ensure;
use crate::game::record::Record;
use crate::game::registry::{self, AnyGame, with_game};
use crate::game::{ConnectFour, Game as _, History, Nutcrackers, RuleTable};
use crate::io::text;
use crate::network::{Precision, padded};
use crate::players::spec::{Source, Spec};
use crate::players::{Entrant, Kind, Limit};
use crate::{Error, Model, Result, Stop};

#[derive(Clone)]
enum AnyHistory {
    Nutcrackers(History<Nutcrackers>),
    ConnectFour(History<ConnectFour>),
}

/// Evaluates an expression with the history inside an [`AnyHistory`].
macro_rules! with_history {
    ($any:expr, $history:ident => $body:expr) => {
        match $any {
            AnyHistory::Nutcrackers($history) => $body,
            AnyHistory::ConnectFour($history) => $body,
        }
    };
}

/// A game in progress, with turns and positions as text. A call that fails leaves it as it was.
#[derive(Clone)]
pub struct Game(AnyHistory);

/// Numbers in row-major order, which an exported network takes as `float32` or as `int64`.
pub struct Tensor {
    pub name: &'static str,
    pub is_float: bool,
    pub shape: Vec<usize>,
    pub numbers: Vec<i64>,
}

impl Game {
    /// `rules` is what `--rules` takes, and each of `settings` is a `KEY=VALUE` of the table `[rules]`.
    pub fn new(rules: &str, settings: &[String]) -> Result<Game> {
        let mut layers = vec![Layer::of_rules(rules, "")?];
        for setting in settings {
            let unclear = || Error::input(format!("{}: write KEY=VALUE, as in columns=5", text::quoted(setting)));
            let (key, value) = setting.split_once('=').ok_or_else(unclear)?;
            layers.push(Layer::setting(&format!("rules.{key}"), value, ""));
        }
        Game::under(&Layer::rules(&RuleTable::named("base"), &layers)?)
    }

    fn under(rules: &RuleTable) -> Result<Game> {
        Ok(Game(match AnyGame::from_table(rules)? {
            AnyGame::Nutcrackers(game) => AnyHistory::Nutcrackers(History::new(&game)),
            AnyGame::ConnectFour(game) => AnyHistory::ConnectFour(History::new(&game)),
        }))
    }

    /// The whole game as one line of JSON, which [`Game::from_record`] reads.
    pub fn record(&self) -> String {
        let record = with_history!(&self.0, history => Record::new(history, [""; 2], history.ending()));
        serde_json::json!(record).to_string()
    }

    pub fn from_record(line: &str) -> Result<Game> {
        let record = Record::parse(line)?;
        let mut game = Game::under(&AnyGame::from_record(&record.rules)?.rules())?;
        with_history!(&mut game.0, history => *history = record.history(history.game())?);
        Ok(game)
    }

    fn rules(&self) -> RuleTable {
        with_history!(&self.0, history => history.game().rules())
    }

    /// A preset's name, or else the settings as JSON.
    pub fn describe_rules(&self) -> String {
        registry::describe(&self.rules())
    }

    /// Starts again from `position`, or else from the start, and plays a list of turns.
    pub fn set(&mut self, position: Option<&str>, turns: &str) -> Result<()> {
        with_history!(&mut self.0, history => *history = History::parse(history.game(), position, turns)?);
        Ok(())
    }

    pub fn play(&mut self, turn: &str) -> Result<()> {
        with_history!(&mut self.0, history => history.play(history.parse_turn(turn)?));
        Ok(())
    }

    /// Takes the last turn back, and gives it.
    pub fn undo(&mut self) -> Result<String> {
        let turn = with_history!(&mut self.0, history => history.undo().map(|turn| history.game().format_turn(turn)));
        turn.ok_or_else(|| Error::input("there is no turn to take back"))
    }

    pub fn position(&self) -> String {
        with_history!(&self.0, history => history.game().format_position(history.position()))
    }

    /// 0 for White, and 1 for Black.
    pub fn mover(&self) -> usize {
        with_history!(&self.0, history => history.mover() as usize)
    }

    pub fn turns(&self) -> Vec<String> {
        with_history!(&self.0, history => answers::names(history.game(), history.turns()))
    }

    /// In the order of an exported network's `policy`.
    pub fn legal_turns(&self) -> Vec<String> {
        with_history!(&self.0, history => answers::names(history.game(), &history.legal_turns()))
    }

    /// A fixed list that holds the legal turns of every position.
    pub fn all_turns(&self) -> Vec<String> {
        match &self.0 {
            AnyHistory::Nutcrackers(history) => history.game().all_turns(),
            AnyHistory::ConnectFour(_) => answers::names(&ConnectFour, &History::new(&ConnectFour).legal_turns()),
        }
    }

    /// The result and its reason, once the game is over.
    pub fn ending(&self) -> Option<(&'static str, &'static str)> {
        with_history!(&self.0, history => history.ending()).map(|ending| (ending.outcome.text(), ending.reason))
    }

    /// The board as the player to move sees it: planes × rows × columns.
    pub fn planes(&self) -> Tensor {
        with_history!(&self.0, history => {
            let board = history.game().board();
            let cells = board.rows * board.columns;
            let mut numbers = vec![0; board.planes * cells];
            history.game().cells(history.position(), |plane, cell| numbers[plane * cells + cell] = 1);
            Tensor { name: "planes", is_float: true, shape: vec![board.planes, board.rows, board.columns], numbers }
        })
    }
}

/// A player of one set of rules. It keeps nothing from one search to the next, so threads can share it.
pub struct Bot {
    entrant: Entrant,
    rules: RuleTable,
    manner: String,
}

impl Bot {
    /// Any PLAYER but an outside engine. Without a game, it plays its model's own rules, or else `base`.
    pub fn new(player: &str, game: Option<&Game>) -> Result<Bot> {
        let spec = Spec::parse(player)?;
        ensure!(!matches!(spec.source, Source::Plain(Kind::Outside(_))), "{player}: only the program runs engines");
        Bot::with(&spec, spec.own_model(Model::builtin)?, game)
    }

    /// The same, for the content of a model file, and what may follow a PLAYER's name, such as `@adapt`.
    pub fn from_bytes(bytes: &[u8], suffixes: &str, game: Option<&Game>) -> Result<Bot> {
        ensure!(suffixes.is_empty() || suffixes.starts_with('@'), "write suffixes as in @adapt@hash=64");
        let mut spec = Spec::parse(&format!("builtin{suffixes}"))?;
        spec.text = format!("MODEL{suffixes}");
        Bot::with(&spec, Some(Model::from_bytes(bytes)?), game)
    }

    fn with(spec: &Spec, model: Option<Model>, game: Option<&Game>) -> Result<Bot> {
        let rules = match (game, &model) {
            (Some(game), _) => game.rules(),
            (None, Some(model)) => model.rules().clone(),
            (None, None) => AnyGame::preset("base")?.rules(),
        };
        let entrant = spec.entrant(model, &rules, Model::builtin, Limit::time(USUAL_TIME))?;
        with_game!(&AnyGame::from_table(&rules)?, game => drop(entrant.seat(game)?));
        Ok(Bot {
            entrant: Entrant { megabytes: spec.megabytes.unwrap_or(HASH_MEGABYTES), ..entrant },
            rules,
            manner: spec.manner(),
        })
    }

    /// What [`Bot::restore`] takes beside a game: the name, the suffixes, and the model, whose file may change.
    pub fn parts(&self) -> Result<(&str, &str, Option<Vec<u8>>)> {
        let model = self.entrant.as_model().map(|model| model.to_bytes(Precision::F32)).transpose()?;
        Ok((&self.entrant.name, &self.manner, model))
    }

    pub fn restore(name: &str, suffixes: &str, model: Option<&[u8]>, game: &Game) -> Result<Bot> {
        let Some(model) = model else { return Bot::new(name, Some(game)) };
        let mut bot = Bot::from_bytes(model, suffixes, Some(game))?;
        name.clone_into(&mut bot.entrant.name);
        Ok(bot)
    }

    /// A game at its start, under this bot's rules.
    pub fn new_game(&self) -> Result<Game> {
        Game::under(&self.rules)
    }

    fn expect_rules(&self, game: &Game) -> Result<()> {
        game.rules().expect_same("the game", &self.rules, &self.entrant.name)
    }

    /// The fields of `analyze --json`. `options` is a JSON object with any of `sims`, `movetime`, `level` and `seed`.
    pub fn analyze(&self, game: &Game, options: &str, stop: &Stop) -> Result<Value> {
        self.expect_rules(game)?;
        let request = read_options(options)?;
        let limit = request.limit()?.or(self.entrant.limit);
        let entrant = Entrant { level: request.level()?.or(self.entrant.level), ..self.entrant.clone() };
        let seed = request.seed()?.unwrap_or_else(rand::random);
        with_history!(&game.0, history => {
            if let Some(ending) = history.ending() {
                return Ok(answers::finished(history, ending));
            }
            let mut player = entrant.seat(history.game())?;
            player.new_game(seed, stop)?;
            Ok(answers::analysis(history, &player.think(history, limit, stop, &mut |_| {})?))
        })
    }

    /// The turn to play in a game that is not over.
    pub fn think(&self, game: &Game, options: &str, stop: &Stop) -> Result<String> {
        with_history!(&game.0, history => history.expect_unfinished())?;
        Ok(self.analyze(game, options, stop)?["best"].as_str().unwrap_or_default().to_owned())
    }

    /// The inputs of the exported network, as a batch of one.
    pub fn tensors(&self, game: &Game) -> Result<Vec<Tensor>> {
        self.expect_rules(game)?;
        let no_model = || Error::input(format!("tensors need a model, and `{}` is none", self.entrant.name));
        let model = self.entrant.as_model().ok_or_else(no_model)?;
        let inputs = with_history!(&game.0, history => {
            history.expect_unfinished()?;
            padded::inputs(history.game(), model, history.position())?
        });
        let batched = inputs.into_iter().map(|input| Tensor {
            name: input.name,
            is_float: input.is_float,
            shape: [&[1], &input.sizes[..]].concat(),
            numbers: input.numbers,
        });
        Ok(batched.collect())
    }
}

fn read_options(options: &str) -> Result<Request> {
    let unreadable = |cause| Error::input(format!("write the options as in {{\"sims\": 800}}: {cause}"));
    Request::with_keys(&["sims", "movetime", "level", "seed"], serde_json::from_str(options).map_err(unreadable)?)
}
