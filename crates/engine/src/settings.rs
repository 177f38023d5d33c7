//! Settings, each declared on one line: its name, type, default, allowed values and meaning.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The values that a setting takes.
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

pub const MILLION: u64 = 1_000_000;
pub const ANY: Allowed = Allowed::Whole(0, i64::MAX as u64);
pub const SHARE: Allowed = Allowed::Real(0.0, 1.0);

/// One key of a configuration.
#[derive(Clone, Debug)]
pub struct Setting {
    /// `table.name`
    pub key: String,
    /// For a rule: what it is where the game's table leaves it out, or null if the table always has
    /// it.
    pub default: Value,
    pub allowed: Allowed,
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

/// The table that has each of its settings at the default.
pub fn defaults<T: DeserializeOwned>(settings: Vec<Setting>) -> T {
    let entry = |setting: Setting| {
        (
            setting
                .key
                .rsplit('.')
                .next()
                .unwrap_or_default()
                .to_owned(),
            setting.default,
        )
    };
    serde_json::from_value(Map::from_iter(settings.into_iter().map(entry)).into())
        .expect("a default has its type")
}

/// Makes a struct of each table, with a list of its lines.
#[macro_export]
macro_rules! tables {
    ($($(#[$attribute:meta])* $table:ident: $Table:ident {
        $($name:ident: $type:ty = $default:expr, $allowed:expr, $meaning:literal;)*
    })*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        pub struct $Table { $(#[doc = $meaning] pub $name: $type,)* }

        impl $Table {
            pub fn settings() -> Vec<$crate::settings::Setting> {
                vec![$($crate::settings::Setting {
                    key: concat!(stringify!($table), ".", stringify!($name)).to_owned(),
                    default: $default.into(),
                    allowed: $allowed,
                    meaning: $meaning,
                },)*]
            }
        }

        impl Default for $Table {
            fn default() -> $Table {
                $crate::settings::defaults($Table::settings())
            }
        }
    )*};
}
