//! The settings of a run: the defaults, with a preset's, a file's and the command line's on top.

mod bounds;
mod idle;
mod layer;
mod render;
mod settings;

use std::collections::BTreeMap;

use layer::Flat;
pub(crate) use layer::Layer;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(crate) use settings::{Architecture, Backend, NetworkConfig, Root, SearchConfig, TrainingConfig};
use settings::{EvaluationConfig, GrowthConfig, ReplayConfig, SETTINGS, SelfPlayConfig};

use crate::game::{Game, RuleTable, registry};
use crate::{Model, Result};

/// The settings in which each preset's training differs from the defaults.
const TUNED: [(&str, &str); 5] = [
    ("generals", include_str!("../../configs/generals.toml")),
    ("fortress", include_str!("../../configs/fortress.toml")),
    ("full", include_str!("../../configs/full.toml")),
    ("dara", include_str!("../../configs/dara.toml")),
    ("connect-four", include_str!("../../configs/connect-four.toml")),
];
const FIRST_SIMULATIONS: u64 = 32;

/// Every setting of a run, by the keys that `nutcracker config` prints.
///
/// ```
/// let mut config = nutcracker::Config::new(&nutcracker::game::ConnectFour);
/// config.set("search.simulations", "64")?;
/// assert!(config.set("search.simulation", "64").is_err());
/// # Ok::<(), nutcracker::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Config {
    pub(crate) rules: RuleTable,
    pub(crate) network: NetworkConfig,
    pub(crate) growth: GrowthConfig,
    pub(crate) search: SearchConfig,
    pub(crate) self_play: SelfPlayConfig,
    pub(crate) replay: ReplayConfig,
    pub(crate) training: TrainingConfig,
    pub(crate) evaluation: EvaluationConfig,
}

/// What an earlier release wrote lacks the newer settings, and keeps its meaning.
impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Config, D::Error> {
        let mut tables = BTreeMap::<String, Flat>::deserialize(deserializer)?;
        let rules = tables.remove("rules").ok_or_else(|| serde::de::Error::missing_field("rules"))?;
        let rules = RuleTable(rules.into_iter().collect());
        let mut flat = Config::former_defaults(&rules).flat();
        flat.extend(flatten(tables));
        Config::try_from_flat(&rules, &flat).map_err(serde::de::Error::custom)
    }
}

/// Applies each layer in turn. A width that is set stays fixed, unless a width to grow to has been chosen.
fn apply(layers: &[Layer], flat: &mut Flat) -> Result<()> {
    const WIDTH: &str = "network.width";
    const GROWN: &str = "growth.width";
    let usual = settings::find(GROWN).map(|setting| &setting.default);
    // A file of all settings names a width to grow to without having chosen it.
    let mut is_asked_for = false;
    for layer in layers {
        let is_chosen = is_asked_for || flat.get(GROWN) != usual && flat[GROWN].as_u64() > flat[WIDTH].as_u64();
        layer.apply_settings(flat)?;
        if layer.sets(GROWN) {
            is_asked_for = !SETTINGS
                .iter()
                .filter(|setting| setting.key.starts_with("network."))
                .all(|setting| layer.sets(setting.key));
        } else if layer.sets(WIDTH) && !is_chosen {
            flat.insert(GROWN.to_owned(), flat[WIDTH].clone());
        }
    }
    Ok(())
}

fn flatten(tables: BTreeMap<String, Flat>) -> impl Iterator<Item = (String, Value)> {
    let entries =
        |(table, keys): (String, Flat)| keys.into_iter().map(move |(key, value)| (format!("{table}.{key}"), value));
    tables.into_iter().flat_map(entries)
}

impl Config {
    /// The defaults for a game.
    pub fn new<G: Game>(game: &G) -> Config {
        Config::defaults(&game.rules())
    }

