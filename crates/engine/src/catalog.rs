//! The games that a program has been given, by their names and rules.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::game::{DynGame, Game, RuleTable};
use crate::refusal::Refusal;
use crate::settings::Setting;
use crate::{Error, Model, Result, text};

type ModelLoader = dyn Fn(&Catalog, &RuleTable) -> Result<Model> + Send + Sync;

/// The Jaro-Winkler similarity from which an unknown name may be a slip for a preset's, and not
/// another game's.
const LIKE_A_PRESET: f64 = 0.8;

/// One game, under all its rules.
struct Entry {
    game: Arc<DynGame>,
    /// What a table that lacks some keys is filled up from.
    usual: RuleTable,
    presets: Vec<(&'static str, RuleTable)>,
    has_heuristic: OnceLock<bool>,
}

impl Entry {
    fn new(game: Arc<DynGame>) -> Entry {
        let presets = game.presets();
        let usual = presets
            .first()
            .map_or_else(|| game.rules(), |preset| preset.1.clone());
        Entry {
            game,
            usual,
            presets,
            has_heuristic: OnceLock::new(),
        }
    }

    fn names(&self) -> impl Iterator<Item = (&str, &RuleTable)> {
        let own = self
            .usual
            .preset()
            .filter(|&own| self.presets.iter().all(|preset| preset.0 != own));
        self.presets
            .iter()
            .map(|(name, rules)| (*name, rules))
            .chain(own.map(|own| (own, &self.usual)))
    }
}

/// What names of rules mean in a program, and what `builtin` is. Clones are cheap.
#[derive(Clone)]
pub struct Catalog {
    entries: Arc<[Entry]>,
    /// The rules in force where nothing names others.
    pub rules: RuleTable,
    load_builtin: Arc<ModelLoader>,
}

impl std::fmt::Debug for Catalog {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Catalog({})", self.preset_names().join(", "))
    }
}

impl Catalog {
    /// The first game's rules are the default. It has no models.
    pub(crate) fn new(games: Vec<Arc<DynGame>>) -> Catalog {
        let no_model = "this program has no `builtin` model; name a run folder or a model file, which `train` makes";
        Catalog {
            rules: games[0].rules(),
            entries: games.into_iter().map(Entry::new).collect(),
            load_builtin: Arc::new(move |_, _| Err(Error::input(no_model))),
        }
    }

    /// That of one game.
    pub fn of<G: Game>(game: &G) -> Catalog {
        Catalog::new(vec![Arc::new(game.clone())])
    }

    /// The same, with other rules as the default.
    pub fn with_default(&self, rules: RuleTable) -> Catalog {
        Catalog {
            rules,
            ..self.clone()
        }
    }

    /// The same, with another source of `builtin`.
    pub fn with_builtin(
        &self,
        load: impl Fn(&Catalog, &RuleTable) -> Result<Model> + Send + Sync + 'static,
    ) -> Catalog {
        Catalog {
            load_builtin: Arc::new(load),
            ..self.clone()
        }
    }

    pub fn builtin(&self, rules: &RuleTable) -> Result<Model> {
        (self.load_builtin)(self, rules)
    }

    /// Of the models that the program has, the one whose rules differ in the fewest settings.
    pub fn nearest_builtin(&self, rules: &RuleTable) -> Result<Model> {
        let mut presets: Vec<&RuleTable> = self.presets().map(|preset| preset.1).collect();
        presets.sort_by_key(|preset| {
            rules
                .0
                .iter()
                .filter(|&(key, value)| preset.0.get(key) != Some(value))
                .count()
        });
        presets
            .iter()
            .find_map(|preset| self.builtin(preset).ok())
            .map_or_else(|| self.builtin(rules), Ok)
    }

    pub fn games(&self) -> impl Iterator<Item = &DynGame> {
        self.entries.iter().map(|entry| &*entry.game)
    }

    /// Each name that `--rules` takes.
    pub fn presets(&self) -> impl Iterator<Item = (&str, &RuleTable)> {
        self.entries.iter().flat_map(Entry::names)
    }

    pub fn preset_names(&self) -> Vec<&str> {
        self.presets().map(|preset| preset.0).collect()
    }

    pub fn preset(&self, name: &str) -> Result<RuleTable> {
        let name = text::choice(name, &self.preset_names()).map_err(|_| self.unknown_name(name))?;
        Ok(self
            .presets()
            .find(|preset| preset.0 == name)
            .expect("the name is a preset's")
            .1
            .clone())
    }

