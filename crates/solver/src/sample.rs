//! Solved positions in which a mistake is possible, and their lines in a file.

use std::collections::{BTreeMap, HashSet};

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::{Catalog, Error, Result, ensure, limits, random, text};
use rand::seq::{IndexedRandom, SliceRandom};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Solution;
use super::positions::{Positions, QuietRule};

const VERSION: u32 = 1;
/// After so many random games in a row without a new position, there are hardly any left.
const FRUITLESS_GAMES: u32 = 2000;

/// A position with the exact result of each legal turn.
pub struct Solved<G: Game> {
    pub history: History<G>,
    /// 1, 0 or -1 for the player to move.
    pub outcomes: Vec<(G::Turn, i32)>,
    /// The name of the test set that its file puts it in, if any.
    pub set: Option<String>,
}

/// One line of a file of solved positions.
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

/// The outcomes are read as floats, because a data frame writes `1.0` in a column that has `null`.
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

/// Up to `count` positions in which a mistake is possible, each from another random game that goes
/// on from `root`. No two are mirror images.
pub fn sample<G: Game>(
    solution: &Solution,
    root: &History<G>,
    count: usize,
    seed: u64,
) -> Vec<Solved<G>> {
    let game = root.game();
    let keys = Positions {
        game,
        quiet_rule: QuietRule::NoEffect,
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
        fruitless += 1;
        for position in positions {
            let solved = Solved::new(solution, History::from_position(game, position));
            if solved.allows_a_mistake() && taken.insert(keys.key(&keys.canonical(&position))) {
                sample.push(solved);
                fruitless = 0;
                break;
            }
        }
    }
    sample
}

impl<G: Game> Solved<G> {
    fn new(solution: &Solution, history: History<G>) -> Solved<G> {
        Solved {
            outcomes: solution.outcomes(&history),
            history,
            set: None,
        }
    }

    fn outcome_of(&self, turn: G::Turn) -> Option<i32> {
        let &(_, outcome) = self.outcomes.iter().find(|&&(listed, _)| listed == turn)?;
        Some(outcome)
    }

    /// Whether another turn has a better result.
    pub fn is_mistake(&self, turn: G::Turn) -> bool {
        let best = self.outcomes.iter().map(|&(_, outcome)| outcome).max();
        self.outcome_of(turn) < best
    }

    fn allows_a_mistake(&self) -> bool {
        self.outcomes.iter().any(|&(turn, _)| self.is_mistake(turn))
    }

    pub fn to_json(&self, catalog: &Catalog) -> Value {
        let game = self.history.game();
        let mut outcomes = Map::new();
        for &(turn, outcome) in &self.outcomes {
            outcomes.insert(game.format_turn(turn), outcome.into());
        }
        json!({
            "version": VERSION,
            "rules": catalog.to_record(&game.rules()),
            "position": game.format_position(self.history.position()),
            "outcomes": outcomes,
        })
    }

    /// Reads one line of a file. It must give the outcome of every legal turn.
    pub fn parse(game: &G, line: &str, catalog: &Catalog) -> Result<Solved<G>> {
        let line: Line = serde_json::from_str(line)
            .map_err(|cause| Error::input(format!("this is no solved position: {cause}")))?;
        limits::check_version("solved position", line.version, VERSION)?;
        if let Some(rules) = &line.rules {
            let rules = catalog.of_record(rules)?;
            rules.expect_same("the position", &game.rules(), "the player")?;
        }
        let turns = line.turns.unwrap_or_default();
        let history = History::parse(game, line.position.as_deref(), &turns)?;
        history.expect_unfinished()?;

        let mut outcomes = Vec::new();
        for (word, outcome) in line.outcomes.with_turns(game) {
            let Some(outcome) = outcome else { continue };
            ensure!(
                [-1.0, 0.0, 1.0].contains(&outcome),
                "the outcome of {} is {outcome}, not 1, 0 or -1",
                text::quoted(&word)
            );
            outcomes.push((history.parse_turn(&word)?, outcome as i32));
        }
        let solved = Solved {
            history,
            outcomes,
            set: line.set,
        };
        for turn in solved.history.legal_turns() {
            ensure!(
                solved.outcome_of(turn).is_some(),
                "`outcomes` lacks the legal turn {}",
                game.format_turn(turn)
            );
        }
        Ok(solved)
    }
}

impl Outcomes {
    /// Each outcome after the text of its turn.
    fn with_turns<G: Game>(self, game: &G) -> Vec<(String, Option<f64>)> {
        match self {
            Outcomes::ByTurn(outcomes) => outcomes.into_iter().collect(),
            Outcomes::Listed(outcomes) => {
                let turns = game.all_turns().unwrap_or_default();
                turns.into_iter().zip(outcomes).collect()
            }
        }
    }
}
