//! The Universal Game Interface, both ways.

mod command;
pub mod engine;
mod external;
mod named_files;
mod process;

pub use external::ExternalEngine;
pub use named_files::hashes_of_files;
pub use process::words;

use crate::Result;
use crate::config::Layer;
use crate::game::RuleTable;
use crate::game::registry::{self, AnyGame};

/// The value of the option `Rules`: a preset's name, or `key=value` words.
fn format_rules(rules: &RuleTable) -> String {
    let settings = rules.0.iter().map(|(key, value)| format!("{key}={}", value.to_string().trim_matches('"')));
    registry::name_of(rules).map_or_else(|| settings.collect::<Vec<_>>().join(" "), str::to_owned)
}

fn parse_rules(written: &str) -> Result<RuleTable> {
    let setting =
        |word: &str| if word.contains('=') { format!("rules.{word}") } else { format!("rules.preset={word}") };
    let settings: Vec<String> = written.split_whitespace().map(setting).collect();
    crate::error::ensure!(!settings.is_empty(), "Rules needs a preset's name, or key=value words");
    Layer::rules(&AnyGame::preset("base")?.rules(), &[Layer::assignments(&settings)?])
}
