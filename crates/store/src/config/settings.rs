//! The tables of settings for training. The engine declares those of the network and the search,
//! and each game declares its rules.

use std::borrow::Cow;

use nutcracker_engine::network::NetworkConfig;
use nutcracker_engine::search::SearchConfig;
use nutcracker_engine::settings::Allowed::{Flag, OneOf, Real, Whole};
use nutcracker_engine::settings::{ANY, MILLION, SHARE, Setting};
use nutcracker_engine::{Catalog, limits, settings_table};
use serde::{Deserialize, Serialize};

const MOST_STEPS: u64 = 10u64.pow(15);

/// The name of each table, in the order of a file.
pub const TABLES: &[&str] = &[
    "rules",
    "network",
    "growth",
    "search",
    "self_play",
    "replay",
    "training",
    "evaluation",
];

/// Every setting, in the order of a file.
pub fn all(catalog: &Catalog) -> Vec<Setting> {
    let tables = [
        catalog.rule_settings(),
        NetworkConfig::settings(),
        GrowthConfig::settings(),
        SearchConfig::settings(),
        SelfPlayConfig::settings(),
        ReplayConfig::settings(),
        TrainingConfig::settings(),
        EvaluationConfig::settings(),
    ];
    tables.concat()
}

settings_table! {
    /// How the network and the batch grow in a long run.
    #[derive(Copy)]
    pub struct GrowthConfig in "growth" {
        /// After this many games the sparse network and the batch grow; 0 is never.
        games: u64 = 300_000, ANY;
        /// What network.width grows to.
        width: usize = 128, NetworkConfig::setting("width").allowed;
        /// What training.batch_size is multiplied by from then on.
        batch_factor: usize = 2, Whole(1, 16);
        /// Cell vectors try one more mixing layer after this many games, and at each tripling.
        mixing_games: u64 = 10_000, Whole(1, 1000 * MILLION);
        /// The share by which the layer must lower the loss in that trial; 0 adds it untried.
        mixing_gain: f64 = 0.01, SHARE;
        /// The most mixing layers that they gain in that way.
        mixing_layers: usize = 4, NetworkConfig::setting("mixing_layers").allowed;
    }
}

settings_table! {
    /// How the games of self-play are played.
    #[derive(Copy)]
    pub struct SelfPlayConfig in "self_play" {
        /// Games in each iteration. The run is saved after each iteration.
        games: u64 = 1024, Whole(1, 200_000);
        /// How many times within an iteration play pauses for the network to learn.
        rounds: u64 = 16, Whole(1, 200_000);
        /// Until this game, the settings that have a first value grow with the root of the games.
        ramp_games: u64 = 200_000, ANY;
        /// The first value of search.simulations.
        first_simulations: u64 = 12, Whole(1, MILLION);
        /// What evaluates the network; auto is native for the sparse network.
        backend: Backend = Backend::Auto, OneOf(&["auto", "native", "libtorch"]);
        /// LibTorch: the positions in a batch, each from another game.
        batch_size: usize = 256, Whole(1, 16_384);
        /// A game opens with up to this many random turns.
        opening_turns: u32 = 6, Whole(0, limits::OPENING_TURNS.into());
        /// The share of games that start from an undecided position in the replay buffer.
        restart_share: f64 = 0.3, SHARE;
        /// That position is the most misjudged of this many random ones.
        restart_draws: usize = 8, Whole(1, 1024);
        /// Resign if both searches see a value below minus this; 1 is off.
        resign_threshold: f64 = 0.9, Real(0.1, 1.0);
        /// The share of games in which nobody may resign.
        play_out_share: f64 = 0.2, SHARE;
        /// With --broker: whether the trainer plays too.
        trainer_plays: bool = true, Flag;
        /// With --broker: how many iterations old a worker's model may be.
        stale_after: u64 = 8, Whole(1, MILLION);
    }
}

