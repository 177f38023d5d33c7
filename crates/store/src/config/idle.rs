//! Idle settings: those that have no effect, given the values of other settings.

use nutcracker_engine::network::Architecture;
use nutcracker_engine::search::Root;

use super::{Config, Flat};

/// Keys that are idle for the same reason.
struct IdleKeys {
    keys: &'static [&'static str],
    /// Completes "the key has no effect while …".
    reason: &'static str,
}

impl Config {
    /// Whether the network has a vector for each cell.
    #[doc(hidden)]
    pub fn has_cells(&self) -> bool {
        let groups = match self.catalog.game(&self.rules) {
            Ok(game) => game.feature_groups(),
            Err(_) => Vec::new(),
        };
        self.network.has_cells(&groups)
    }

    /// The reason why a key has no effect, or `None` if it has one.
    #[doc(hidden)]
    pub fn why_idle(&self, key: &str) -> Option<&'static str> {
        let groups = self.idle_keys();
        let group = groups.iter().find(|group| group.keys.contains(&key))?;
        Some(group.reason)
    }

    /// The settings that have an effect.
    #[doc(hidden)]
    pub fn in_effect(&self) -> Flat {
        let mut flat = self.flat();
        for group in self.idle_keys() {
            flat.retain(|key, _| !group.keys.contains(&key.as_str()));
        }
        flat
    }

    fn idle_keys(&self) -> Vec<IdleKeys> {
        let mut idle = vec![match self.network.architecture {
            Architecture::Sparse => IdleKeys {
                keys: &["network.blocks", "network.channels"],
                reason: "network.architecture is sparse",
            },
            Architecture::Residual => IdleKeys {
                keys: &[
                    "growth.games",
                    "growth.width",
                    "growth.batch_factor",
                    "network.squares",
                    "network.cells",
                    "training.muon",
                    "training.table_decay",
                ],
                reason: "network.architecture is residual",
            },
        }];
        if !self.has_cells() {
            idle.push(IdleKeys {
                keys: &[
                    "network.cell_width",
                    "network.diagonals",
                    "network.mixing_layers",
                    "growth.mixing_games",
                    "growth.mixing_gain",
                    "growth.mixing_layers",
                ],
                reason: "the network has no cells' part (network.cells)",
            });
        }
        idle.push(match self.search.root {
            Root::Gumbel => IdleKeys {
                keys: &["search.noise", "search.temperature"],
                reason: "search.root is gumbel",
            },
            Root::Puct => IdleKeys {
                keys: &["search.candidates", "search.value_scale"],
                reason: "search.root is puct",
            },
        });
        if !self.evaluation.gating {
            idle.push(IdleKeys {
                keys: &["evaluation.gate_games", "evaluation.gate_score"],
                reason: "evaluation.gating is off",
            });
        }
        if !self.network.auxiliary_heads {
            idle.push(IdleKeys {
                keys: &["training.auxiliary_weight"],
                reason: "network.auxiliary_heads is off",
            });
        }
        if self.self_play.restart_share == 0.0 {
            idle.push(IdleKeys {
                keys: &["self_play.restart_draws"],
                reason: "self_play.restart_share is 0",
            });
        }
        if self.self_play.ramp_games == 0 {
            idle.push(IdleKeys {
                keys: &[
                    "self_play.first_simulations",
                    "replay.first_share",
                    "training.first_batch_size",
                ],
                reason: "self_play.ramp_games is 0",
            });
        }
        if self.growth.games == 0 {
            idle.push(IdleKeys {
                keys: &["growth.width", "growth.batch_factor"],
                reason: "growth.games is 0",
            });
        }
        idle
    }
}