    /// Changes one setting, as `--set KEY=VALUE` does.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        *self = self.with(&[Layer::setting(key, value, "")])?;
        Ok(())
    }

    pub(crate) fn defaults(rules: &RuleTable) -> Config {
        let tuned = TUNED.iter().find(|preset| Some(preset.0) == registry::name_of(rules));
        let mut flat = SETTINGS.iter().map(|setting| (setting.key.to_owned(), setting.default.clone())).collect();
        Layer::parse(tuned.map_or("", |preset| preset.1), "")
            .and_then(|tuned| apply(&[tuned], &mut flat))
            .expect("the built-in configurations are valid");
        Config::from_flat(rules, &flat)
    }

    /// The same, with each setting that a release did not have at what that release did.
    pub(crate) fn former_defaults(rules: &RuleTable) -> Config {
        let mut flat = Config::defaults(rules).flat();
        flat.extend(SETTINGS.iter().filter_map(|setting| Some((setting.key.to_owned(), setting.former.clone()?))));
        Config::from_flat(rules, &flat)
    }

    /// From what [`Config::to_toml`] has written, in this release or an earlier one.
    pub(crate) fn stored(rules: &RuleTable, toml: &str, name: &str) -> Result<Config> {
        let layers = [Layer::parse(toml, name)?];
        let rules = Layer::rules(rules, &layers)?;
        if toml.is_empty() { Config::defaults(&rules) } else { Config::former_defaults(&rules) }.with_settings(&layers)
    }

    /// The defaults for the rules that the layers arrive at from `rules`, with the layers' settings on top.
    pub(crate) fn resolve(rules: &RuleTable, layers: &[Layer]) -> Result<Config> {
        Config::defaults(&Layer::rules(rules, layers)?).with_settings(layers)
    }

    pub(crate) fn with(&self, layers: &[Layer]) -> Result<Config> {
        Config { rules: Layer::rules(&self.rules, layers)?, ..self.clone() }.with_settings(layers)
    }

    fn with_settings(&self, layers: &[Layer]) -> Result<Config> {
        let mut flat = self.flat();
        apply(layers, &mut flat)?;
        Ok(Config::from_flat(&self.rules, &flat))
    }

    pub(crate) fn flat(&self) -> Flat {
        let tables: BTreeMap<String, Flat> =
            serde_json::to_value(self).and_then(serde_json::from_value).expect("a configuration is tables of keys");
        flatten(tables).collect()
    }

    fn from_flat(rules: &RuleTable, flat: &Flat) -> Config {
        Config::try_from_flat(rules, flat).expect("every value has its setting's type")
    }

    fn try_from_flat(rules: &RuleTable, flat: &Flat) -> serde_json::Result<Config> {
        let mut tables = Value::Null;
        for (name, value) in flat {
            let (table, key) = name.split_once('.').unwrap_or_default();
            tables[table][key] = value.clone();
        }
        Ok(Config {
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
    pub(crate) fn changes(&self, newer: &Config) -> Vec<(String, Value, Value)> {
        let old = self.flat();
        let pairs = newer.flat().into_iter().map(|(key, new)| (old.get(&key).cloned().unwrap_or_default(), key, new));
        pairs.filter(|(old, _, new)| old != new).map(|(old, key, new)| (key, old, new)).collect()
    }

    /// The settings for the next games of a run that has played so many.
    pub(crate) fn ramped(&self, games: u64) -> Config {
        let mut ramped = self.clone();
        let most = self.search.simulations;
        if games < self.self_play.ramp_games {
            let share = (games as f64 / self.self_play.ramp_games as f64).sqrt();
            ramped.search.simulations = ((share * most as f64) as u64).max(FIRST_SIMULATIONS).min(most);
        }
        ramped
    }

    /// The network with which a run goes on from this model. Growth that has happened stays.
    pub(crate) fn network_after(&self, model: &Model) -> NetworkConfig {
        let mut network = self.network.clone();
        if network.architecture == Architecture::Sparse {
            let is_due = (1..=model.progress.games).contains(&self.growth.games);
            let grown = if is_due { self.growth.width } else { self.growth.width.min(model.shape.width) };
            network.width = network.width.max(grown);
        }
        network
    }

    /// A large machine needs more games in a round, or its threads would mostly wait for the round's last game.
    pub(crate) fn for_threads(mut self, threads: usize) -> Config {
        if threads > 4 {
            self.self_play.games *= (threads / 2).min(32) as u64;
        }
        self
    }

    /// PyTorch crashes if several threads use an Apple GPU.
    pub(crate) fn uses_apple_gpu(&self) -> bool {
        let is_auto = self.training.device == "auto" && self.network.architecture == Architecture::Residual;
        self.training.device == "mps" || is_auto && cfg!(target_os = "macos")
    }

    pub(crate) fn plays_on_one_thread(&self) -> bool {
        self.plays_with_libtorch() && self.uses_apple_gpu()
    }

    pub(crate) fn plays_with_libtorch(&self) -> bool {
        match self.self_play.backend {
            Backend::Auto => self.network.architecture == Architecture::Residual,
            backend => backend == Backend::Libtorch,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::settings::Allowed;
    use super::*;
    use crate::testing::setup;

    #[test]
    fn the_base_file_is_what_config_prints() {
        let advice = "write it again: nutcracker config > configs/base.toml";
        assert_eq!(include_str!("../../configs/base.toml"), setup("").1.to_toml(), "{advice}");
    }

    #[test]
    fn what_a_release_stored_keeps_its_meaning() {
        let newer = |config: Config| (config.growth.games, config.search.settled_share, config.replay.settled_share);
        let config = setup("").1;
        assert_eq!(newer(Config::stored(&config.rules, "[search]\nsimulations = 9", "").unwrap()), (0, 1.0, 1.0));
        assert_eq!(Config::stored(&config.rules, &config.to_toml(), "").unwrap(), config);

        let mut json = serde_json::to_value(&config).unwrap();
        assert_eq!(serde_json::from_value::<Config>(json.clone()).unwrap(), config);
        json.as_object_mut().unwrap().remove("growth");
        for table in ["search", "replay"] {
            json[table].as_object_mut().unwrap().remove("settled_share");
        }
        assert_eq!(newer(serde_json::from_value(json).unwrap()), (0, 1.0, 1.0));
    }

    #[test]
    fn a_width_stays_fixed_unless_its_growth_was_chosen() {
        let all = setup("").1.to_toml();
        for (earlier, grown) in [
            ("", 32),
            (&all[..], 32),
            ("network.width = 256", 32),
            ("growth.width = 128", 128),
            ("growth.width = 256", 256),
            ("growth.width = 128\nnetwork.width = 16", 128),
            (&all.replace("width = 128", "width = 256"), 256),
        ] {
            let layers = [Layer::parse(earlier, "").unwrap(), Layer::setting("network.width", "32", "")];
            assert_eq!(setup("").1.with(&layers).unwrap().growth.width, grown, "{earlier}");
        }
        let mut config = setup("growth.width=256").1;
        config.set("network.width", "32").unwrap();
        assert_eq!(config.growth.width, 256);
    }

    #[test]
    fn a_game_from_outside_the_library_gets_the_same_defaults() {
        let usual = setup("").1;
        assert_eq!(Config { rules: usual.rules.clone(), ..Config::defaults(&RuleTable::named("mine")) }, usual);
    }

    #[test]
    fn each_setting_takes_its_default_and_its_limits_and_nothing_beyond() {
        for setting in SETTINGS.iter().filter(|setting| !setting.default.is_null()) {
            let takes = |value: String| setup("").1.set(setting.key, &value).is_ok();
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
                Allowed::OneOf(words) => {
                    (words.iter().map(|&word| word.to_owned()).collect(), vec!["other".to_owned()])
                }
                _ => continue,
            };
            assert!(inside.into_iter().all(takes) && !outside.into_iter().any(takes), "{}", setting.key);
        }
    }
}
