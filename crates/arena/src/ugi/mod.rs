//! The lines of the Universal Game Interface (UGI), which is UCI for games other than chess.
//!
//! Both sides of the protocol use this: our own engine, and the player that drives an external one.

pub mod command;
pub mod go;
pub mod info;

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::{Catalog, Result, ensure};
use nutcracker_store::config::Overrides;

/// The value of the option `Rules`: a preset's name, or `key=value` words.
pub fn format_rules(catalog: &Catalog, rules: &RuleTable) -> String {
    if let Some(name) = catalog.name_of(rules) {
        return name.to_owned();
    }
    let mut settings = Vec::new();
    for (key, value) in &rules.0 {
        settings.push(format!("{key}={}", value.to_string().trim_matches('"')));
    }
    settings.join(" ")
}

/// The inverse of [`format_rules`].
fn parse_rules(catalog: &Catalog, written: &str) -> Result<RuleTable> {
    let setting = |word: &str| {
        if word.contains('=') {
            format!("rules.{word}")
        } else {
            format!("rules.preset={word}")
        }
    };
    let settings: Vec<String> = written.split_whitespace().map(setting).collect();
    ensure!(
        !settings.is_empty(),
        "Rules needs a preset's name, or key=value words"
    );
    // The words change the first preset, so they mean the same whatever the engine plays now.
    let base = match catalog.presets().next() {
        Some((_, rules)) => rules,
        None => &catalog.rules,
    };
    let overrides = Overrides::assignments(&settings)?;
    Overrides::rules(&catalog.with_default(base.clone()), &[overrides])
}
