//! Settings that other settings leave without effect.

use nutcracker_engine::network::Architecture;
use nutcracker_engine::search::Root;

use super::{Config, Flat};

impl Config {
    /// Each such key, with the reason.
    fn idle_keys(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let is_sparse = self.network.architecture == Architecture::Sparse;
        let is_gumbel = self.search.root == Root::Gumbel;
        let groups: [(bool, &[&str], &str); 7] = [
            (
                is_sparse,
                &["network.blocks", "network.channels"],
                "network.architecture is sparse",
            ),
            (
                !is_sparse,
                &[
                    "growth.games",
                    "growth.width",
                    "growth.batch_factor",
                    "network.squares",
                    "network.cells",
                    "training.table_decay",
                ],
                "network.architecture is residual",
            ),
            (
                !self.has_cells(),
                &["network.cell_width", "network.diagonals"],
                "the network has no cells' part (network.cells)",
            ),
            (
                is_gumbel,
                &["search.noise", "search.temperature"],
                "search.root is gumbel",
            ),
            (
                !is_gumbel,
                &["search.candidates", "search.value_scale"],
                "search.root is puct",
            ),
            (
                !self.evaluation.gating,
                &["evaluation.gate_games", "evaluation.gate_score"],
                "evaluation.gating is off",
            ),
            (
                self.growth.games == 0,
                &["growth.width", "growth.batch_factor"],
                "growth.games is 0",
            ),
        ];
        let idle = groups.into_iter().filter(|group| group.0);
        idle.flat_map(|(_, keys, reason)| keys.iter().map(move |&key| (key, reason)))
    }

    pub fn has_cells(&self) -> bool {
        self.network.has_cells(
            &self
                .catalog
                .game(&self.rules)
                .map_or(Vec::new(), |game| game.feature_groups()),
        )
    }

    pub fn why_idle(&self, key: &str) -> Option<&'static str> {
        self.idle_keys()
            .find(|idle| idle.0 == key)
            .map(|idle| idle.1)
    }

    /// The settings without such keys.
    pub fn in_effect(&self) -> Flat {
        let mut flat = self.flat();
        self.idle_keys().for_each(|(key, _)| drop(flat.remove(key)));
        flat
    }
}
