//! The games that a program has, and the names of their rules.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::game::{DynGame, Game, RuleTable};
use crate::refusal::Refusal;
use crate::settings::Setting;
use crate::{Error, Model, Result, text};

/// Gives the program's own model for some rules.
type ModelLoader = dyn Fn(&Catalog, &RuleTable) -> Result<Model> + Send + Sync;

/// An unknown name is taken for a misspelt preset if their Jaro-Winkler similarity is at least
/// this. Otherwise it is more likely the name of another program's game.
const TYPO_SIMILARITY: f64 = 0.8;

/// One game, with all its presets.
struct Entry {
    game: Arc<DynGame>,
    /// These fill in the keys that a table lacks.
    default_rules: RuleTable,
    presets: Vec<(&'static str, RuleTable)>,
    has_heuristic: OnceLock<bool>,
}

impl Entry {
    fn new(game: Arc<DynGame>) -> Entry {
        let presets = game.presets();
        let default_rules = match presets.first() {
            Some((_, rules)) => rules.clone(),
            None => game.rules(),
        };
        Entry {
            game,
            default_rules,
            presets,
            has_heuristic: OnceLock::new(),
        }
    }

    /// The presets, and then the game's own name, which stands for its default rules.
    fn named_rules(&self) -> Vec<(&str, &RuleTable)> {
        let mut named = Vec::new();
        for (name, rules) in &self.presets {
            named.push((*name, rules));
        }
        if let Some(game_name) = self.default_rules.preset()
            && named.iter().all(|&(name, _)| name != game_name)
        {
            named.push((game_name, &self.default_rules));
        }
        named
    }
}

/// The games of a program, for code that does not need their types. It turns names and partial
/// tables into complete rules, and loads the model that `builtin` stands for. Clones are cheap.
#[derive(Clone)]
pub struct Catalog {
    entries: Arc<[Entry]>,
    /// The rules that apply where nothing names others.
    pub rules: RuleTable,
    load_builtin: Arc<ModelLoader>,
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Catalog({})", self.preset_names().join(", "))
    }
}

// Making a catalog.
impl Catalog {
    /// The first game's rules are the default. The catalog has no models.
    pub(crate) fn new(games: Vec<Arc<DynGame>>) -> Catalog {
        let no_model = "this program has no `builtin` model; \
                        name a run folder or a model file, which `train` makes";
        Catalog {
            rules: games[0].rules(),
            entries: games.into_iter().map(Entry::new).collect(),
            load_builtin: Arc::new(move |_, _| Err(Error::input(no_model))),
        }
    }

    /// A catalog of one game.
    pub fn of<G: Game>(game: &G) -> Catalog {
        Catalog::new(vec![Arc::new(game.clone())])
    }

    /// This catalog, with other rules as the default.
    pub fn with_default(&self, rules: RuleTable) -> Catalog {
        Catalog {
            rules,
            ..self.clone()
        }
    }

    /// This catalog, with `load` as the source of `builtin`.
    pub fn with_builtin(
        &self,
        load: impl Fn(&Catalog, &RuleTable) -> Result<Model> + Send + Sync + 'static,
    ) -> Catalog {
        Catalog {
            load_builtin: Arc::new(load),
            ..self.clone()
        }
    }
}

// The program's own models.
impl Catalog {
    /// The model for exactly these rules.
    pub fn builtin(&self, rules: &RuleTable) -> Result<Model> {
        (self.load_builtin)(self, rules)
    }

    /// The model whose rules differ from these in the fewest settings.
    pub fn nearest_builtin(&self, rules: &RuleTable) -> Result<Model> {
        let differences = |preset: &RuleTable| {
            let differs = |&(key, value): &(&String, &Value)| preset.0.get(key) != Some(value);
            rules.0.iter().filter(differs).count()
        };
        let mut presets: Vec<&RuleTable> = self.presets().map(|(_, preset)| preset).collect();
        presets.sort_by_key(|preset| differences(preset));
        for preset in presets {
            if let Ok(model) = self.builtin(preset) {
                return Ok(model);
            }
        }
        self.builtin(rules)
    }
}

// From names and tables to games.
impl Catalog {
    pub fn games(&self) -> impl Iterator<Item = &DynGame> {
        self.entries.iter().map(|entry| &*entry.game)
    }

    /// Each name that `--rules` takes, with its rules.
    pub fn presets(&self) -> impl Iterator<Item = (&str, &RuleTable)> {
        self.entries.iter().flat_map(Entry::named_rules)
    }

    pub fn preset_names(&self) -> Vec<&str> {
        self.presets().map(|(name, _)| name).collect()
    }

    /// The rules of the preset with this name, in any letter case.
    pub fn preset(&self, name: &str) -> Result<RuleTable> {
        match self.presets().find(|(own, _)| text::means(name, own)) {
            Some((_, rules)) => Ok(rules.clone()),
            None => Err(self.unknown_preset(name)),
        }
    }

    /// The keys under `[rules]`, of all the games.
    pub fn rule_settings(&self) -> Vec<Setting> {
        self.games().flat_map(DynGame::rule_settings).collect()
    }

