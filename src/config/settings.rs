//! Every setting of a run, each on one line: its name, type, default, allowed values and meaning.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::Allowed::{Count, Flag, Names, OneOf, Real, Whole};
use crate::error::ensure;
use crate::{Result, limits};

#[derive(Clone, Copy, Debug)]
pub enum Allowed {
    Whole(u64, u64),
    Real(f64, f64),
    OneOf(&'static [&'static str]),
    Flag,
    Names,
    /// A whole number that the game checks, as its range depends on other rules.
    Count,
}

pub struct Setting {
    /// `table.name`
    pub key: &'static str,
    pub default: Value,
    /// What a run or a message means that is older than the setting.
    pub former: Option<Value>,
    pub allowed: Allowed,
    pub meaning: &'static str,
}

/// Makes a struct of each table, and [`SETTINGS`] of all lines. The defaults of the rules are the game's own.
macro_rules! settings {
    (
        rules { $($rule:ident: $rule_allowed:expr, $rule_meaning:literal;)* }
        $($(#[$attribute:meta])* $table:ident: $Table:ident {
            $($name:ident: $type:ty = $default:expr $(=> was $former:expr)?, $allowed:expr, $meaning:literal;)*
        })*
    ) => {
        $(
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            $(#[$attribute])*
            pub struct $Table { $(#[doc = $meaning] pub $name: $type,)* }
        )*

        pub const TABLES: &[&str] = &["rules", $(stringify!($table)),*];

        pub static SETTINGS: LazyLock<Vec<Setting>> = LazyLock::new(|| {
            let line = |key, default, former: &[Value], allowed, meaning| {
                Setting { key, default, former: former.first().cloned(), allowed, meaning }
            };
            vec![
                $(line(concat!("rules.", stringify!($rule)), Value::Null, &[], $rule_allowed, $rule_meaning),)*
                $($(line(
                    concat!(stringify!($table), ".", stringify!($name)),
                    $default.into(),
                    &[$($former.into())?],
                    $allowed,
                    $meaning,
                ),)*)*
            ]
        });
    };
}

const MILLION: u64 = 1_000_000;
const ANY: Allowed = Whole(0, i64::MAX as u64);
const SHARE: Allowed = Real(0.0, 1.0);

settings! {
    rules {
        columns: Count, "The board's width, from 3 to 8.";
        rows: Count, "The board's height, from 3 to 8.";
        pieces: Count, "Each player's pieces. Both sides together leave at least one cell empty.";
        captures_to_win: Count, "The captures that win the game.";
        generals: Flag, "One piece of each side is a General.";
        fortress: Flag, "Each side has an Ice Fortress.";
        fortress_after: Count, "Pieces lost before the Fortress may be placed.";
        long_lines: OneOf(&["allowed", "forbidden"]), "Whether a move may make a run of four or more.";
        protect_lines: Flag, "A piece that stands in a line cannot be captured.";
        must_capture: Flag, "A capture cannot be declined.";
        quiet_limit: Count, "Turns in a row without a capture or a placement that draw the game.";
        repetitions: Count, "The occurrence of a position that draws the game; 0 turns the rule off.";
    }

    network: NetworkConfig {
        architecture: Architecture = "sparse", OneOf(&["sparse", "residual"]), "NNUE for a CPU, or ResNet for a GPU.";
        width: usize = 64, Whole(16, 2048), "The size of the hidden vector, a multiple of 16.";
        head_width: usize = 32, Whole(16, 512), "The size of the value head's inner layer, a multiple of 16.";
        blocks: usize = 4, Whole(1, 40), "The residual network's blocks.";
        channels: usize = 32, Whole(1, 512), "The residual network's channels.";
        features_off: Vec<String> = [""; 0], Names, "Feature groups to leave out; `inspect MODEL` lists them.";
    }

    #[derive(Copy)]
    growth: GrowthConfig {
        games: u64 = MILLION => was 0, ANY, "After so many games the sparse network grows; 0 is never.";
        width: usize = 128, Whole(16, 2048), "What network.width grows to.";
    }

    #[derive(Copy)]
    search: SearchConfig {
        simulations: u64 = 200, Whole(0, MILLION), "MCTS simulations for each turn of self-play.";
        settled_share: f64 = 0.25 => was 1.0, SHARE, "The share of them for a turn once the result seems settled.";
        root: Root = "gumbel", OneOf(&["gumbel", "puct"]), "How the first turn of each simulation is picked.";
        candidates: usize = 16, Whole(1, 1024), "Gumbel: the turns considered.";
        value_scale: f64 = 0.6, Real(1e-3, 100.0), "Gumbel: the weight of the turns' values against their priors.";
        noise: f64 = 0.25, SHARE, "PUCT at the root: the share of Dirichlet noise in the priors.";
        temperature: f64 = 0.5, Real(0.0, 100.0), "PUCT at the root: the temperature of the turn played.";
        exploration: f64 = 1.0, Real(1e-3, 100.0), "PUCT: the weight of exploration, c_puct.";
        first_play_reduction: f64 = 0.2, Real(0.0, 2.0), "FPU: how far below its parent an untried turn is valued.";
        policy_temperature: f64 = 1.2, Real(1e-6, 100.0), "Above 1, the priors are flatter than the network's policy.";
    }

    #[derive(Copy)]
    self_play: SelfPlayConfig {
        games: u64 = 1024, Whole(1, 200_000), "Games in each iteration, which is the unit of saving.";
        rounds: u64 = 16, Whole(1, 200_000), "How often within an iteration the network is trained and refreshed.";
        ramp_games: u64 = 400_000, ANY, "Simulations grow from 32, with the root of the games played, until this game.";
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
        window_share: f64 = 0.5, Real(0.01, 1.0), "The buffer holds this share of all positions so far, the newest.";
        settled_share: f64 = 0.25 => was 1.0, Real(0.01, 1.0), "How often settled positions are drawn, beside others.";
    }

    training: TrainingConfig {
        seed: u64 = 0, ANY, "Every random choice of the run follows from this.";
        device: String = "auto", OneOf(&["auto", "cpu", "cuda", "mps"]), "Where LibTorch computes.";
        batch_size: usize = 1024, Whole(1, 65_536), "Positions in each step.";
        reuse: f64 = 4.0, Real(0.01, 1000.0), "How often each position is learned from, on average.";
        learning_rate: f64 = 0.005, Real(1e-9, 1.0), "AdamW's first rate.";
        decay_steps: u64 = 4000, Whole(1, 10u64.pow(15)), "At step s the rate is divided by sqrt(1 + s / decay_steps).";
        weight_decay: f64 = 0.01, SHARE, "AdamW's decay of the weights.";
        policy_weight: f64 = 0.5, Real(0.0, 100.0), "The weight of the policy loss beside the value loss.";
        td_lambda: f64 = 0.8, SHARE, "The value target: 0 is the search's value alone, 1 the game's result alone.";
        averaging: f64 = 0.03, SHARE, "Models are an EMA of the weights over this share of all steps; 0 is off.";
    }

    #[derive(Copy)]
    evaluation: EvaluationConfig {
        share: f64 = 0.125, SHARE, "Simulations for rating, as a share of those of self-play; 0 is off.";
        simulations: u64 = 100, Whole(1, MILLION), "Simulations for each turn of a checkpoint that is rated.";
        baseline_nodes: u64 = 2000, Whole(1, MILLION), "Nodes for each turn of the alpha-beta baseline, rated 0.";
        gating: bool = false, Flag, "A new network takes over self-play only after a match against the last.";
        gate_games: u64 = 100, Whole(2, 100_000), "The games of that match.";
        gate_score: f64 = 0.55, SHARE, "The score that it needs there.";
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    Sparse,
    Residual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Root {
    Gumbel,
    Puct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Auto,
    Native,
    Libtorch,
}

pub fn find(key: &str) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| setting.key == key)
}

impl NetworkConfig {
    /// Sizes also come from model files, which no reading of a setting has checked.
    pub fn check(&self) -> Result<()> {
        for (key, size, unit) in [
            ("network.width", self.width, 16),
            ("network.head_width", self.head_width, 16),
            ("network.blocks", self.blocks, 1),
            ("network.channels", self.channels, 1),
        ] {
            if let Some(&Setting { allowed: Whole(least, most), .. }) = find(key) {
                ensure!((least..=most).contains(&(size as u64)), "{key} is {size}; it must be from {least} to {most}");
            }
            ensure!(size.is_multiple_of(unit), "{key} is {size}; it must be a multiple of {unit}");
        }
        Ok(())
    }
}
