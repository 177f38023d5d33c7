//! Reads settings that an earlier version has stored. They lack the keys that were added since, and
//! today's defaults for those could change what a stored run does.

use nutcracker_engine::{Catalog, Result};

use super::{Config, Overrides};

/// The keys that some stored configurations lack, each with the value that gives the behaviour from
/// before it was added.
const ADDED: [(&str, &str); 28] = [
    ("growth.games", "0"),
    ("growth.batch_factor", "1"),
    ("replay.megabytes", "1000000"),
    ("search.settled_share", "1"),
    ("replay.settled_share", "1"),
    ("training.table_decay", "0"),
    ("training.warm_up_steps", "300"),
    ("network.squares", "false"),
    ("network.cells", "off"),
    ("network.cell_width", "32"),
    ("network.diagonals", "false"),
    ("evaluation.baseline", "alphabeta"),
    ("network.mixing_layers", "0"),
    ("network.auxiliary_heads", "false"),
    ("training.auxiliary_weight", "1"),
    ("growth.mixing_games", "10000"),
    ("growth.mixing_gain", "0.01"),
    ("growth.mixing_layers", "0"),
    ("self_play.first_simulations", "32"),
    ("replay.first_share", "1"),
    ("training.first_batch_size", "65536"),
    ("training.td_turns", "0"),
    ("training.muon", "false"),
    ("search.merge_mirrors", "false"),
    ("search.prior_floor", "0"),
    ("self_play.restart_draws", "1"),
    ("evaluation.sharp_openings", "false"),
    ("replay.sibling_share", "0"),
];

impl Config {
    /// Reads a complete configuration that any version has stored. It has the catalog's rules,
    /// unless it names its own.
    #[doc(hidden)]
    pub fn stored(catalog: &Catalog, stored: Overrides) -> Result<Config> {
        let mut sources = Vec::new();
        for (key, value) in ADDED {
            sources.push(Overrides::setting(key, value, ""));
        }
        sources.push(stored);
        Config::resolve(catalog, &sources)
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_testing::catalog;

    use super::*;

    #[test]
    fn what_was_stored_keeps_its_meaning() {
        let stored =
            |toml: &str| Config::stored(&catalog(), Overrides::parse(toml, "").unwrap()).unwrap();
        let old = stored("[search]\nsimulations = 9");
        assert_eq!(
            (
                old.growth.games,
                old.search.settled_share,
                old.replay.settled_share
            ),
            (0, 1.0, 1.0)
        );
        assert!(!old.has_cells() && !old.network.squares && old.training.table_decay == 0.0);
        assert_eq!(old.training.warm_up_steps, 300);
        let today = Config::defaults(&catalog());
        assert_eq!(stored(&today.to_toml()), today);
    }

    #[test]
    fn the_stored_defaults_of_an_earlier_release_outlast_todays() {
        let toml = include_str!("../../../../tests/fixtures/v2/defaults.toml");
        let then = Config::stored(&catalog(), Overrides::parse(toml, "").unwrap()).unwrap();
        assert_eq!(then.growth.games, 1_000_000);
        assert_eq!(then.search.simulations, 200);
        assert_eq!(then.self_play.ramp_games, 400_000);
        assert!(!then.network.squares);
    }

    /// A new key must get a line in `ADDED`. Only `growth.width` needs none, as it follows a
    /// `network.width` that is set.
    #[test]
    fn every_key_is_in_the_oldest_configuration_or_has_a_meaning_for_it() {
        let oldest = Overrides::parse(
            include_str!("../../../../tests/fixtures/v1/run/config.toml"),
            "",
        )
        .unwrap();
        for key in Config::defaults(&catalog())
            .flat()
            .keys()
            .filter(|&key| key != "growth.width")
        {
            assert_ne!(
                oldest.sets(key),
                ADDED.iter().any(|added| added.0 == key),
                "{key}"
            );
        }
    }
}
