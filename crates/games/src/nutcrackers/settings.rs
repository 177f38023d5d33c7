//! The settings that make up one set of rules, and the presets.

use std::ops::RangeInclusive;

use nutcracker_engine::game::{RuleTable, notation};
use nutcracker_engine::settings::Allowed::{Count, Flag, OneOf};
use nutcracker_engine::{Error, Result, settings_table};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Whether the rules allow something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    #[default]
    Allowed,
    Forbidden,
}

/// Whether a player may reverse their own last step or jump.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepBack {
    #[default]
    Allowed,
    /// It is allowed, but captures nothing even if it makes a line.
    NoCapture,
    Forbidden,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

settings_table! {
    /// The keys under `[rules]`. Their defaults are the preset `base`.
    #[derive(Copy, Eq)]
    #[serde(deny_unknown_fields)]
    pub struct Settings in "rules" {
        /// The board's width, from 3 to 8.
        columns: u32 = 6, Count;
        /// The board's height, from 3 to 8.
        rows: u32 = 5, Count;
        /// Each player's pieces. Both sides together leave at least one cell empty.
        pieces: u32 = 12, Count;
        /// The captures that win the game.
        captures_to_win: u32 = 10, Count;
        /// One piece of each side is a General.
        generals: bool = false, Flag;
        /// Each side has an Ice Fortress.
        fortress: bool = false, Flag;
        /// Pieces lost before the Fortress may be placed.
        fortress_after: u32 = 3, Count;
        /// Whether a move may make a run of four or more.
        long_lines: Permission = Permission::Allowed, OneOf(&["allowed", "forbidden"]);
        /// A piece that stands in a line cannot be captured.
        protect_lines: bool = false, Flag;
        /// A capture cannot be declined.
        must_capture: bool = false, Flag;
        /// The game is drawn after this many turns in a row without a capture or a placement.
        quiet_limit: u32 = 100, Count;
        /// The game is drawn when a position occurs this many times; 0 turns the rule off.
        repetitions: u32 = 3, Count;

        // Stored rules may lack the next two keys. They are left out at their defaults, so that
        // the same rules always give the same table.

        /// Whether a placement may make a run of three.
        #[serde(default, skip_serializing_if = "is_default")]
        placement_lines: Permission = Permission::Allowed, OneOf(&["allowed", "forbidden"]);
        /// Whether a player may reverse their own last step or jump.
        #[serde(default, skip_serializing_if = "is_default")]
        step_back: StepBack = StepBack::Allowed, OneOf(&["allowed", "no_capture", "forbidden"]);
    }
}

/// A line needs three cells, and a bitboard has eight rows of eight.
const SIDE_LENGTHS: RangeInclusive<u32> = 3..=8;

const BASE: Settings = Settings::DEFAULT;
const GENERALS: Settings = Settings {
    generals: true,
    ..BASE
};
const FORTRESS: Settings = Settings {
    fortress: true,
    ..BASE
};
const FULL: Settings = Settings {
    fortress: true,
    ..GENERALS
};
const DARA: Settings = Settings {
    long_lines: Permission::Forbidden,
    protect_lines: true,
    must_capture: true,
    ..BASE
};

pub const PRESETS: [(&str, Settings); 5] = [
    ("base", BASE),
    ("generals", GENERALS),
    ("fortress", FORTRESS),
    ("full", FULL),
    ("dara", DARA),
];

impl Settings {
    pub fn preset(name: &str) -> Result<Settings> {
        let name = notation::choice(name, &PRESETS.map(|(name, _)| name))?;
        let preset = PRESETS.into_iter().find(|&(own, _)| own == name);
        let (_, settings) = preset.expect("the name was chosen from the presets");
        Ok(settings)
    }

    pub fn from_table(table: &RuleTable) -> Result<Settings> {
        serde_json::from_value(Value::from_iter(table.0.clone()))
            .map_err(|cause| Error::input(&cause).caused_by(cause).at("rules"))
    }

    pub fn to_table(self) -> RuleTable {
        serde_json::to_value(self)
            .and_then(serde_json::from_value)
            .expect("settings are a flat table")
    }

    /// The rules for the next smaller board. Each side fills at most two fifths of it, as on the
    /// usual board, and wins when the opponent has as few pieces left as before.
    pub fn smaller(self) -> Option<Settings> {
        let mut smaller = self;
        if self.columns > self.rows {
            smaller.columns -= 1;
        } else {
            smaller.rows -= 1;
        }
        if !SIDE_LENGTHS.contains(&smaller.rows) {
            return None;
        }
        let most_pieces = (smaller.columns * smaller.rows * 2 / 5).max(3);
        smaller.pieces = self.pieces.min(most_pieces);
        let removed = self.pieces - smaller.pieces;
        smaller.captures_to_win = self.captures_to_win.saturating_sub(removed).max(1);
        Some(smaller)
    }

    /// Refuses rules under which no game can be played.
    pub fn check(&self) -> Result<()> {
        expect_within("columns", self.columns, SIDE_LENGTHS, "")?;
        expect_within("rows", self.rows, SIDE_LENGTHS, "")?;
        let most_pieces = (self.columns * self.rows - 1) / 2;
        let why = ", so that a cell stays empty";
        expect_within("pieces", self.pieces, 1..=most_pieces, why)?;
        let why = ", which is rules.pieces";
        expect_within(
            "captures_to_win",
            self.captures_to_win,
            1..=self.pieces,
            why,
        )
        .map_err(|error| error.about_key("rules.pieces"))?;
        expect_within("fortress_after", self.fortress_after, 0..=31, "")?;
        expect_within("quiet_limit", self.quiet_limit, 1..=10_000, "")?;
        expect_within("repetitions", self.repetitions, 0..=1_000, "")?;
        if self.repetitions == 1 {
            let message = "rules.repetitions is 1, which draws every game at once; \
                           use 0 for off, or 2 and more";
            return Err(Error::input(message).about_key("rules.repetitions"));
        }
        Ok(())
    }
}

/// The error for a table that belongs to another game.
pub fn other_game_error(rules: &RuleTable) -> Error {
    let game = rules.game_name();
    Error::input(format!("these are the rules of {game}, not of Nutcrackers"))
}

/// `why` is added to the message, to explain the upper bound.
fn expect_within(name: &str, value: u32, range: RangeInclusive<u32>, why: &str) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let key = format!("rules.{name}");
    let (least, most) = range.into_inner();
    let message = format!("{key} is {value}; it must be from {least} to {most}{why}");
    Err(Error::input(message).about_key(key))
}
