//! The models that an export has compiled into its library.

use nutcracker_engine::game::RuleTable;
use nutcracker_engine::{GameList, Games, Model};

/// The rules of a model as JSON, and the content of its file.
type Builtin = (&'static str, &'static [u8]);

/// The games, with these models as `builtin`, and the first one's rules as the default.
pub fn with_models<L: GameList>(mut games: Games<L>, models: &[Builtin]) -> Games<L> {
    let parse = |&(rules, bytes): &Builtin| {
        let rules = serde_json::from_str(rules).expect("an export has written the rules");
        (RuleTable(rules), bytes)
    };
    let models = Vec::from_iter(models.iter().map(parse));
    let catalog = games.with_default(models[0].0.clone());
    games.catalog = catalog.with_builtin(move |_, wanted| {
        // For other rules the first is given, and the caller says how they differ.
        let found = models.iter().find(|(rules, _)| rules == wanted);
        Model::from_bytes(found.unwrap_or(&models[0]).1)
    });
    games
}
