//! The rules. Replace them with your own, and keep the name `MyGame`.
//!
//! In this game the players take turns to put a stone on a board of 5 by 5, and four in a row win.

use nutcracker::Result;
use nutcracker::game::{Bits, Board, Ending, Game, Look, RuleTable, Side, notation};

const SIZE: usize = 5;
const CELLS: usize = SIZE * SIZE;
const LETTERS: [char; 2] = ['X', 'o'];

#[derive(Clone)]
pub struct MyGame;

/// Everything that decides what may happen next. It must be a small value that is `Copy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// White's stones and Black's, with bit `row * SIZE + column` for each.
    stones: [u64; 2],
    mover: Side,
}

impl Position {
    fn empty_cells(&self) -> u64 {
        let board = (1 << CELLS) - 1;
        board & !(self.stones[0] | self.stones[1])
    }
}

fn has_four_in_a_row(stones: u64) -> bool {
    const FIRST_COLUMN: u64 = 0b00001_00001_00001_00001_00001;
    const LEFT: u64 = FIRST_COLUMN | FIRST_COLUMN << 1;
    // The step to a line's next cell, and the cells from which such a line stays on the board.
    let directions = [
        (1, LEFT),
        (SIZE + 1, LEFT),
        (SIZE, u64::MAX),
        (SIZE - 1, LEFT << 3),
    ];
    directions.into_iter().any(|(step, starts)| {
        starts & stones & stones >> step & stones >> (2 * step) & stones >> (3 * step) != 0
    })
}

impl Game for MyGame {
    type Position = Position;
    /// The cell of the new stone.
    type Turn = usize;

    /// Models and runs store this name. Give another game another name.
    fn rules(&self) -> RuleTable {
        RuleTable::named("my-game")
    }

    fn start(&self) -> Position {
        Position {
            stones: [0, 0],
            mover: Side::White,
        }
    }

    fn mover(&self, position: &Position) -> Side {
        position.mover
    }

    /// Appends the legal turns. A game that is over has none.
    fn turns(&self, position: &Position, turns: &mut Vec<usize>) {
        if self.ending(position).is_none() {
            turns.extend(Bits(position.empty_cells()));
        }
    }

    fn play(&self, position: &Position, cell: usize) -> Position {
        let mut next = *position;
        next.stones[position.mover as usize] |= 1 << cell;
        next.mover = position.mover.other();
        next
    }

    /// `None` while the game goes on. Every game must end.
    fn ending(&self, position: &Position) -> Option<Ending> {
        let last_mover = position.mover.other();
        if has_four_in_a_row(position.stones[last_mover as usize]) {
            return Some(Ending::win(last_mover, "four"));
        }
        (position.empty_cells() == 0).then(|| Ending::draw("full"))
    }

    /// The columns, the rows and the number of planes.
    fn board(&self) -> Board {
        Board::new(SIZE, SIZE, 2)
    }

    /// What the network sees: the mover's stones in plane 0, and the opponent's in plane 1.
    fn cells(&self, position: &Position, mut mark: impl FnMut(usize, usize)) {
        let sides = [position.mover, position.mover.other()];
        for (plane, side) in sides.into_iter().enumerate() {
            Bits(position.stones[side as usize]).for_each(|cell| mark(plane, cell));
        }
    }

    fn format_position(&self, position: &Position) -> String {
        let mut letters = ['.'; CELLS];
        for (stones, letter) in position.stones.into_iter().zip(LETTERS) {
            Bits(stones).for_each(|cell| letters[cell] = letter);
        }
        notation::format_board(&letters, position.mover, self.board(), "Xo")
    }

    fn parse_position(&self, text: &str) -> Result<Position> {
        let (letters, mover) = notation::parse_board(text, self.board(), "Xo")?;
        let stones = LETTERS.map(|letter| {
            let cells = (0..CELLS).filter(|&cell| letters[cell] == letter);
            cells.map(|cell| 1 << cell).sum()
        });
        Ok(Position { stones, mover })
    }

    /// This one is optional. It is for the page in the browser.
    fn look(&self) -> Look {
        Look::squares().with_rule("Put four stones in a row, a column or a diagonal.")
    }
}

#[cfg(test)]
mod tests {
    use nutcracker::game::{History, Outcome, check_conformance};

    use super::*;

    /// Plays random games, and checks that the methods agree with each other.
    #[test]
    fn the_rules_are_consistent() {
        check_conformance(&MyGame, 200).unwrap();
    }

    #[test]
    fn a_line_wins_unless_it_leaves_the_board() {
        let outcome = |turns| {
            let history = History::parse(&MyGame, None, turns).unwrap();
            history.ending().map(|ending| ending.outcome)
        };
        let white_wins = Some(Outcome::won_by(Side::White));
        assert_eq!(outcome("e2 a1 d3 a2 c4 a3 b5"), white_wins);
        assert_eq!(outcome("c1 a5 d1 b5 e1 c5 a2"), None);
    }
}
