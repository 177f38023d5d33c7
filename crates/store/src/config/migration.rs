//! What a stored configuration means by a key that it lacks. Nothing else knows that the table of settings has grown.

use nutcracker_engine::{Catalog, Result};

use super::{Config, Layer};

/// Each setting that is newer than some stored configurations, at the value that does what was done before it.
const ADDED: [(&str, &str); 11] = [
    ("growth.games", "0"),
    ("growth.batch_factor", "1"),
    ("replay.megabytes", "1000000"),
    ("search.settled_share", "1"),
    ("replay.settled_share", "1"),
    ("training.table_decay", "0"),
    ("network.squares", "false"),
    ("network.cells", "off"),
    ("network.cell_width", "32"),
    ("network.diagonals", "false"),
    ("evaluation.baseline", "alphabeta"),
];

fn added(is_known: impl Fn(&str) -> bool) -> impl Iterator<Item = Layer> {
    ADDED.into_iter().filter(move |(key, _)| !is_known(key)).map(|(key, value)| Layer::setting(key, value, ""))
}

impl Config {
    /// From what [`Config::to_toml`] has written, at any time, under the catalog's rules unless it names its own.
    pub fn stored(catalog: &Catalog, stored: Layer) -> Result<Config> {
        Config::resolve(catalog, &Vec::from_iter(added(|_| false).chain([stored])))
    }

    /// These settings, as they were when there were only some of the keys.
    pub fn knowing_only(&self, is_known: impl Fn(&str) -> bool) -> Result<Config> {
        self.with(&Vec::from_iter(added(is_known)))
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_testing::catalog;

    use super::*;

    #[test]
    fn what_was_stored_keeps_its_meaning() {
        let stored = |toml: &str| Config::stored(&catalog(), Layer::parse(toml, "").unwrap()).unwrap();
        let old = stored("[search]\nsimulations = 9");
        assert_eq!((old.growth.games, old.search.settled_share, old.replay.settled_share), (0, 1.0, 1.0));
        assert!(!old.has_cells() && !old.network.squares && old.training.table_decay == 0.0);
        let today = Config::defaults(&catalog());
        assert_eq!(stored(&today.to_toml()), today);
    }

    /// A new key must get a line in `ADDED`. Only `growth.width` needs none, as it follows a `network.width` that is set.
    #[test]
    fn every_key_is_in_the_oldest_configuration_or_has_a_meaning_for_it() {
        let oldest = Layer::parse(include_str!("../../../../tests/fixtures/v1/run/config.toml"), "").unwrap();
        for key in Config::defaults(&catalog()).flat().keys().filter(|&key| key != "growth.width") {
            assert_ne!(oldest.sets(key), ADDED.iter().any(|added| added.0 == key), "{key}");
        }
    }
}
