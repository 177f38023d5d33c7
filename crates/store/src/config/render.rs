//! A configuration as a commented file.

use nutcracker_engine::settings::{Allowed, Setting};

use super::Config;
use super::settings::{self, TABLES};

impl Config {
    /// The whole configuration with its comments, as a file that `--config` reads.
    pub fn to_toml(&self) -> String {
        let mut flat = self.flat();
        let rule_settings = self
            .catalog
            .game(&self.rules)
            .map_or(Vec::new(), |game| game.rule_settings());
        for Setting { key, default, .. } in rule_settings
            .into_iter()
            .filter(|setting| !setting.default.is_null())
        {
            flat.entry(key).or_insert(default);
        }
        let settings = settings::all(&self.catalog);
        let find = |key: &str| settings.iter().find(|setting| setting.key == key);
        // A preset's name, and a rule that cannot be set, have no line in the table.
        let unlisted = flat
            .keys()
            .map(String::as_str)
            .filter(|key| find(key).is_none());
        let keys: Vec<&str> = unlisted
            .chain(settings.iter().map(|setting| setting.key.as_str()))
            .collect();
        let mut file = heading(&self.catalog.preset_names());
        for table in TABLES {
            file += &format!("\n[{table}]\n");
            for &key in &keys {
                if let (Some(name), Some(value)) =
                    (key.strip_prefix(&format!("{table}.")), flat.get(key))
                {
                    file.extend(find(key).map(comment));
                    // These values are written alike in JSON and in TOML.
                    file += &format!("{name} = {value}\n");
                }
            }
        }
        file
    }
}

fn heading(presets: &[&str]) -> String {
    let mut heading =
        "# A nutcracker configuration. A file for `--config` needs only the keys that it changes.\n".to_owned();
    if let [first @ .., last] = presets
        && !first.is_empty()
    {
        heading += &format!(
            "# Under [rules], `preset` picks {} or {last}; other keys then override it.\n",
            first.join(", ")
        );
    }
    heading
}

fn comment(setting: &Setting) -> String {
    let range = match setting.allowed {
        Allowed::Whole(least, most) if most > u32::MAX.into() => format!(" ({least} or more)"),
        Allowed::Whole(least, most) => format!(" ({least} to {most})"),
        Allowed::Real(least, most) => format!(" ({least} to {most})"),
        Allowed::OneOf(words) => format!(" ({})", words.join(", ")),
        Allowed::Flag | Allowed::Names | Allowed::Count => String::new(),
    };
    format!("# {}{range}\n", setting.meaning)
}
