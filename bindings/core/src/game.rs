//! A game in progress whose type is erased, so that a binding handles only text.

use std::ops::{Deref, DerefMut};

use nutcracker_api::{Request, answers};
use nutcracker_arena::players::Entrant;
use nutcracker_engine::game::record::Record;
use nutcracker_engine::game::{self, History, RuleTable};
use nutcracker_engine::network::padded::{self, Input};
use nutcracker_engine::{Catalog, Error, GameList, Games, Model, Result, Stop, Task};
use nutcracker_store::config::Overrides;
use nutcracker_store::text;
use serde_json::Value;

use super::Tensor;

/// A game in progress, under any rules.
pub struct Game(Box<dyn TextHistory>);

impl Game {
    /// `rules` is what `--rules` takes, or else the default. Each of `settings` is a `KEY=VALUE` of
    /// the table `[rules]`.
    pub fn new(
        games: &Games<impl GameList>,
        rules: Option<&str>,
        settings: &[String],
    ) -> Result<Game> {
        let mut sources = Vec::new();
        if let Some(rules) = rules {
            sources.push(Overrides::of_rules(rules, "", games)?);
        }
        for setting in settings {
            let unclear = || {
                Error::input(format!(
                    "{}: write KEY=VALUE, as in columns=5",
                    text::quoted(setting)
                ))
            };
            let (key, value) = setting.split_once('=').ok_or_else(unclear)?;
            sources.push(Overrides::setting(&format!("rules.{key}"), value, ""));
        }
        Game::under(games, &Overrides::rules(games, &sources)?)
    }

    pub(super) fn under(games: &Games<impl GameList>, rules: &RuleTable) -> Result<Game> {
        games.run(rules, NewGame, None)
    }

    pub fn from_record(games: &Games<impl GameList>, line: &str) -> Result<Game> {
        let record = Record::parse(line, games)?;
        games.run(&games.of_record(&record.rules)?, NewGame, Some(&record))
    }
}

/// Makes a [`Game`] once its type is known: at the start, or at the end of a record.
struct NewGame;

impl Task<Option<&Record>> for NewGame {
    type Output = Game;

    fn run_on<G: game::Game>(self, game: &G, record: Option<&Record>) -> Result<Game> {
        let history = match record {
            Some(record) => record.replay(game)?,
            None => History::new(game),
        };
        Ok(Game(Box::new(history)))
    }
}

impl Clone for Game {
    fn clone(&self) -> Game {
        self.copy()
    }
}

impl Deref for Game {
    type Target = dyn TextHistory;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl DerefMut for Game {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.0
    }
}

/// A [`History`] with turns and positions as text. A call that fails leaves it as it was.
pub trait TextHistory: Send + Sync {
    fn copy(&self) -> Game;
    fn rules(&self) -> RuleTable;
    /// A preset's name, or else the settings as JSON.
    fn describe_rules(&self) -> String;
    /// The whole game as one line of JSON, which [`Game::from_record`] reads.
    fn record(&self) -> String;
    /// Starts again from `position`, or else from the start, and plays a list of turns.
    fn set(&mut self, position: Option<&str>, turns: &str) -> Result<()>;
    fn play(&mut self, turn: &str) -> Result<()>;
    /// Takes the last turn back, and gives it.
    fn undo(&mut self) -> Result<String>;
    fn position(&self) -> String;
    /// 0 for White, and 1 for Black.
    fn mover(&self) -> usize;
    fn turns(&self) -> Vec<String>;
    /// In the order of an exported network's `policy`.
    fn legal_turns(&self) -> Vec<String>;
    /// A fixed list that holds the legal turns of every position. Empty if the game has none.
    fn all_turns(&self) -> Vec<String>;
    /// The code of each legal turn.
    fn legal_codes(&self) -> Vec<u32>;
    fn turn_codes(&self) -> usize;
    /// The result and its reason, once the game is over.
    fn ending(&self) -> Option<(&'static str, &'static str)>;
    /// White's final lead, once a game that has a margin is over.
    fn margin(&self) -> Option<f64>;
    fn expect_unfinished(&self) -> Result<()>;
    /// The board as the player to move sees it: planes × rows × columns.
    fn planes(&self) -> Tensor;
    fn inputs(&self, model: &Model) -> Result<[Input; 5]>;
    fn expect_playable_by(&self, entrant: &Entrant) -> Result<()>;
    /// The fields of `analyze --json`. The request's limit and level take the place of the
    /// entrant's.
    fn analyze(&self, entrant: &Entrant, request: &Request, stop: &Stop) -> Result<Value>;
}

