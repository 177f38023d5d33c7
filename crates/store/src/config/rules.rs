//! Finds the rules that a list of sources asks for.
//!
//! Rules are resolved before the other settings, because the defaults of those depend on the game.

use std::path::Path;

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::{Catalog, Error, Result, ensure};

use super::overrides::{Override, Overrides, PRESET, as_text};
use super::settings;

impl Overrides {
    /// The argument of `--rules`: a preset, or a file of which only `[rules]` counts.
    pub fn of_rules(argument: &str, place: &str, catalog: &Catalog) -> Result<Overrides> {
        let path = Path::new(argument);
        let looks_like_file = path.is_file() || argument.contains(['.', '/']);
        if catalog.preset(argument).is_ok() || !looks_like_file {
            return Ok(Overrides::setting(PRESET, argument, place));
        }
        let mut file = Overrides::read(path)?;
        // The other keys are not used, but a mistake in them is still reported.
        file.values(&settings::all(catalog))?;
        file.entries.retain(|entry| entry.rule_name().is_some());
        ensure!(!file.entries.is_empty(), "{argument} has no [rules] table");
        // The file describes whole rules, so nothing of an earlier source may show through.
        if !file.sets(PRESET)
            && let Some(first) = catalog.preset_names().first()
        {
            file.entries.push(Override::new(PRESET, first, argument));
        }
        Ok(file)
    }

    /// Applies each source in turn to the catalog's rules. A preset replaces all the rules so far,
    /// and the other keys of its source then override it.
    pub fn rules(catalog: &Catalog, sources: &[Overrides]) -> Result<RuleTable> {
        let settings = settings::all(catalog);
        let mut rules = catalog.rules.clone();
        let mut applied = Vec::new();
        for source in sources {
            // A stored configuration repeats its run's rules. This program need not know their
            // game, and so could not check them.
            if source.unchecked_rules() == rules {
                continue;
            }
            for entry in source.entries.iter().filter(|entry| entry.key == PRESET) {
                rules = catalog
                    .preset(&as_text(&entry.value))
                    .map_err(|error| entry.locate(error.at(PRESET).about_key(PRESET)))?;
            }
            for entry in source.entries.iter().filter(|entry| entry.key != PRESET) {
                let Some(name) = entry.rule_name() else {
                    continue;
                };
                match entry.checked_value(&settings) {
                    Ok(value) => {
                        rules.0.insert(name.to_owned(), value);
                        applied.push(entry);
                    }
                    // A printed file also lists the rules that a game does not let users set.
                    Err(_) if rules.0.get(name).map(as_text) == Some(as_text(&entry.value)) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        if applied.is_empty() {
            return Ok(rules);
        }
        catalog
            .complete(&rules)
            .map_err(|error| locate(error, &applied))
    }

    /// The keys under `[rules]`, with their values as they were given.
    fn unchecked_rules(&self) -> RuleTable {
        let mut rules = RuleTable::default();
        for entry in &self.entries {
            if let Some(name) = entry.rule_name() {
                rules.0.insert(name.to_owned(), entry.value.clone());
            }
        }
        rules
    }
}

/// Adds to a game's error the place where the key at fault was last set. If the user set none of
/// the error's keys, it is the place of the last rule that they did set.
fn locate(error: Error, applied: &[&Override]) -> Error {
    let last_to_set = |key: &String| applied.iter().rfind(|entry| entry.key == *key);
    let at_fault = error.keys().iter().find_map(last_to_set);
    match at_fault.or(applied.last()) {
        Some(entry) => entry.locate(error),
        None => error,
    }
}
