//! The Universal Game Interface, both ways.

mod command;
pub mod engine;
mod external;
mod go;
mod info;
mod named_files;
mod process;

pub use external::ExternalEngine;
pub use named_files::hashes_of_files;
use nutcracker_engine::game::RuleTable;
use nutcracker_engine::{Catalog, Result};
use nutcracker_store::config::Overrides;
pub use process::words;

/// The value of the option `Rules`: a preset's name, or `key=value` words.
fn format_rules(catalog: &Catalog, rules: &RuleTable) -> String {
    let settings = rules
        .0
        .iter()
        .map(|(key, value)| format!("{key}={}", value.to_string().trim_matches('"')));
    catalog
        .name_of(rules)
        .map_or_else(|| settings.collect::<Vec<_>>().join(" "), str::to_owned)
}

fn parse_rules(catalog: &Catalog, written: &str) -> Result<RuleTable> {
    let setting = |word: &str| {
        if word.contains('=') {
            format!("rules.{word}")
        } else {
            format!("rules.preset={word}")
        }
    };
    let settings: Vec<String> = written.split_whitespace().map(setting).collect();
    nutcracker_engine::ensure!(
        !settings.is_empty(),
        "Rules needs a preset's name, or key=value words"
    );
    let usual = catalog
        .presets()
        .next()
        .map_or(&catalog.rules, |preset| preset.1);
    Overrides::rules(
        &catalog.with_default(usual.clone()),
        &[Overrides::assignments(&settings)?],
    )
}
