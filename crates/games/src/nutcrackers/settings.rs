use nutcracker_engine::game::RuleTable;
use nutcracker_engine::settings::Allowed::{self, Count, Flag, OneOf};
use nutcracker_engine::settings::Setting;
use nutcracker_engine::{Error, Result, ensure, text};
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

/// The keys under `[rules]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub columns: u32,
    pub rows: u32,
    pub pieces: u32,
    pub captures_to_win: u32,
    pub generals: bool,
    pub fortress: bool,
    pub fortress_after: u32,
    pub long_lines: Permission,
    pub protect_lines: bool,
    pub must_capture: bool,
    pub quiet_limit: u32,
    pub repetitions: u32,
    // A table leaves these out at their defaults, so that rules which were stored without them are
    // the same rules.
    #[serde(default, skip_serializing_if = "is_default")]
    pub placement_lines: Permission,
    #[serde(default, skip_serializing_if = "is_default")]
    pub step_back: StepBack,
}

pub const PRESETS: [&str; 5] = ["base", "generals", "fortress", "full", "dara"];

const KEYS: [(&str, Allowed, &str); 12] = [
    ("columns", Count, "The board's width, from 3 to 8."),
    ("rows", Count, "The board's height, from 3 to 8."),
    (
        "pieces",
        Count,
        "Each player's pieces. Both sides together leave at least one cell empty.",
    ),
    ("captures_to_win", Count, "The captures that win the game."),
    ("generals", Flag, "One piece of each side is a General."),
    ("fortress", Flag, "Each side has an Ice Fortress."),
    (
        "fortress_after",
        Count,
        "Pieces lost before the Fortress may be placed.",
    ),
    (
        "long_lines",
        OneOf(&["allowed", "forbidden"]),
        "Whether a move may make a run of four or more.",
    ),
    (
        "protect_lines",
        Flag,
        "A piece that stands in a line cannot be captured.",
    ),
    ("must_capture", Flag, "A capture cannot be declined."),
    (
        "quiet_limit",
        Count,
        "Turns in a row without a capture or a placement that draw the game.",
    ),
    (
        "repetitions",
        Count,
        "The occurrence of a position that draws the game; 0 turns the rule off.",
    ),
];

const OPTIONAL_KEYS: [(&str, &[&str], &str); 2] = [
    (
        "placement_lines",
        &["allowed", "forbidden"],
        "Whether a placement may make a run of three.",
    ),
    (
        "step_back",
        &["allowed", "no_capture", "forbidden"],
        "The reverse of a player's own last step or jump.",
    ),
];

pub fn keys() -> Vec<Setting> {
    let optional = OPTIONAL_KEYS.map(|(name, words, meaning)| Setting {
        default: words[0].into(),
        ..Setting::rule(name, OneOf(words), meaning)
    });
    KEYS.map(|(name, allowed, meaning)| Setting::rule(name, allowed, meaning))
        .into_iter()
        .chain(optional)
        .collect()
}

const BASE: Settings = Settings {
    columns: 6,
    rows: 5,
    pieces: 12,
    captures_to_win: 10,
    generals: false,
    fortress: false,
    fortress_after: 3,
    long_lines: Permission::Allowed,
    protect_lines: false,
    must_capture: false,
    quiet_limit: 100,
    repetitions: 3,
    placement_lines: Permission::Allowed,
    step_back: StepBack::Allowed,
};

impl Settings {
    pub fn preset(name: &str) -> Result<Settings> {
        Ok(match text::choice(name, &PRESETS)? {
            "generals" => Settings {
                generals: true,
                ..BASE
            },
            "fortress" => Settings {
                fortress: true,
                ..BASE
            },
            "full" => Settings {
                generals: true,
                fortress: true,
                ..BASE
            },
            "dara" => Settings {
                long_lines: Permission::Forbidden,
                protect_lines: true,
                must_capture: true,
                ..BASE
            },
            _ => BASE,
        })
    }

    pub fn from_table(table: &RuleTable) -> Result<Settings> {
        serde_json::from_value(Value::from_iter(table.0.clone()))
            .map_err(|cause| Error::input(cause).at("rules"))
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

    pub fn check(&self) -> Result<()> {
        let within = |key: &str, value: u32, least: u32, most: u32, why: &str| {
            ensure!(
                (least..=most).contains(&value),
                "rules.{key} is {value}; it must be from {least} to {most}{why}"
            );
            Ok(())
        };
        within("columns", self.columns, 3, 8, "")?;
        within("rows", self.rows, 3, 8, "")?;
        within(
            "pieces",
            self.pieces,
            1,
            (self.columns * self.rows - 1) / 2,
            ", so that a cell stays empty",
        )?;
        within(
            "captures_to_win",
            self.captures_to_win,
            1,
            self.pieces,
            ", which is rules.pieces",
        )?;
        within("fortress_after", self.fortress_after, 0, 31, "")?;
        within("quiet_limit", self.quiet_limit, 1, 10_000, "")?;
        within("repetitions", self.repetitions, 0, 1_000, "")?;
        ensure!(
            self.repetitions != 1,
            "rules.repetitions is 1, which draws every game at once; use 0 for off, or 2 and more"
        );
        Ok(())
    }
}
