//! What the engine's tests share: settings from text, an endless game, and a new tree.

use nutcracker_engine::game::{Board, Ending, Game, History, Mirrors, RuleTable, Side, mix};
use nutcracker_engine::network::NetworkConfig;
use nutcracker_engine::search::{AtOnce, Evaluator, Graph, SearchConfig, Tree, Tuning, at_once};
use nutcracker_engine::{Error, Result};
use nutcracker_games::Nutcrackers;
use nutcracker_testing::{nutcrackers, table};
use serde_json::json;

pub struct Config {
    pub network: NetworkConfig,
    pub search: SearchConfig,
}

/// A game and its settings, from words as `--set` takes them.
pub fn setup(settings: &str) -> (Nutcrackers, Config) {
    let mut tables =
        json!({ "network": NetworkConfig::default(), "search": SearchConfig::default() });
    for name in ["network", "search"] {
        table(name, settings).for_each(|(key, value)| tables[name][key] = value);
    }
    let network = serde_json::from_value(tables["network"].take()).unwrap();
    let search = serde_json::from_value(tables["search"].take()).unwrap();
    (nutcrackers(settings), Config { network, search })
}

/// A tree whose root is expanded, with a transposition table for `nodes` nodes.
pub fn new_tree<G: Game>(
    history: &History<G>,
    tuning: Tuning,
    nodes: usize,
    evaluator: &mut impl Evaluator<G>,
) -> Tree<G> {
    let mut graph = Graph::default();
    graph.clear(nodes);
    let evaluator = &mut AtOnce(evaluator);
    at_once(Tree::new(
        &mut graph,
        history,
        Mirrors::default(),
        tuning,
        true,
        evaluator,
    ))
}

/// A game with so many turns in every position. It never ends and no two lines meet, so a search
/// has no shortcut in it.
#[derive(Clone)]
pub struct Endless {
    pub turns: u32,
    /// Whether every turn is a quiet one, or none is.
    pub is_quiet: bool,
    /// Whether the mover goes again after about a third of the turns.
    pub has_extra_turns: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub first_turn: Option<u32>,
    pub length: u32,
    pub hash: u64,
    pub mover: Side,
}

impl Game for Endless {
    type Position = Line;
    type Turn = u32;

    fn rules(&self) -> RuleTable {
        RuleTable::named("endless")
    }

    fn start(&self) -> Line {
        Line {
            first_turn: None,
            length: 0,
            hash: 1,
            mover: Side::White,
        }
    }

    fn mover(&self, line: &Line) -> Side {
        line.mover
    }

    fn turns(&self, _: &Line, turns: &mut Vec<u32>) {
        turns.extend(0..self.turns);
    }

    fn play(&self, line: &Line, turn: u32) -> Line {
        let hash = mix(mix(line.hash, 7), turn.into());
        let moves_again = self.has_extra_turns && hash.is_multiple_of(3);
        Line {
            first_turn: line.first_turn.or(Some(turn)),
            length: line.length + 1,
            hash,
            mover: if moves_again {
                line.mover
            } else {
                line.mover.other()
            },
        }
    }

    fn ending(&self, _: &Line) -> Option<Ending> {
        None
    }

    fn key(&self, line: &Line) -> u64 {
        line.hash
    }

    fn quiet_turns(&self, line: &Line) -> u32 {
        if self.is_quiet { line.length } else { 0 }
    }

    fn encode_turn(&self, turn: u32) -> u32 {
        turn
    }

    fn turn_codes(&self) -> usize {
        self.turns as usize
    }

    fn format_turn(&self, turn: u32) -> String {
        turn.to_string()
    }

    fn format_position(&self, line: &Line) -> String {
        format!("{line:?}")
    }

    fn parse_position(&self, _: &str) -> Result<Line> {
        Err(Error::input("no test writes a position"))
    }

    fn board(&self) -> Board {
        Board::new(1, 1, 1)
    }

    fn cells(&self, _: &Line, _: impl FnMut(usize, usize)) {}
}
