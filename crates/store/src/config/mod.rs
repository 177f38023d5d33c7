//! The settings of a run: the defaults, with the game's own, a file's and the command line's on
//! top.

mod bounds;
mod idle;
mod migration;
mod overrides;
mod render;
mod settings;

use std::collections::BTreeMap;

use nutcracker_engine::game::{Game, RuleTable};
use nutcracker_engine::network::{Architecture, NetworkConfig};
use nutcracker_engine::search::SearchConfig;
use nutcracker_engine::settings::Setting;
use nutcracker_engine::{Catalog, Result};
use overrides::Flat;
pub use overrides::Overrides;
use serde::Serialize;
use serde_json::Value;
pub use settings::{Backend, Baseline, TrainingConfig};
use settings::{EvaluationConfig, GrowthConfig, ReplayConfig, SelfPlayConfig};

/// Every setting of a run, by the keys that `nutcracker config` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Config {
    /// What the keys under `[rules]` mean.
    #[serde(skip)]
    pub catalog: Catalog,
    pub rules: RuleTable,
    pub network: NetworkConfig,
    pub growth: GrowthConfig,
    pub search: SearchConfig,
    pub self_play: SelfPlayConfig,
    pub replay: ReplayConfig,
    pub training: TrainingConfig,
    pub evaluation: EvaluationConfig,
}

impl PartialEq for Config {
    fn eq(&self, other: &Config) -> bool {
        self.flat() == other.flat()
    }
}

/// Applies each layer in turn. A width that is set stays fixed, unless a width to grow to has been
/// chosen.
fn apply(sources: &[Overrides], settings: &[Setting], flat: &mut Flat) -> Result<()> {
    const WIDTH: &str = "network.width";
    const GROWN: &str = "growth.width";
    let usual = settings
        .iter()
        .find(|setting| setting.key == GROWN)
        .map(|setting| &setting.default);
    // A file of all settings names a width to grow to without having chosen it.
    let mut is_asked_for = false;
    for overrides in sources {
        let is_chosen =
            is_asked_for || flat.get(GROWN) != usual && flat[GROWN].as_u64() > flat[WIDTH].as_u64();
        overrides.apply_settings(settings, flat)?;
        if overrides.sets(GROWN) {
            is_asked_for = ![WIDTH, "network.architecture", "network.blocks"]
                .iter()
                .all(|key| overrides.sets(key));
        } else if overrides.sets(WIDTH) && !is_chosen {
            flat.insert(GROWN.to_owned(), flat[WIDTH].clone());
        }
    }
    Ok(())
}

fn flatten(tables: BTreeMap<String, Flat>) -> impl Iterator<Item = (String, Value)> {
    let entries = |(table, keys): (String, Flat)| {
        keys.into_iter()
            .map(move |(key, value)| (format!("{table}.{key}"), value))
    };
    tables.into_iter().flat_map(entries)
}

impl Config {
    /// The defaults for a game.
    pub fn new<G: Game>(game: &G) -> Config {
        Config::defaults(&Catalog::of(game))
    }