    /// For a name that may have been typed, or may come from the records or the configuration of
    /// another program.
    fn unknown_name(&self, name: &str) -> Error {
        let names = self.preset_names();
        let plain: String = text::latin(name.trim())
            .to_lowercase()
            .chars()
            .take(80)
            .collect();
        let hint = text::suggestion(
            name,
            names
                .iter()
                .filter(|own| strsim::jaro_winkler(&plain, own) >= LIKE_A_PRESET),
        );
        let name = text::quoted(name);
        Error::input(format!(
            "this program does not have the game or preset {name}; it has {}{hint}",
            names.join(", ")
        ))
    }

    /// Fails for the stored rules of a game that the program does not have.
    pub fn expect_game(&self, rules: &RuleTable) -> Result<()> {
        self.entry_of(rules).map(drop)
    }

    fn entry_of(&self, rules: &RuleTable) -> Result<&Entry> {
        self.entries.iter().find(|entry| entry.usual.preset() == rules.preset()).ok_or_else(|| {
            let own: Vec<&str> = self.entries.iter().map(|entry| entry.usual.game_name()).collect();
            Error::input(format!(
                "this program does not have the game {}, only {}; use a program that was built for that game",
                text::quoted(rules.game_name()),
                own.join(" and ")
            ))
        })
    }

    /// Whether the game of these rules has a [`Game::heuristic`]. That takes some random games to
    /// find out, so the answer is kept.
    pub fn has_heuristic(&self, rules: &RuleTable) -> bool {
        self.entry_of(rules).is_ok_and(|entry| {
            *entry
                .has_heuristic
                .get_or_init(|| entry.game.has_heuristic())
        })
    }

    /// The keys under `[rules]`, of any game.
    pub fn rule_settings(&self) -> Vec<Setting> {
        self.games().flat_map(DynGame::rule_settings).collect()
    }

    /// The game of a table: its `preset`, or else the usual rules, with the other keys on top.
    pub fn game(&self, table: &RuleTable) -> Result<Arc<DynGame>> {
        let mut settings = table.0.clone();
        let preset = match settings.remove("preset") {
            Some(Value::String(name)) => self.preset(&name).ok(),
            Some(_) => return Err(Error::input("rules.preset must be a name")),
            None => None,
        };
        let entry = self.entry_of(preset.as_ref().unwrap_or(table))?;
        let mut rules = preset.unwrap_or_else(|| entry.usual.clone());
        let unknown: Vec<&str> = settings
            .keys()
            .filter(|&key| !rules.0.contains_key(key))
            .map(String::as_str)
            .collect();
        let has_settings = !entry.game.rule_settings().is_empty();
        if !has_settings && let Some(first) = unknown.first() {
            let (game, unknown) = (rules.game_name(), unknown.join(", "));
            let message = format!("{game} has no settings; remove rules.{unknown}");
            return Err(Error::input(message).about_key(format!("rules.{first}")));
        }
        rules.0.extend(settings);
        entry.game.with_rules(&rules)
    }

    /// The rules of that game, with every key.
    pub fn complete(&self, table: &RuleTable) -> Result<RuleTable> {
        Ok(self.game(table)?.rules())
    }

    /// The rules that a record names: by a preset's name, or by a table.
    pub fn of_record(&self, rules: &Value) -> Result<RuleTable> {
        let table = match rules {
            Value::String(name) => self.preset(name),
            Value::Object(table) => self.complete(&RuleTable(table.clone().into_iter().collect())),
            _ => Err(Error::input("`rules` must be a preset's name or a table")),
        };
        table.map_err(|error| error.coded(Refusal::BadRules))
    }

    /// The name that stands for exactly these rules, if there is one.
    pub fn name_of<'a>(&'a self, rules: &'a RuleTable) -> Option<&'a str> {
        let mut presets = self.entries.iter().flat_map(|entry| &entry.presets);
        let own = rules.preset().filter(|_| rules.0.len() == 1);
        own.or_else(|| {
            presets
                .find(|preset| preset.1 == *rules)
                .map(|preset| preset.0)
        })
    }

    /// A short word for the rules, fit for a folder's name.
    pub fn label(&self, rules: &RuleTable) -> String {
        let hash = xxhash_rust::xxh3::xxh3_64(rules.to_json().as_bytes()) >> 40;
        self.name_of(rules).map_or_else(
            || format!("{}-{hash:06x}", rules.preset().unwrap_or("custom")),
            str::to_owned,
        )
    }

    /// The rules as a record stores them.
    pub fn to_record(&self, rules: &RuleTable) -> Value {
        self.name_of(rules)
            .map_or_else(|| Value::from_iter(rules.0.clone()), Value::from)
    }

    /// A preset's name, or else the settings as JSON.
    pub fn describe(&self, rules: &RuleTable) -> String {
        self.name_of(rules)
            .map_or_else(|| rules.to_json(), str::to_owned)
    }
}
