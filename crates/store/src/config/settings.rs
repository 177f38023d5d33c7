//! The settings of training. Those of the network and of the search are the engine's, and the rules
//! are the game's.

use nutcracker_engine::network::NetworkConfig;
use nutcracker_engine::search::SearchConfig;
use nutcracker_engine::settings::Allowed::{Flag, OneOf, Real, Whole};
use nutcracker_engine::settings::{ANY, MILLION, SHARE, Setting};
use nutcracker_engine::{Catalog, limits, tables};
use serde::{Deserialize, Serialize};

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

tables! {
    #[derive(Copy)]
    growth: GrowthConfig {
        games: u64 = 300_000, ANY, "After so many games the sparse network and the batch grow; 0 is never.";
        width: usize = 128, Whole(16, 2048), "What network.width grows to.";
        batch_factor: usize = 2, Whole(1, 16), "What training.batch_size is multiplied by from then on.";
    }

    #[derive(Copy)]
    self_play: SelfPlayConfig {
        games: u64 = 1024, Whole(1, 200_000), "Games in each iteration, which is the unit of saving.";
        rounds: u64 = 16, Whole(1, 200_000), "How often within an iteration the network is trained and refreshed.";
        ramp_games: u64 = 64_000, ANY, "Simulations grow from 32, with the root of the games played, until this game.";
        backend: Backend = "auto", OneOf(&["auto", "native", "libtorch"]), "With auto, the sparse network is native.";
        batch_size: usize = 256, Whole(1, 16_384), "LibTorch: the most games whose leaves a thread evaluates together.";
        opening_turns: u32 = 6, Whole(0, limits::OPENING_TURNS.into()), "A game opens with up to so many random turns.";
        restart_share: f64 = 0.3, SHARE, "The share of games that start from an undecided replay position.";
        resign_threshold: f64 = 0.9, Real(0.1, 1.0), "Resign if both searches see a value below minus this; 1 is off.";
        play_out_share: f64 = 0.2, SHARE, "The share of games in which nobody may resign.";
        trainer_plays: bool = true, Flag, "With --broker: whether the trainer plays too.";
        stale_after: u64 = 8, Whole(1, MILLION), "With --broker: how many iterations old a worker's model may be.";
    }

    #[derive(Copy)]
    replay: ReplayConfig {
        capacity: u64 = 15 * MILLION, Whole(1, 100 * MILLION), "The most positions in the replay buffer.";
        megabytes: u64 = 2500, Whole(1, MILLION), "The most memory that they may take.";
        window_share: f64 = 0.5, Real(0.01, 1.0), "The buffer holds this share of all positions so far, the newest.";
        settled_share: f64 = 0.25, Real(0.01, 1.0), "How often settled positions are drawn, beside others.";
    }

    training: TrainingConfig {
        seed: u64 = 0, ANY, "Every random choice of the run follows from this.";
        device: String = "auto", OneOf(&["auto", "cpu", "cuda", "mps"]), "Where LibTorch computes.";
        batch_size: usize = 1024, Whole(1, 65_536), "Positions in each step.";
        reuse: f64 = 4.0, Real(0.01, 1000.0), "How often each position is learned from, on average.";
        learning_rate: f64 = 0.005, Real(1e-9, 1.0), "AdamW's first rate.";
        decay_steps: u64 = 4000, Whole(1, 10u64.pow(15)), "At step s the rate is divided by sqrt(1 + s / decay_steps).";
        warm_up_steps: u64 = 15_000, Whole(1, 10u64.pow(15)), "With --init: the most steps over which the rate rises from zero.";
        weight_decay: f64 = 0.01, SHARE, "AdamW's decay of the weights.";
        table_decay: f64 = 0.1, SHARE, "More decay for each row of the sparse tables, in a step that uses it.";
        policy_weight: f64 = 0.5, Real(0.0, 100.0), "The weight of the policy loss beside the value loss.";
        td_lambda: f64 = 0.8, SHARE, "The value target: 0 is the search's value alone, 1 the game's result alone.";
        averaging: f64 = 0.03, SHARE, "Models are an EMA of the weights over this share of all steps; 0 is off.";
    }

    #[derive(Copy)]
    evaluation: EvaluationConfig {
        share: f64 = 0.125, SHARE, "Simulations for rating, as a share of those of self-play; 0 is off.";
        simulations: u64 = 100, Whole(1, MILLION), "Simulations for each turn of a checkpoint that is rated.";
        baseline: Baseline = "alphabeta", OneOf(&["alphabeta", "uct"]), "Who is rated 0: uct if the game has no heuristic.";
        baseline_nodes: u64 = 2000, Whole(1, MILLION), "Nodes for each turn of the baseline.";
        gating: bool = false, Flag, "A new network takes over self-play only after a match against the last.";
        gate_games: u64 = 100, Whole(2, 100_000), "The games of that match.";
        gate_score: f64 = 0.55, SHARE, "The score that it needs there.";
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Auto,
    Native,
    Libtorch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Baseline {
    Alphabeta,
    Uct,
}

impl Baseline {
    pub fn name(self) -> &'static str {
        ["alpha-beta", "UCT"][self as usize]
    }
}
