//! The [`Game`] trait, and what works for any game: a game in progress, notation and records.
//!
//! Read `interface.rs` first.

mod bits;
mod conformance;
mod defaults;
pub mod drawing;
mod dynamic;
mod extras;
mod fact;
mod features;
mod history;
pub mod inputs;
mod interface;
mod isometry;
mod look;
mod mirrors;
pub mod notation;
mod outcome;
pub mod record;
mod rule_table;
mod scale;
mod view;

pub use bits::{Bits, mix};
pub use conformance::{check_conformance, check_quickly};
pub use dynamic::DynGame;
pub use extras::{ModuleUse, Modules, Page, Rematch, Share, Studied};
pub use fact::Fact;
pub(crate) use fact::list_facts;
pub use features::{Board, FeatureGroup, FeatureKind, MIRRORS, TurnCells, TurnFeatures};
pub use history::History;
pub use interface::{Game, foregone, list_turns};
pub(crate) use interface::{allows_win_at_once, can_win_at_once};
pub use isometry::Isometry;
pub use look::Look;
pub use mirrors::{Mirrors, symmetric_key};
pub use outcome::{Ending, Foregone, NextMover, Outcome, Side};
pub use rule_table::RuleTable;
pub use scale::Scale;
pub use view::BoardView;

// A package's rules are compiled against this module for an export, and against `nutcracker::game`
// otherwise, so it has the same names.
pub use crate::settings::{Allowed, Setting};
pub use crate::{refusals, settings_table};
