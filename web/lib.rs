//! The page's JavaScript, CSS and HTML, embedded as text for `serve` and for the exports.
//!
//! The page knows no rule of the game: it asks the engine, through the requests of the crate `api`.

/// Names and contents of files in `assets`.
macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("assets/", $name)))),*]
    };
}

pub const INDEX: &str = include_str!("assets/index.html");

#[rustfmt::skip]
pub const PAGE: &[(&str, &str)] = embed![
    "app.js", "board.css", "board.js", "caching.js", "dialogs.js", "dom.js", "editor.js",
    "engine.js", "english.js", "exchange.js", "game.js", "importing.js", "moves.js", "notation.js",
    "notice.js", "opening.js", "picker.js", "records.js", "review.js", "session.js", "store.js",
    "style.css", "ukrainian.js", "undoing.js", "versions.js", "view.js", "words.js",
];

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
    use serde_json::json;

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
