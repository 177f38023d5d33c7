//! The Universal Game Interface, both ways.

pub(crate) mod command;
pub(crate) mod go;
pub(crate) mod info;

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::{Catalog, Result};
use nutcracker_store::config::Overrides;

/// The value of the option `Rules`: a preset's name, or `key=value` words.
pub(crate) fn format_rules(catalog: &Catalog, rules: &RuleTable) -> String {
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