/// Where a method here calls one of its own name, that is the inherent method of [`History`].
impl<G: game::Game> TextHistory for History<G> {
    fn copy(&self) -> Game {
        Game(Box::new(self.clone()))
    }

    fn rules(&self) -> RuleTable {
        self.game().rules()
    }

    fn describe_rules(&self) -> String {
        Catalog::of(self.game()).describe(&self.rules())
    }

    fn record(&self) -> String {
        let catalog = Catalog::of(self.game());
        serde_json::json!(Record::new(self, [""; 2], self.ending(), &catalog)).to_string()
    }

    fn set(&mut self, position: Option<&str>, turns: &str) -> Result<()> {
        *self = History::parse(self.game(), position, turns)?;
        Ok(())
    }

    fn play(&mut self, turn: &str) -> Result<()> {
        let turn = self.parse_turn(turn)?;
        History::play(self, turn);
        Ok(())
    }

    fn undo(&mut self) -> Result<String> {
        let turn =
            History::undo(self).ok_or_else(|| Error::input("there is no turn to take back"))?;
        Ok(self.game().format_turn(turn))
    }

    fn position(&self) -> String {
        self.game().format_position(self.position())
    }

    fn mover(&self) -> usize {
        self.mover() as usize
    }

    fn turns(&self) -> Vec<String> {
        answers::names(self.game(), self.turns())
    }

    fn legal_turns(&self) -> Vec<String> {
        answers::names(self.game(), &self.legal_turns())
    }

    fn all_turns(&self) -> Vec<String> {
        self.game().all_turns().unwrap_or_default()
    }

    fn legal_codes(&self) -> Vec<u32> {
        let turns = self.legal_turns().into_iter();
        turns.map(|turn| self.game().encode_turn(turn)).collect()
    }

    fn turn_codes(&self) -> usize {
        self.game().turn_codes()
    }

    fn ending(&self) -> Option<(&'static str, &'static str)> {
        self.ending()
            .map(|ending| (ending.outcome.text(), ending.reason))
    }

    fn margin(&self) -> Option<f64> {
        self.margin()
    }

    fn expect_unfinished(&self) -> Result<()> {
        self.expect_unfinished()
    }

    fn planes(&self) -> Tensor {
        padded::planes(self.game(), self.position()).into()
    }

    fn inputs(&self, model: &Model) -> Result<[Input; 5]> {
        padded::inputs(self.game(), model, self.position())
    }

    fn expect_playable_by(&self, entrant: &Entrant) -> Result<()> {
        entrant.new_player(self.game()).map(drop)
    }

    fn analyze(&self, entrant: &Entrant, request: &Request, stop: &Stop) -> Result<Value> {
        let mut search = request.search(self)?;
        if let Some(ending) = self.ending() {
            return Ok(answers::finished(self, ending));
        }
        search.limit = search.limit.or(entrant.limit);
        let entrant = Entrant {
            limit: search.limit,
            level: search.level.or(entrant.level),
            ..entrant.clone()
        };
        let mut player = entrant.new_player(self.game())?;
        player.new_game(search.seed.unwrap_or_else(rand::random), stop)?;
        search.analyze(&mut *player, self, stop, &mut drop)
    }
}
