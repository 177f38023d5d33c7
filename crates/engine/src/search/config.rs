//! The table `[search]`: how the search works in self-play.

use serde::{Deserialize, Serialize};

use super::Tuning;
use crate::settings::Allowed::{Flag, OneOf, Real, Whole};
use crate::settings::{MILLION, SHARE};
use crate::settings_table;

settings_table! {
    /// The settings of the search in self-play.
    #[derive(Copy)]
    pub struct SearchConfig in "search" {
        /// MCTS simulations for each turn of self-play.
        simulations: u64 = 80, Whole(0, MILLION);
        /// The share of those simulations that a turn gets once the result seems settled.
        settled_share: f64 = 0.25, SHARE;
        /// How each simulation picks its turn at the root.
        root: Root = Root::Gumbel, OneOf(&["gumbel", "puct"]);
        /// Whether turns that are mirror images of each other are searched as one.
        merge_mirrors: bool = true, Flag;
        /// Gumbel: the number of turns that are sampled as candidates.
        candidates: usize = 16, Whole(1, 1024);
        /// Gumbel: the weight of the turns' values against their priors.
        value_scale: f64 = 0.6, Real(1e-3, 100.0);
        /// PUCT at the root: the share of Dirichlet noise in the priors.
        noise: f64 = 0.25, SHARE;
        /// PUCT at the root: the temperature for sampling the turn to play.
        temperature: f64 = 0.5, Real(0.0, 100.0);
    }
    shared with Tuning {
        exploration: f64 = 1.0;
        first_play_reduction: f64 = 0.2;
        policy_temperature: f64 = 1.2;
        prior_floor: f64 = 0.1;
    }
}

/// How each simulation picks its turn at the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Root {
    /// Gumbel sampling with sequential halving.
    Gumbel,
    /// PUCT with Dirichlet noise, as in AlphaZero.
    Puct,
}
