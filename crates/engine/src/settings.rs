//! How settings are declared, and how their values are read from text.
//!
//! [`settings_table!`](crate::settings_table) declares every group of settings: those of training,
//! of the network and of the search, and the rules of a game.

use std::collections::BTreeSet;

use serde_json::Value;
// For the macro, which is also used in crates that do not depend on serde_json.
pub use serde_json::json;

use crate::{Result, ensure, text};

/// The values that a setting takes.
#[derive(Clone, Copy, Debug)]
pub enum Allowed {
    /// A whole number from the first to the second, both included.
    Whole(u64, u64),
    /// Any number from the first to the second, both included.
    Real(f64, f64),
    /// One of these words.
    OneOf(&'static [&'static str]),
    /// True or false.
    Flag,
    /// A list of names.
    Names,
    /// A whole number whose range the game checks, since it may depend on other rules.
    Count,
}

pub const MILLION: u64 = 1_000_000;
/// Any whole number that TOML can hold.
pub const ANY: Allowed = Allowed::Whole(0, i64::MAX as u64);
/// A number from 0 to 1.
pub const SHARE: Allowed = Allowed::Real(0.0, 1.0);

/// The description of one key of a configuration.
#[derive(Clone, Debug)]
pub struct Setting {
    /// The key, written as `table.name`.
    pub key: String,
    /// Its default value. This may be null for a rule that the game's table always contains.
    pub default: Value,
    /// The values that it takes.
    pub allowed: Allowed,
    /// A sentence for users, which `nutcracker config` prints above the key.
    pub meaning: &'static str,
}

impl Setting {
    /// A key under `[rules]`.
    pub fn rule(name: &str, allowed: Allowed, meaning: &'static str) -> Setting {
        Setting {
            key: format!("rules.{name}"),
            default: Value::Null,
            allowed,
            meaning,
        }
    }
}

/// Declares a table of settings as a struct. Each field has its meaning as a doc comment, and then
/// its type, its default and the values that it allows.
///
/// The struct gets the constants `DEFAULT` and `NAMES`, and the function `settings()`, which
/// describes each field as a [`Setting`]. It derives serde's traits, so the calling crate must
/// depend on `serde`.
///
/// ```
/// # use nutcracker_engine::{settings::Allowed, settings_table};
/// settings_table! {
///     pub struct Rules in "rules" {
///         /// The cells along each side.
///         size: u32 = 5, Allowed::Whole(3, 7);
///     }
/// }
///
/// assert_eq!(Rules::DEFAULT.size, 5);
/// assert_eq!(Rules::settings()[0].key, "rules.size");
/// assert_eq!(Rules::settings()[0].meaning, "The cells along each side.");
/// ```
///
/// A second block, `shared with Other { name: type = default; }`, adds settings that the table
/// `Other` also has. They take their meaning and bounds from there, and have their own defaults.
#[macro_export]
macro_rules! settings_table {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $Table:ident in $table:literal {
            $(
                $(#[doc = $meaning:literal])+
                $(#[serde $serde_options:tt])?
                $name:ident: $type:ty = $default:expr, $allowed:expr;
            )*
        }
        $(shared with $Other:ident {
            $($shared:ident: $shared_type:ty = $shared_default:expr;)*
        })?
    ) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        $visibility struct $Table {
            $(
                $(#[doc = $meaning])+
                $(#[serde $serde_options])?
                pub $name: $type,
            )*
            $($(
                #[doc = concat!("As in `", stringify!($Other), "`.")]
                pub $shared: $shared_type,
            )*)?
        }

        impl $Table {
            /// Every setting at its default.
            pub const DEFAULT: $Table = $Table {
                $($name: $default,)*
                $($($shared: $shared_default,)*)?
            };

            /// The name of each setting, without that of the table.
            pub const NAMES: &[&str] = &[
                $(stringify!($name),)*
                $($(stringify!($shared),)*)?
            ];

            /// The description of each setting.
            pub fn settings() -> Vec<$crate::settings::Setting> {
                vec![
                    $($crate::settings::Setting {
                        key: concat!($table, ".", stringify!($name)).to_owned(),
                        default: $crate::settings::json!($Table::DEFAULT.$name),
                        allowed: $allowed,
                        meaning: concat!($($meaning),+).trim(),
                    },)*
                    $($($crate::settings::Setting {
                        key: concat!($table, ".", stringify!($shared)).to_owned(),
                        default: $crate::settings::json!($Table::DEFAULT.$shared),
                        ..$Other::setting(stringify!($shared))
                    },)*)?
                ]
            }

            /// The description of one setting. Panics unless `name` is one of `NAMES`.
            pub fn setting(name: &str) -> $crate::settings::Setting {
                let index = $Table::NAMES.iter().position(|own| *own == name);
                $Table::settings().swap_remove(index.expect("the table has this setting"))
            }
        }

        impl Default for $Table {
            fn default() -> $Table {
                $Table::DEFAULT
            }
        }
    };
}

/// Reads a value as a user wrote it, and refuses one that is not allowed.
pub fn parse_value(written: &str, allowed: Allowed) -> Result<Value> {
    Ok(match allowed {
        Allowed::Whole(least, most) => text::whole(written, least, most)?.into(),
        Allowed::Count => text::whole(written, 0, MILLION)?.into(),
        Allowed::Real(least, most) => parse_real(written, least, most)?.into(),
        Allowed::OneOf(words) => text::choice(written, words)?.into(),
        Allowed::Flag => parse_flag(written)?.into(),
        Allowed::Names => Value::from_iter(parse_names(written)),
    })
}

/// A key or a name in its standard spelling: in lower case, with underscores for hyphens.
pub fn normalize_name(name: &str) -> String {
    name.trim().to_lowercase().replace('-', "_")
}

fn parse_real(written: &str, least: f64, most: f64) -> Result<f64> {
    let number = text::number(written)?;
    check_range(number, written, least, most)?;
    Ok(number)
}

/// Refuses a number that is out of range, and quotes it as it was written.
pub(crate) fn check_range(number: f64, written: &str, least: f64, most: f64) -> Result<()> {
    ensure!(
        (least..=most).contains(&number),
        "{} is not from {least} to {most}",
        text::quoted(written)
    );
    Ok(())
}

fn parse_flag(written: &str) -> Result<bool> {
    Ok(match written.to_lowercase().as_str() {
        "yes" | "on" | "1" => true,
        "no" | "off" | "0" => false,
        other => text::choice(other, &["true", "false"])? == "true",
    })
}

/// Takes both `a,b` and `["a", "b"]`.
fn parse_names(written: &str) -> BTreeSet<String> {
    let is_separator = |letter: char| letter.is_whitespace() || "[],\"'".contains(letter);
    written
        .split(is_separator)
        .filter(|name| !name.is_empty())
        .map(normalize_name)
        .collect()
}
