//! The table `[search]`, which is for self-play.

use serde::{Deserialize, Serialize};

use crate::settings::Allowed::{OneOf, Real, Whole};
use crate::settings::{MILLION, SHARE};
use crate::tables;

tables! {
    #[derive(Copy)]
    search: SearchConfig {
        simulations: u64 = 80, Whole(0, MILLION), "MCTS simulations for each turn of self-play.";
        settled_share: f64 = 0.25, SHARE, "The share of them for a turn once the result seems settled.";
        root: Root = "gumbel", OneOf(&["gumbel", "puct"]), "How the first turn of each simulation is picked.";
        candidates: usize = 16, Whole(1, 1024), "Gumbel: the turns considered.";
        value_scale: f64 = 0.6, Real(1e-3, 100.0), "Gumbel: the weight of the turns' values against their priors.";
        noise: f64 = 0.25, SHARE, "PUCT at the root: the share of Dirichlet noise in the priors.";
        temperature: f64 = 0.5, Real(0.0, 100.0), "PUCT at the root: the temperature of the turn played.";
        exploration: f64 = 1.0, Real(1e-3, 100.0), "PUCT: the weight of exploration, c_puct.";
        first_play_reduction: f64 = 0.2, Real(0.0, 2.0), "FPU: how far below its parent an untried turn is valued.";
        policy_temperature: f64 = 1.2, Real(1e-6, 100.0), "Above 1, the priors are flatter than the network's policy.";
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Root {
    Gumbel,
    Puct,
}
