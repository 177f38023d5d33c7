//! Nutcrackers as a game that tells the toolkit less.

use nutcracker_engine::Result;
use nutcracker_engine::game::{Board, Ending, Foregone, Game, RuleTable, Side, list_turns};
use nutcracker_games::Nutcrackers;

type Position = <Nutcrackers as Game>::Position;

/// It lacks [`Game::without_quiet_turns`], and unless `has_limit` also the limit on quiet turns.
#[derive(Clone)]
pub struct Silent {
    pub game: Nutcrackers,
    pub has_limit: bool,
}

macro_rules! forward {
    ($($method:ident($($name:ident: $kind:ty),*) -> $result:ty;)*) => {
        $(fn $method(&self, $($name: $kind),*) -> $result { self.game.$method($($name),*) })*
    };
}

impl Game for Silent {
    type Position = Position;
    type Turn = <Nutcrackers as Game>::Turn;

    forward! {
        rules() -> RuleTable;
        start() -> Position;
        repetitions() -> u32;
        mover(position: &Position) -> Side;
        turns(position: &Position, turns: &mut Vec<Self::Turn>) -> ();
        play(position: &Position, turn: Self::Turn) -> Position;
        key(position: &Position) -> u64;
        quiet_turns(position: &Position) -> u32;
        encode_turn(turn: Self::Turn) -> u32;
        turn_codes() -> usize;
        format_turn(turn: Self::Turn) -> String;
        format_position(position: &Position) -> String;
        parse_position(text: &str) -> Result<Position>;
        board() -> Board;
        cells(position: &Position, mark: impl FnMut(usize, usize)) -> ();
    }

    fn ending(&self, position: &Position) -> Option<Ending> {
        self.game
            .ending(position)
            .filter(|ending| self.has_limit || ending.reason != "quiet")
    }

    /// A loss, if the opponent has a foregone result after every turn.
    fn foregone(&self, position: &Position) -> Option<Foregone> {
        let next = |turn| self.play(position, turn);
        let loses =
            |next: Position| self.ending(&next).is_none() && self.game.foregone(&next).is_some();
        list_turns(self, position)
            .into_iter()
            .map(next)
            .all(loses)
            .then_some(Foregone::Loss)
    }
}
