//! A game from outside the library that goes round in circles, and does not say so.

use nutcracker::game::{Board, Ending, Game, RuleTable, Side, check_conformance};
use nutcracker::{Error, Result};

/// A token on a ring of four cells. The mover steps on, or leaves the ring and loses.
#[derive(Clone)]
struct Ring {
    has_loops: bool,
}

const LEAVE: u32 = 1;

impl Game for Ring {
    /// The cell, and whether the last mover has left.
    type Position = (u32, bool);
    type Turn = u32;

    fn rules(&self) -> RuleTable {
        RuleTable::named("ring")
    }

    fn start(&self) -> (u32, bool) {
        (0, false)
    }

    fn mover(&self, position: &(u32, bool)) -> Side {
        [Side::White, Side::Black][position.0 as usize % 2]
    }

    fn turns(&self, position: &(u32, bool), turns: &mut Vec<u32>) {
        let is_last = !self.has_loops && position.0 == 3;
        turns.extend((u32::from(is_last)..=LEAVE).filter(|_| !position.1));
    }

    fn play(&self, position: &(u32, bool), turn: u32) -> (u32, bool) {
        ((position.0 + 1) % 4, turn == LEAVE)
    }

    fn ending(&self, position: &(u32, bool)) -> Option<Ending> {
        position.1.then(|| Ending::win(self.mover(position), "left"))
    }

    fn key(&self, position: &(u32, bool)) -> u64 {
        u64::from(2 * position.0) + u64::from(position.1)
    }

    fn encode_turn(&self, turn: u32) -> u32 {
        turn
    }

    fn turn_codes(&self) -> usize {
        2
    }

    fn format_turn(&self, turn: u32) -> String {
        ["step", "leave"][turn as usize].to_owned()
    }

    fn format_position(&self, position: &(u32, bool)) -> String {
        self.key(position).to_string()
    }

    fn parse_position(&self, text: &str) -> Result<(u32, bool)> {
        text.parse().map(|key: u32| (key / 2, key % 2 == 1)).map_err(Error::input)
    }

    fn board(&self) -> Board {
        Board::new(2, 2, 1)
    }

    fn cells(&self, position: &(u32, bool), mut mark: impl FnMut(usize, usize)) {
        mark(0, position.0 as usize);
    }
}

#[test]
fn the_check_names_keys_that_recur() {
    check_conformance(&Ring { has_loops: false }, 100).unwrap();
    let error = check_conformance(&Ring { has_loops: true }, 100).unwrap_err().to_string();
    assert!(error.contains("recurs") && error.contains("quiet_turns"), "{error}");
}

#[cfg(feature = "torch")]
#[test]
fn training_refuses_such_a_game_and_a_search_of_it_ends() {
    use nutcracker::game::History;
    use nutcracker::players::{Bot, Limit};

    let train = |game: &Ring| {
        let folder = tempfile::tempdir().unwrap();
        nutcracker::training::Trainer::new(game, &nutcracker::Config::new(game), folder.path()).iterations(1).run()
    };
    let game = Ring { has_loops: true };
    assert!(train(&game).unwrap_err().to_string().contains("quiet_turns"));
    let model = train(&Ring { has_loops: false }).unwrap().model;
    let analysis = Bot::new(&game, &model).unwrap().analyze(&History::new(&game), Limit::simulations(500)).unwrap();
    assert!(analysis.best != LEAVE && analysis.value.abs() < 0.1, "{analysis:?}");
}
