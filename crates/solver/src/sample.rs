//! Solved positions in which a mistake is possible, and their lines in a file.

use std::collections::{BTreeMap, HashSet};

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::{Catalog, Error, Result, ensure, limits, random, text};
use rand::seq::{IndexedRandom, SliceRandom};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Solution;
use super::positions::{Clock, Positions};

const VERSION: u32 = 1;
/// After so many random games in a row without a new position, there are hardly any left.
const FRUITLESS_GAMES: u32 = 2000;

/// A position with the exact result of each legal turn.
pub struct Solved<G: Game> {
    pub history: History<G>,
    /// 1, 0 or -1 for the player to move.
    pub outcomes: Vec<(G::Turn, i32)>,
    /// The part of its file that it belongs to.
    pub set: Option<String>,
}

#[derive(Deserialize)]
struct Line {
    #[serde(default)]
    version: u64,
    rules: Option<Value>,
    position: Option<String>,
    turns: Option<String>,
    outcomes: Outcomes,
    set: Option<String>,
}

/// A tool that writes tables gives `1.0` for 1 where a column also has `null`.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "`outcomes` must map each legal turn to 1, 0 or -1"
)]
enum Outcomes {
    ByTurn(BTreeMap<String, Option<f64>>),
    /// In the order of [`Game::all_turns`], with `null` for those that are not legal.
    Listed(Vec<Option<f64>>),
}

/// Up to so many, one from each random game that goes on from `root`. None is another's mirror
/// image.
pub fn sample<G: Game>(
    solution: &Solution,
    root: &History<G>,
    count: usize,
    seed: u64,
) -> Vec<Solved<G>> {
    let game = root.game();
    let keys = Positions {
        game,
        clock: Clock::Nothing,
    };
    let mut random = random::stream("solved positions", &[seed]);
    let mut taken = HashSet::new();
    let mut sample = Vec::new();
    let mut fruitless = 0;
    while sample.len() < count && fruitless < FRUITLESS_GAMES {
        let mut played = History::from_position(game, *root.position());
        while let Some(&turn) = played.legal_turns().choose(&mut random) {
            played.play(turn);
        }
        let mut positions = played.positions()[..played.turns().len()].to_vec();
        positions.shuffle(&mut random);
        let solve = |position| {
            let history = History::from_position(game, position);
            let solved = Solved {
                outcomes: solution.outcomes(&history),
                history,
                set: None,
            };
            let is_open = solved
                .outcomes
                .iter()
                .any(|&(turn, _)| solved.is_mistake(turn));
            (is_open && taken.insert(keys.key(&keys.plain(&position)))).then_some(solved)
        };
        let found = positions.into_iter().find_map(solve);
        fruitless = if found.is_some() { 0 } else { fruitless + 1 };
        sample.extend(found);
    }
    sample
}

impl<G: Game> Solved<G> {
    /// Whether another turn has a better result.
    pub fn is_mistake(&self, turn: G::Turn) -> bool {
        let own = self
            .outcomes
            .iter()
            .find(|entry| entry.0 == turn)
            .map(|entry| entry.1);
        self.outcomes.iter().any(|entry| Some(entry.1) > own)
    }

    pub fn to_json(&self, catalog: &Catalog) -> Value {
        let game = self.history.game();
        let outcomes = self
            .outcomes
            .iter()
            .map(|&(turn, outcome)| (game.format_turn(turn), outcome.into()));
        json!({
            "version": VERSION, "rules": catalog.to_record(&game.rules()),
            "position": game.format_position(self.history.position()), "outcomes": Map::from_iter(outcomes),
        })
    }

    pub fn parse(game: &G, line: &str, catalog: &Catalog) -> Result<Solved<G>> {
        let line: Line = serde_json::from_str(line)
            .map_err(|cause| Error::input(format!("this is no solved position: {cause}")))?;
        limits::check_version("solved position", line.version, VERSION)?;
        if let Some(rules) = &line.rules {
            catalog
                .of_record(rules)?
                .expect_same("the position", &game.rules(), "the player")?;
        }
        let history = History::parse(
            game,
            line.position.as_deref(),
            &line.turns.unwrap_or_default(),
        )?;
        history.expect_unfinished()?;
        let named: Vec<(String, Option<f64>)> = match line.outcomes {
            Outcomes::ByTurn(outcomes) => outcomes.into_iter().collect(),
            Outcomes::Listed(outcomes) => game
                .all_turns()
                .unwrap_or_default()
                .into_iter()
                .zip(outcomes)
                .collect(),
        };
        let mut outcomes = Vec::new();
        for (word, outcome) in named
            .iter()
            .filter_map(|(word, outcome)| Some((word, (*outcome)?)))
        {
            ensure!(
                [-1.0, 0.0, 1.0].contains(&outcome),
                "the outcome of {} is {outcome}, not 1, 0 or -1",
                text::quoted(word)
            );
            outcomes.push((history.parse_turn(word)?, outcome as i32));
        }
        let missing = history
            .legal_turns()
            .into_iter()
            .find(|&turn| outcomes.iter().all(|entry| entry.0 != turn));
        missing.map_or(
            Ok(Solved {
                history,
                outcomes,
                set: line.set,
            }),
            |turn| {
                Err(Error::input(format!(
                    "`outcomes` lacks the legal turn {}",
                    game.format_turn(turn)
                )))
            },
        )
    }
}