settings_table! {
    /// The size of the replay buffer, and how it is sampled.
    #[derive(Copy)]
    pub struct ReplayConfig in "replay" {
        /// The most positions in the replay buffer.
        capacity: u64 = 15 * MILLION, Whole(1, 100 * MILLION);
        /// The most memory that those positions may take.
        megabytes: u64 = 2500, Whole(1, MILLION);
        /// The buffer holds the newest positions, up to this share of all that were played.
        window_share: f64 = 0.5, Real(0.01, 1.0);
        /// The first values of window_share and training.reuse, as a share of their last.
        first_share: f64 = 0.4, Real(0.01, 1.0);
        /// How often a position whose result seems settled is sampled, relative to others.
        settled_share: f64 = 0.25, Real(0.01, 1.0);
        /// The share of samples that are positions which a search tried, and the game did not reach.
        sibling_share: f64 = 0.5, Real(0.0, 0.9);
    }
}

settings_table! {
    /// The loss and the optimiser.
    pub struct TrainingConfig in "training" {
        /// Every random choice of the run follows from this.
        seed: u64 = 0, ANY;
        /// Where LibTorch computes.
        device: Cow<'static, str> = Cow::Borrowed("auto"), OneOf(&["auto", "cpu", "cuda", "mps"]);
        /// Positions in each step.
        batch_size: usize = 1024, Whole(1, 65_536);
        /// The first value of batch_size.
        first_batch_size: usize = 256, Whole(1, 65_536);
        /// How often each position is learned from, on average.
        reuse: f64 = 4.0, Real(0.01, 1000.0);
        /// Whether Muon moves the matrices of the hidden layers. AdamW moves all other weights.
        muon: bool = true, Flag;
        /// The initial learning rate.
        learning_rate: f64 = 0.005, Real(1e-9, 1.0);
        /// At step s the rate is divided by sqrt(1 + s / decay_steps).
        decay_steps: u64 = 4000, Whole(1, MOST_STEPS);
        /// With --init: the most steps over which the rate rises from zero.
        warm_up_steps: u64 = 15_000, Whole(1, MOST_STEPS);
        /// The weight decay.
        weight_decay: f64 = 0.01, SHARE;
        /// Extra decay for a row of the sparse tables, in each step that uses the row.
        table_decay: f64 = 0.1, SHARE;
        /// The weight of the policy loss, relative to the value loss.
        policy_weight: f64 = 0.5, Real(0.0, 100.0);
        /// The weight of the auxiliary head's loss, relative to its usual one.
        auxiliary_weight: f64 = 1.0, Real(0.0, 100.0);
        /// The value target: 0 is the search's value alone, 1 the game's result alone.
        td_lambda: f64 = 0.8, SHARE;
        /// td_lambda is for games of this many turns, and is scaled to those of the run; 0 is off.
        td_turns: u64 = 25, Whole(0, MILLION);
        /// Models are an EMA of the weights over this share of all steps; 0 is off.
        averaging: f64 = 0.03, SHARE;
    }
}

settings_table! {
    /// How a run rates its checkpoints.
    #[derive(Copy)]
    pub struct EvaluationConfig in "evaluation" {
        /// Simulations for rating, as a share of those of self-play; 0 is off.
        share: f64 = 0.125, SHARE;
        /// Simulations for each turn of a checkpoint that is rated.
        simulations: u64 = 100, Whole(1, MILLION);
        /// The player whose rating is 0. It is uct if the game has no heuristic.
        baseline: Baseline = Baseline::Alphabeta, OneOf(&["alphabeta", "uct"]);
        /// Nodes for each turn of the baseline.
        baseline_nodes: u64 = 2000, Whole(1, MILLION);
        /// Whether games open with sharp random turns, as from the command openings, or with any.
        sharp_openings: bool = true, Flag;
        /// Whether a new network must pass a match against the last before it takes over self-play.
        gating: bool = false, Flag;
        /// The number of games in that match.
        gate_games: u64 = 100, Whole(2, 100_000);
        /// The score that the new network needs in that match.
        gate_score: f64 = 0.55, SHARE;
    }
}

/// What evaluates the network in self-play.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// Native for the sparse network, and LibTorch for the residual one.
    Auto,
    /// The engine's own kernels.
    Native,
    Libtorch,
}

/// The player without a network against which a run is rated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Baseline {
    Alphabeta,
    Uct,
}

impl Baseline {
    /// Its name in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Baseline::Alphabeta => "alpha-beta",
            Baseline::Uct => "UCT",
        }
    }
}
