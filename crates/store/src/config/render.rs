//! Writes a configuration as a commented TOML file.

use nutcracker_engine::settings::{Allowed, Setting};

use super::Config;
use super::flat::{Flat, name_in};
use super::settings::{self, TABLES};

impl Config {
    /// The whole configuration with its comments, as a file that `--config` reads.
    pub fn to_toml(&self) -> String {
        let values = self.flat_with_optional_rules();
        let settings = settings::all(&self.catalog);
        let setting_of = |key: &str| settings.iter().find(|setting| setting.key == key);

        // The preset's name and the rules that cannot be set are not declared. They come first.
        let mut keys: Vec<&String> = values.keys().collect();
        keys.retain(|key| setting_of(key).is_none());
        keys.extend(settings.iter().map(|setting| &setting.key));

        let mut file = heading(&self.catalog.preset_names());
        for table in TABLES {
            file += &format!("\n[{table}]\n");
            for &key in &keys {
                let (Some(name), Some(value)) = (name_in(table, key), values.get(key)) else {
                    continue;
                };
                if let Some(setting) = setting_of(key) {
                    file += &comment(setting);
                }
                // These values are written alike in JSON and in TOML.
                file += &format!("{name} = {value}\n");
            }
        }
        file
    }

    /// Also has the rules that a game's table leaves out while they are at their defaults.
    fn flat_with_optional_rules(&self) -> Flat {
        let mut flat = self.flat();
        if let Ok(game) = self.catalog.game(&self.rules) {
            for setting in game.rule_settings() {
                if !setting.default.is_null() {
                    flat.entry(setting.key).or_insert(setting.default);
                }
            }
        }
        flat
    }
}

fn heading(presets: &[&str]) -> String {
    let mut heading = String::from(
        "# A nutcracker configuration. A file for `--config` needs only the keys that it \
         changes.\n",
    );
    if let Some((last, others)) = presets.split_last()
        && !others.is_empty()
    {
        heading += &format!(
            "# Under [rules], `preset` picks {} or {last}; other keys then override it.\n",
            others.join(", ")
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