    /// Fails for the stored rules of a game that the program does not have.
    pub fn expect_game(&self, rules: &RuleTable) -> Result<()> {
        self.entry_of(rules)?;
        Ok(())
    }

    /// Whether the game of these rules has a [`Game::heuristic`]. That takes some random games to
    /// find out, so the answer is kept.
    pub fn has_heuristic(&self, rules: &RuleTable) -> bool {
        let Ok(entry) = self.entry_of(rules) else {
            return false;
        };
        *entry
            .has_heuristic
            .get_or_init(|| entry.game.has_heuristic())
    }

    /// The game that a table describes. The table may lack keys, and may name a preset.
    pub fn game(&self, table: &RuleTable) -> Result<Arc<DynGame>> {
        let rules = self.fill_in(table)?;
        self.entry_of(&rules)?.game.with_rules(&rules)
    }

    /// The rules of that game, with every key.
    pub fn complete(&self, table: &RuleTable) -> Result<RuleTable> {
        Ok(self.game(table)?.rules())
    }

    /// The rules that a record gives, as a preset's name or as a table.
    pub fn of_record(&self, rules: &Value) -> Result<RuleTable> {
        let table = match rules {
            Value::String(name) => self.preset(name),
            Value::Object(table) => self.complete(&RuleTable(table.clone().into_iter().collect())),
            _ => Err(Error::input("`rules` must be a preset's name or a table")),
        };
        table.map_err(|error| error.coded(Refusal::BadRules))
    }

    /// Fills in the keys that a table lacks, from its preset or else from its game's default rules.
    /// The game has yet to check the values.
    pub(crate) fn fill_in(&self, table: &RuleTable) -> Result<RuleTable> {
        let mut given = table.0.clone();
        let preset = match given.remove("preset") {
            Some(Value::String(name)) => self.preset(&name).ok(),
            Some(_) => return Err(Error::input("rules.preset must be a name")),
            None => None,
        };
        let entry = self.entry_of(preset.as_ref().unwrap_or(table))?;
        let mut rules = preset.unwrap_or_else(|| entry.default_rules.clone());

        let mut unknown: Vec<&str> = given.keys().map(String::as_str).collect();
        unknown.retain(|&key| !rules.0.contains_key(key));
        if let Some(first) = unknown.first()
            && entry.game.rule_settings().is_empty()
        {
            let (game, unknown) = (rules.game_name(), unknown.join(", "));
            let message = format!("{game} has no settings; remove rules.{unknown}");
            return Err(Error::input(message).about_key(format!("rules.{first}")));
        }
        rules.0.extend(given);
        Ok(rules)
    }

    fn entry_of(&self, rules: &RuleTable) -> Result<&Entry> {
        let mut game_names = Vec::new();
        for entry in self.entries.iter() {
            if entry.default_rules.preset() == rules.preset() {
                return Ok(entry);
            }
            game_names.push(entry.default_rules.game_name());
        }
        Err(Error::input(format!(
            "this program does not have the game {}, only {}; \
             use a program that was built for that game",
            text::quoted(rules.game_name()),
            game_names.join(" and ")
        )))
    }

    /// The name may have been typed, or may come from the files of another program. So a preset is
    /// suggested only if it is similar.
    fn unknown_preset(&self, name: &str) -> Error {
        let presets = self.preset_names();
        let typed = text::comparable(name.trim());
        let similar = presets
            .iter()
            .filter(|preset| strsim::jaro_winkler(&typed, preset) >= TYPO_SIMILARITY);
        Error::input(format!(
            "this program does not have the game or preset {}; it has {}{}",
            text::quoted(name),
            presets.join(", "),
            text::suggestion(name, similar)
        ))
    }
}

// From rules to names.
impl Catalog {
    /// The name that stands for exactly these rules, if there is one.
    pub fn name_of<'a>(&'a self, rules: &'a RuleTable) -> Option<&'a str> {
        if rules.0.len() == 1
            && let Some(game_name) = rules.preset()
        {
            return Some(game_name);
        }
        let mut presets = self.entries.iter().flat_map(|entry| &entry.presets);
        let (name, _) = presets.find(|(_, preset)| preset == rules)?;
        Some(name)
    }

    /// A short word for the rules, fit for a folder's name. Rules without a name get six digits of
    /// their hash.
    pub fn label(&self, rules: &RuleTable) -> String {
        if let Some(name) = self.name_of(rules) {
            return name.to_owned();
        }
        let hash = xxhash_rust::xxh3::xxh3_64(rules.to_json().as_bytes()) >> 40;
        format!("{}-{hash:06x}", rules.preset().unwrap_or("custom"))
    }

    /// The rules as a record stores them: by their name if they have one, and otherwise as a table.
    pub fn to_record(&self, rules: &RuleTable) -> Value {
        match self.name_of(rules) {
            Some(name) => name.into(),
            None => Value::from_iter(rules.0.clone()),
        }
    }

    /// The same as text, for a message.
    pub fn describe(&self, rules: &RuleTable) -> String {
        match self.name_of(rules) {
            Some(name) => name.to_owned(),
            None => rules.to_json(),
        }
    }
}
