//! What stored settings mean today. Nothing else knows that the table of settings has grown, or
//! that a default has changed.

use nutcracker_engine::{Catalog, Result};

use super::{Config, Flat, Overrides};

/// Each setting that is newer than some stored configurations, at the value that does what was done
/// before it.
const ADDED: [(&str, &str); 12] = [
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
];

/// Each default that was another while there was no [`CHANGED_WITH`], at the value that it had.
const CHANGED: [(&str, u64); 3] = [
    ("growth.games", 1_000_000),
    ("search.simulations", 200),
    ("self_play.ramp_games", 400_000),
];
const CHANGED_WITH: &str = "network.squares";

fn added(is_known: impl Fn(&str) -> bool) -> impl Iterator<Item = Overrides> {
    ADDED
        .into_iter()
        .filter(move |(key, _)| !is_known(key))
        .map(|(key, value)| Overrides::setting(key, value, ""))
}

impl Config {
    /// From what [`Config::to_toml`] has written, at any time, under the catalog's rules unless it
    /// names its own.
    pub fn stored(catalog: &Catalog, stored: Overrides) -> Result<Config> {
        Config::resolve(catalog, &Vec::from_iter(added(|_| false).chain([stored])))
    }

    /// These defaults as they were when [`Config::flat`] gave `stored`, so that the same flags give
    /// that again.
    pub fn as_of(&self, stored: &Flat) -> Result<Config> {
        let was_in_force = |&(key, value): &(&str, u64)| {
            !stored.contains_key(CHANGED_WITH)
                && stored.get(key).is_some_and(|stored| *stored == value)
        };
        let changed = CHANGED
            .into_iter()
            .filter(was_in_force)
            .map(|(key, value)| Overrides::setting(key, &value.to_string(), ""));
        self.with(&Vec::from_iter(
            added(|key| stored.contains_key(key)).chain(changed),
        ))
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

    /// A default that changes must get a line in `CHANGED`, or the release's comparisons would not
    /// go on.
    #[test]
    fn the_defaults_of_the_release_come_back_for_what_it_stored() {
        let released = Overrides::parse(
            include_str!("../../../../tests/fixtures/v2/defaults.toml"),
            "",
        )
        .unwrap();
        let then = Config::stored(&catalog(), released.clone()).unwrap();
        let mut stored = then.flat();
        stored.retain(|key, _| released.sets(key));
        let today = Config::defaults(&catalog());
        assert_eq!(today.as_of(&stored).unwrap(), then);

        let chosen = today
            .with(&[Overrides::setting("search.simulations", "200", "")])
            .unwrap();
        assert_eq!(today.as_of(&chosen.flat()).unwrap(), today);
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