    /// Changes one setting, as `--set KEY=VALUE` does.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        *self = self.with(&[Overrides::setting(key, value, "")])?;
        Ok(())
    }

    /// The defaults for the catalog's rules.
    pub fn defaults(catalog: &Catalog) -> Config {
        let settings = settings::all(catalog);
        let mut flat: Flat = settings
            .iter()
            .map(|setting| (setting.key.clone(), setting.default.clone()))
            .collect();
        let game = catalog.game(&catalog.rules).ok();
        // Without a heuristic, `alphabeta` plays at random until it sees the end.
        if game.as_ref().is_some_and(|game| !game.has_heuristic()) {
            flat.insert("evaluation.baseline".to_owned(), "uct".into());
        }
        let tuned = game.map_or("", |game| game.training_settings());
        Overrides::parse(tuned, "Game::training_settings")
            .and_then(|tuned| apply(&[tuned], &settings, &mut flat))
            .expect("a game's own settings are valid");
        Config::from_flat(catalog, &catalog.rules, &flat)
    }

    /// The defaults for the rules that the layers arrive at from the catalog's, with the layers'
    /// settings on top.
    pub fn resolve(catalog: &Catalog, sources: &[Overrides]) -> Result<Config> {
        Config::defaults(&catalog.with_default(Overrides::rules(catalog, sources)?))
            .with_settings(sources)
    }

    pub fn with(&self, sources: &[Overrides]) -> Result<Config> {
        let rules = Overrides::rules(&self.catalog.with_default(self.rules.clone()), sources)?;
        Config {
            rules,
            ..self.clone()
        }
        .with_settings(sources)
    }

    fn with_settings(&self, sources: &[Overrides]) -> Result<Config> {
        let mut flat = self.flat();
        apply(sources, &settings::all(&self.catalog), &mut flat)?;
        Ok(Config::from_flat(&self.catalog, &self.rules, &flat))
    }

    pub fn flat(&self) -> Flat {
        let tables: BTreeMap<String, Flat> = serde_json::to_value(self)
            .and_then(serde_json::from_value)
            .expect("a configuration is tables of keys");
        flatten(tables).collect()
    }

    fn from_flat(catalog: &Catalog, rules: &RuleTable, flat: &Flat) -> Config {
        Config::try_from_flat(catalog, rules, flat).expect("every value has its setting's type")
    }

    fn try_from_flat(
        catalog: &Catalog,
        rules: &RuleTable,
        flat: &Flat,
    ) -> serde_json::Result<Config> {
        let mut tables = Value::Null;
        for (name, value) in flat {
            let (table, key) = name.split_once('.').unwrap_or_default();
            tables[table][key] = value.clone();
        }
        Ok(Config {
            catalog: catalog.clone(),
            rules: rules.clone(),
            network: serde_json::from_value(tables["network"].take())?,
            growth: serde_json::from_value(tables["growth"].take())?,
            search: serde_json::from_value(tables["search"].take())?,
            self_play: serde_json::from_value(tables["self_play"].take())?,
            replay: serde_json::from_value(tables["replay"].take())?,
            training: serde_json::from_value(tables["training"].take())?,
            evaluation: serde_json::from_value(tables["evaluation"].take())?,
        })
    }

    /// Each key whose value is different in `newer`, with both values.
    pub fn changes(&self, newer: &Config) -> Vec<(String, Value, Value)> {
        let old = self.flat();
        let pairs = newer
            .flat()
            .into_iter()
            .map(|(key, new)| (old.get(&key).cloned().unwrap_or_default(), key, new));
        pairs
            .filter(|(old, _, new)| old != new)
            .map(|(old, key, new)| (key, old, new))
            .collect()
    }

    /// A large machine needs more games in a round, or its threads would mostly wait for the
    /// round's last game.
    pub fn for_threads(mut self, threads: usize) -> Config {
        if threads > 4 {
            self.self_play.games *= (threads / 2).min(32) as u64;
        }
        self
    }

    /// PyTorch crashes if several threads use an Apple GPU.
    pub fn uses_apple_gpu(&self) -> bool {
        let is_auto =
            self.training.device == "auto" && self.network.architecture == Architecture::Residual;
        self.training.device == "mps" || is_auto && cfg!(target_os = "macos")
    }

    pub fn plays_on_one_thread(&self) -> bool {
        self.plays_with_libtorch() && self.uses_apple_gpu()
    }

    pub fn plays_with_libtorch(&self) -> bool {
        match self.self_play.backend {
            Backend::Auto => self.network.architecture == Architecture::Residual,
            backend => backend == Backend::Libtorch,
        }
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_engine::settings::Allowed;
    use nutcracker_testing::catalog;

    use super::*;

    fn usual() -> Config {
        Config::defaults(&catalog())
    }

    #[test]
    fn the_base_file_is_what_config_prints() {
        let advice = "write it again: nutcracker config > configs/base.toml";
        assert_eq!(
            include_str!("../../../../configs/base.toml"),
            usual().to_toml(),
            "{advice}"
        );
    }

    #[test]
    fn a_width_stays_fixed_unless_its_growth_was_chosen() {
        let all = usual().to_toml();
        for (earlier, grown) in [
            ("", 32),
            (&all[..], 32),
            ("network.width = 256", 32),
            ("growth.width = 128", 128),
            ("growth.width = 256", 256),
            ("growth.width = 128\nnetwork.width = 16", 128),
            (&all.replace("width = 128", "width = 256"), 256),
        ] {
            let sources = [
                Overrides::parse(earlier, "").unwrap(),
                Overrides::setting("network.width", "32", ""),
            ];
            assert_eq!(
                usual().with(&sources).unwrap().growth.width,
                grown,
                "{earlier}"
            );
        }
        let mut config = usual();
        config.set("growth.width", "256").unwrap();
        config.set("network.width", "32").unwrap();
        assert_eq!(config.growth.width, 256);
    }

    #[test]
    fn a_game_from_outside_the_library_gets_the_same_defaults() {
        let own = Config::defaults(&catalog().with_default(RuleTable::named("mine")));
        let changes: Vec<String> = Config {
            rules: usual().rules,
            ..own
        }
        .changes(&usual())
        .into_iter()
        .map(|change| change.0)
        .collect();
        assert_eq!(changes, ["network.diagonals"]);
    }

    #[test]
    fn each_setting_takes_its_default_and_its_limits_and_nothing_beyond() {
        for setting in settings::all(&catalog())
            .iter()
            .filter(|setting| !setting.default.is_null())
        {
            let takes = |value: String| usual().set(&setting.key, &value).is_ok();
            assert!(takes(setting.default.to_string()), "{}", setting.key);
            let (inside, outside) = match setting.allowed {
                Allowed::Whole(least, most) => (
                    vec![least.to_string(), most.to_string()],
                    vec![(i128::from(least) - 1).to_string(), (most + 1).to_string()],
                ),
                Allowed::Real(least, most) => (
                    vec![least.to_string(), most.to_string()],
                    vec![least.next_down().to_string(), most.next_up().to_string()],
                ),
                Allowed::OneOf(words) => (
                    words.iter().map(|&word| word.to_owned()).collect(),
                    vec!["other".to_owned()],
                ),
                _ => continue,
            };
            assert!(
                inside.into_iter().all(takes) && !outside.into_iter().any(takes),
                "{}",
                setting.key
            );
        }
    }
}
