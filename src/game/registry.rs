//! The games that the program knows by name.

use std::collections::BTreeMap;

use serde_json::Value;

use super::nutcrackers::{self, Nutcrackers};
use super::{ConnectFour, Game, RuleTable};
use crate::error::ensure;
use crate::io::text;
use crate::{Error, Result};

/// Each name that `--rules` takes.
pub const PRESETS: [&str; 6] = ["base", "generals", "fortress", "full", "dara", ConnectFour::NAME];

#[derive(Clone, Debug)]
pub enum AnyGame {
    Nutcrackers(Nutcrackers),
    ConnectFour(ConnectFour),
}

/// Evaluates an expression with the game inside an [`AnyGame`].
macro_rules! with_game {
    ($any:expr, $game:ident => $body:expr) => {
        match $any {
            $crate::game::registry::AnyGame::Nutcrackers($game) => $body,
            $crate::game::registry::AnyGame::ConnectFour($game) => $body,
        }
    };
}
pub(crate) use with_game;

impl AnyGame {
    pub fn preset(name: &str) -> Result<AnyGame> {
        match text::choice(name, &PRESETS)? {
            ConnectFour::NAME => Ok(AnyGame::ConnectFour(ConnectFour)),
            name => Nutcrackers::preset(name).map(AnyGame::Nutcrackers),
        }
    }

    /// The game of a table: its `preset`, or else `base`, with the other keys on top.
    pub fn from_table(table: &RuleTable) -> Result<AnyGame> {
        let mut settings = table.0.clone();
        let preset = settings.remove("preset").unwrap_or_else(|| "base".into());
        let name = preset.as_str().ok_or_else(|| Error::input("rules.preset must be a name"))?;
        AnyGame::preset(name).map_err(|error| error.at("rules.preset"))?.with(settings)
    }

    /// The game of a record: a preset's name, or a table.
    pub fn from_record(rules: &Value) -> Result<AnyGame> {
        match rules {
            Value::String(name) => AnyGame::preset(name),
            Value::Object(table) => AnyGame::from_table(&RuleTable(table.clone().into_iter().collect())),
            _ => Err(Error::input("`rules` must be a preset's name or a table")),
        }
    }

    fn with(self, settings: BTreeMap<String, Value>) -> Result<AnyGame> {
        match self {
            AnyGame::Nutcrackers(game) => {
                let mut table = game.rules();
                table.0.extend(settings);
                Nutcrackers::new(nutcrackers::Settings::from_table(&table)?).map(AnyGame::Nutcrackers)
            }
            fixed => {
                let keys: Vec<String> = settings.into_keys().collect();
                ensure!(keys.is_empty(), "{} has no settings; remove rules.{}", label(&fixed.rules()), keys.join(", "));
                Ok(fixed)
            }
        }
    }

    pub fn rules(&self) -> RuleTable {
        self::with_game!(self, game => game.rules())
    }
}

impl Nutcrackers {
    /// The game that a model or a configuration was made for.
    pub fn from_rules(rules: &RuleTable) -> Result<Nutcrackers> {
        match AnyGame::from_table(rules)? {
            AnyGame::Nutcrackers(game) => Ok(game),
            _ => Err(Error::input(format!("these are the rules of {}, not of Nutcrackers", label(rules)))),
        }
    }
}

/// The name that stands for exactly these rules, if there is one.
pub fn name_of(rules: &RuleTable) -> Option<&str> {
    let mut known = PRESETS.into_iter();
    let own = rules.preset().filter(|_| rules.0.len() == 1);
    own.or_else(|| known.find(|name| AnyGame::preset(name).is_ok_and(|game| game.rules() == *rules)))
}

/// A short word for the rules, fit for a folder's name.
pub fn label(rules: &RuleTable) -> String {
    let hash = || xxhash_rust::xxh3::xxh3_64(rules.to_json().as_bytes()) >> 40;
    name_of(rules).map_or_else(|| format!("custom-{:06x}", hash()), str::to_owned)
}

/// The rules as a record stores them.
pub fn to_record(rules: &RuleTable) -> Value {
    name_of(rules).map_or_else(|| Value::from_iter(rules.0.clone()), Value::from)
}

/// A preset's name, or else the settings as JSON.
pub fn describe(rules: &RuleTable) -> String {
    name_of(rules).map_or_else(|| rules.to_json(), str::to_owned)
}
