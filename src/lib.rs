//! Self-play reinforcement learning for the board game Nutcrackers, and for any game that
//! implements [`game::Game`].
//!
//! - [`game`] has the rules, and the trait that a game of your own implements. [`cli::main_for`]
//!   gives it every command.
//! - [`training::Trainer`] turns a [`Config`] into a [`Model`].
//! - [`players::Bot`] searches with a model, and [`arena::Match`] measures it.
//! - [`players`] shows how to plug in a player or an evaluator of your own.
//!
//! Only training needs LibTorch, through the default feature `torch`.
//!
//! ```
//! use nutcracker::arena::Match;
//! use nutcracker::game::{Game, History, Nutcrackers};
//! use nutcracker::players::{Bot, Entrant, Limit};
//! use nutcracker::{Config, Model};
//!
//! let game = Nutcrackers::preset("base")?;
//! let model = Model::builtin(&game.rules())?;
//!
//! let mut history = History::new(&game);
//! history.play_text("c3 d3")?;
//! assert_eq!(history.legal_turns().len(), 28);
//! let analysis = Bot::new(&game, &model)?.analyze(&history, Limit::simulations(800))?;
//! history.try_play(analysis.best)?;
//!
//! let player = Entrant::model(&model, Limit::simulations(50));
//! assert!(Match::new(&game, player, Entrant::random()).games(20).play()?.score() > 0.8);
//!
//! let mut config = Config::new(&game);
//! config.set("search.simulations", "64")?;
//! assert!(config.set("search.simulation", "64").is_err());
//! # Ok::<(), nutcracker::Error>(())
//! ```

#![warn(missing_docs)]

mod balance;
mod bench;
pub mod cli;
mod cluster;
mod compare;
mod export;
mod learn;
#[cfg_attr(not(feature = "torch"), path = "without_libtorch.rs")]
mod libtorch;
mod model;
mod perft;
pub mod players;
mod report;
mod train;

pub use model::Model;
pub use nutcracker_engine::{Error, ErrorKind, Result, Stop};
pub use nutcracker_store::Config;

/// What the toolkit needs to know of a game, and the games that it comes with.
pub mod game {
    pub use nutcracker_engine::game::{
        Allowed, Bits, Board, Ending, Fact, FeatureGroup, FeatureKind, Foregone, Game, History,
        Look, MIRRORS, ModuleUse, Modules, NextMover, Outcome, Page, Rematch, RuleTable, Setting,
        Share, Side, Studied, TurnCells, TurnFeatures, check_conformance, list_turns, mix,
        notation, refusals, settings_table,
    };
    pub use nutcracker_games::{ConnectFour, Nutcrackers};
}

/// The manual's examples in Rust, as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/exporting.md")]
#[doc = include_str!("../docs/own-game.md")]
struct Manual;

/// Training from a program.
pub mod training {
    pub use crate::train::{Summary, Trainer};
}

/// Matches between players.
pub mod arena {
    pub use nutcracker_arena::{Estimate, Match, Tally};
}
