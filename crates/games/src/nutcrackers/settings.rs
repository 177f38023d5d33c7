//! The settings that make up one set of rules, and the presets.

use std::ops::RangeInclusive;

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::settings::Allowed::{Count, Flag, OneOf};
use nutcracker_engine::{Error, Result, settings_table, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    #[default]
    Allowed,
    Forbidden,
}

/// What becomes of the reverse of a player's own last step or jump.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepBack {
    #[default]
    Allowed,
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

pub const PRESETS: [&str; 5] = ["base", "generals", "fortress", "full", "dara"];

impl Settings {
    pub fn preset(name: &str) -> Result<Settings> {
        Ok(match text::choice(name, &PRESETS)? {
            "generals" => Settings {
                generals: true,
                ..Settings::DEFAULT
            },
            "fortress" => Settings {
                fortress: true,
                ..Settings::DEFAULT
            },
            "full" => Settings {
                generals: true,
                fortress: true,
                ..Settings::DEFAULT
            },
            "dara" => Settings {
                long_lines: Permission::Forbidden,
                protect_lines: true,
                must_capture: true,
                ..Settings::DEFAULT
            },
            _ => Settings::DEFAULT,
        })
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

    /// The next smaller board, about as full as the usual one.
    pub fn smaller(self) -> Option<Settings> {
        let (columns, rows) = if self.columns > self.rows {
            (self.columns - 1, self.rows)
        } else {
            (self.columns, self.rows - 1)
        };
        let pieces = self.pieces.min((columns * rows * 2 / 5).max(3));
        let captures_to_win = self
            .captures_to_win
            .saturating_sub(self.pieces - pieces)
            .max(1);
        (rows >= 3).then_some(Settings {
            columns,
            rows,
            pieces,
            captures_to_win,
            ..self
        })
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
