//! Tests of how sources of settings combine.

use nutcracker_engine::settings::Allowed;
use nutcracker_testing::catalog;

use super::*;

fn usual() -> Config {
    Config::defaults(&catalog())
}

#[test]
fn the_base_file_is_what_config_prints() {
    assert_eq!(
        include_str!("../../../../configs/base.toml"),
        usual().to_toml(),
        "write it again: nutcracker config > configs/base.toml"
    );
}

#[test]
fn a_width_stays_fixed_unless_its_growth_was_chosen() {
    let printed = usual().to_toml();
    let short_file =
        "growth.width = 128\n[network]\narchitecture = 'sparse'\nwidth = 64\nblocks = 4";
    for (earlier, grown) in [
        ("", 32),
        (&printed[..], 32),
        ("network.width = 256", 32),
        ("growth.width = 128", 128),
        ("growth.width = 256", 256),
        ("growth.width = 128\nnetwork.width = 16", 128),
        (short_file, 128),
        (&printed.replace("width = 128", "width = 256"), 256),
    ] {
        let sources = [
            Overrides::parse(earlier, "").unwrap(),
            Overrides::setting("network.width", "32", ""),
        ];
        let config = usual().with(&sources).unwrap();
        assert_eq!(config.growth.width, grown, "{earlier}");
    }
    let mut config = usual();
    config.set("growth.width", "256").unwrap();
    config.set("network.width", "32").unwrap();
    assert_eq!(config.growth.width, 256);
}

#[test]
fn a_game_from_outside_the_library_gets_the_same_defaults() {
    let mut own = Config::defaults(&catalog().with_default(RuleTable::named("mine")));
    own.rules = usual().rules;
    let changes = own.changes(&usual());
    let keys: Vec<&String> = changes.iter().map(|(key, _, _)| key).collect();
    assert_eq!(keys, ["network.diagonals"]);
}

#[test]
fn an_error_in_the_rules_names_the_line_of_the_key_at_fault() {
    for (rules, start) in [
        ("columns = 9\nrows = 4", "my.toml:2: rules.columns is 9"),
        ("pieces = 4\nrows = 4", "my.toml:2: rules.captures_to_win"),
        ("rows = 4\ncolumns = 4", "my.toml:3: rules.pieces is 12"),
    ] {
        let file = Overrides::parse(&format!("[rules]\n{rules}"), "my.toml").unwrap();
        let error = Config::resolve(&catalog(), &[file]).unwrap_err();
        assert!(error.to_string().starts_with(start), "{error}");
    }
}

#[test]
fn each_setting_takes_its_default_and_its_limits_and_nothing_beyond() {
    for setting in settings::all(&catalog()) {
        let key = &setting.key;
        let takes = |value: String| usual().set(key, &value).is_ok();
        assert!(takes(setting.default.to_string()), "{key}");
        let (inside, outside) = match setting.allowed {
            Allowed::Whole(least, most) => (
                vec![least.to_string(), most.to_string()],
                vec![(i128::from(least) - 1).to_string(), (most + 1).to_string()],
            ),
            Allowed::Real(least, most) => (
                vec![least.to_string(), most.to_string()],
                vec![least.next_down().to_string(), most.next_up().to_string()],
            ),
            Allowed::OneOf(words) => (
                words.iter().map(|&word| word.to_owned()).collect(),
                vec!["other".to_owned()],
            ),
            _ => continue,
        };
        assert!(inside.into_iter().all(takes), "{key}");
        assert!(!outside.into_iter().any(takes), "{key}");
    }
}
