//! The page's JavaScript, CSS and HTML, embedded as text for `serve` and for the exports.
//!
//! The page knows no rule of the game: it asks the engine, through the requests of the crate `api`.

use nutcracker_engine::game::DynGame;
use serde_json::json;

/// Names and contents of files in `assets`.
macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("assets/", $name)))),*]
    };
}

/// The name of the file that a browser opens.
pub const INDEX: &str = "index.html";

#[rustfmt::skip]
const PAGE: &[(&str, &str)] = embed![
    "app.js", "board.css", "board.js", "caching.js", "dialogs.js", "dom.js", "editor.js",
    "engine.js", "english.js", "exchange.js", "game.js", "geometry.js", "identity.js",
    "importing.js", "index.html", "look.js", "moves.js", "notation.js", "notice.js",
    "nutcrackers-look.js", "nutcrackers-picker.js", "nutcrackers-pieces.js", "opening.js",
    "own-texts.js", "plain-look.js", "plain-picker.js", "plain-pieces.js", "records.js",
    "review.js", "session.js", "store.js", "style.css", "ukrainian.js", "undoing.js", "versions.js",
    "view.js", "words.js",
];

/// The names and the contents of the page's files.
pub type Page = Vec<(&'static str, String)>;

/// The page for a game.
pub fn page(game: &DynGame) -> Page {
    let name = json!(game.rules().game_name());
    let for_game = |file: &str, text: &str| match file {
        _ if game.has_own_look() => text.to_owned(),
        "identity.js" => text.replace(r#"OTHER_GAME = """#, &format!("OTHER_GAME = {name}")),
        // The script fills the name in, as text.
        INDEX => text.replace(">Nutcrackers<", "><"),
        _ => text.to_owned(),
    };
    PAGE.iter()
        .map(|&(file, text)| (file, for_game(file, text)))
        .collect()
}

/// The module for JavaScript, which the page of an exported site uses too.
pub const MODULE: &[(&str, &str)] = embed![
    "connection.js",
    "host.js",
    "nutcracker.d.ts",
    "nutcracker.js",
    "offers.js",
    "worker.js"
];
pub const WORKER: &str = include_str!("assets/worker.js");
pub const SERVICE_WORKER: &str = include_str!("assets/offline.js");

#[cfg(test)]
mod tests {
    use nutcracker_engine::refusal::Refusal;

    use super::*;

    #[test]
    fn each_error_of_the_engine_has_words_in_both_languages() {
        for language in ["english.js", "ukrainian.js"] {
            let (_, words) = PAGE.iter().find(|file| file.0 == language).unwrap();
            let own = nutcracker_games::Refusal::all()
                .into_iter()
                .map(|refusal| json!(refusal));
            for refusal in Refusal::all()
                .iter()
                .map(|refusal| json!(refusal))
                .chain(own)
            {
                let key = format!("  error_{}:", refusal["code"].as_str().unwrap());
                let (_, rest) = words
                    .split_once(&key)
                    .unwrap_or_else(|| panic!("{language} has no words for {refusal}"));
                let line = rest.trim_start().lines().next().unwrap();
                for name in line
                    .split('{')
                    .skip(1)
                    .filter_map(|rest| rest.split('}').next())
                {
                    assert!(
                        !refusal["values"][name].is_null(),
                        "{language}: {refusal} has no value `{name}`"
                    );
                }
                assert_eq!(
                    line.contains(['а', 'е', 'и', 'і', 'о']),
                    language == "ukrainian.js",
                    "{line}"
                );
            }
        }
    }
}
