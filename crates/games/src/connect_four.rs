//! Connect Four on seven columns of six. It is solved, so a learner can be checked against the
//! truth.
//!
//! This file implements [`Game`]: first the required methods, and then the optional ones. The board
//! is in `position.rs`, and the hand-made inputs of the network are in `features.rs`. In a program
//! of your own, write `nutcracker` wherever these files have `nutcracker_engine`.

mod features;
mod position;

use nutcracker_engine::game::{
    Bits, Board, Ending, FeatureGroup, Foregone, Game, Look, RuleTable, Side, TurnCells,
    TurnFeatures, notation,
};
use nutcracker_engine::{Error, Result};
use position::{
    BOARD, BOTTOM_ROW, COLUMNS, Column, DIRECTIONS, Position, ROWS, bit_of_cell, cell_of_bit,
    fours_along, has_four, mirrored, winning_cells,
};

/// The game of Connect Four. Its turns are the columns `1` to `7`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConnectFour;

impl Game for ConnectFour {
    type Position = Position;
    type Turn = Column;

    const ALTERNATES: bool = true;

    // The rules.

    fn rules(&self) -> RuleTable {
        RuleTable::named("connect-four")
    }

    fn start(&self) -> Position {
        Position { own: 0, other: 0 }
    }

    #[inline(always)]
    fn mover(&self, position: &Position) -> Side {
        [Side::White, Side::Black][position.mover_colour()]
    }

    #[inline(always)]
    fn turns(&self, position: &Position, turns: &mut Vec<Column>) {
        if has_four(position.other) {
            return;
        }
        for bit in Bits(position.playable()) {
            turns.push(Column::of_bit(bit));
        }
    }

    #[inline(always)]
    fn play(&self, position: &Position, turn: Column) -> Position {
        position.after(turn)
    }

    #[inline(always)]
    fn ending(&self, position: &Position) -> Option<Ending> {
        if has_four(position.other) {
            Some(Ending::win(self.mover(position).other(), "four"))
        } else if position.empty() == 0 {
            Some(Ending::draw("full"))
        } else {
            None
        }
    }

    /// A column of `n` discs adds 2ⁿ - 1 to the mover's discs there, which are below 2ⁿ. So the sum
    /// tells both the column's height and its contents, and never carries into the next column.
    #[inline(always)]
    fn key(&self, position: &Position) -> u64 {
        position.own + position.occupied()
    }

    #[inline(always)]
    fn encode_turn(&self, turn: Column) -> u32 {
        turn.index() as u32
    }

    fn turn_codes(&self) -> usize {
        COLUMNS
    }

    // The notation. A position is written as its rows from the top, and the player to move.

    fn format_turn(&self, turn: Column) -> String {
        self.column_label(turn.index()).to_string()
    }

    fn format_position(&self, position: &Position) -> String {
        let rows = notation::format_rows(&letters_of(position), COLUMNS);
        let mover = ['w', 'b'][position.mover_colour()];
        format!("{rows} {mover}")
    }

    fn parse_position(&self, text: &str) -> Result<Position> {
        read_position(text).map_err(|error| error.at_position(text))
    }

    // The board, as a network sees it.

    fn board(&self) -> Board {
        Board::new(COLUMNS, ROWS, 3)
    }

    /// The planes are the mover's discs, the opponent's, and one that is full if Black is to move.
    #[inline(always)]
    fn cells(&self, position: &Position, mut mark: impl FnMut(usize, usize)) {
        let black_moves = BOARD * position.mover_colour() as u64;
        let planes = [position.own, position.other, black_moves];
        for (plane, cells) in planes.into_iter().enumerate() {
            for bit in Bits(cells) {
                mark(plane, cell_of_bit(bit));
            }
        }
    }

    // Every method from here on is optional. These make the search and the learning faster.

    #[inline(always)]
    fn foregone(&self, position: &Position) -> Option<Foregone> {
        if winning_cells(position.own, position.playable()) != 0 {
            Some(Foregone::Win)
        } else if position.safe_cells() == 0 {
            Some(Foregone::Loss)
        } else {
            None
        }
    }

    /// Symmetry 1 mirrors left and right.
    fn symmetries(&self) -> usize {
        2
    }

    #[inline(always)]
    fn map_position(&self, position: &Position, symmetry: usize) -> Position {
        if symmetry == 0 {
            return *position;
        }
        Position {
            own: mirrored(position.own),
            other: mirrored(position.other),
        }
    }

    fn map_turn(&self, turn: Column, symmetry: usize) -> Column {
        if symmetry == 0 { turn } else { turn.mirrored() }
    }

    // What the network gets beyond the bare board.

    fn feature_groups(&self) -> Vec<FeatureGroup> {
        features::groups()
    }

    #[inline(always)]
    fn state_features(&self, position: &Position, add: impl FnMut(usize, usize)) {
        features::describe_position(position, add);
    }

    #[inline(always)]
    fn turn_features(&self, position: &Position, turns: &[Column], out: &mut impl TurnFeatures) {
        features::describe_turns(position, turns, out);
    }

    #[inline(always)]
    fn turn_cells(&self, position: &Position, turn: Column) -> Option<TurnCells> {
        let bit = position.landing(turn).trailing_zeros() as usize;
        Some(TurnCells {
            to: Some(cell_of_bit(bit)),
            ..TurnCells::default()
        })
    }

    /// Each colour gets a value head of its own, since the game is not the same for both.
    fn phases(&self) -> usize {
        2
    }

    #[inline(always)]
    fn phase(&self, position: &Position) -> usize {
        position.mover_colour()
    }

    fn phase_name(&self, phase: usize) -> String {
        ["first player", "second player"][phase].to_owned()
    }

    fn training_settings(&self) -> &'static str {
        include_str!("connect_four.toml")
    }

    // For the `alphabeta` baseline.

    #[inline(always)]
    fn heuristic(&self, position: &Position) -> i32 {
        let empty = position.empty();
        heuristic_score(position.own, empty) - heuristic_score(position.other, empty)
    }

    // For people, and for other programs.

    /// Each digit is a turn, so `4453` is four of them.
    fn split_turns(&self, text: &str) -> Vec<String> {
        let digits = notation::words(text).concat();
        digits.chars().map(String::from).collect()
    }

    fn why_illegal(&self, _: &Position, text: &str) -> Option<String> {
        let reason = match text.as_bytes() {
            [b'1'..=b'7'] => "that column is full",
            _ => "a turn is a column from 1 to 7",
        };
        Some(reason.to_owned())
    }

    fn letters(&self, position: &Position) -> Option<Vec<char>> {
        Some(letters_of(position))
    }

    fn look(&self) -> Look {
        Look::squares().with_rule("Drop a disc into a column. Four in a line win, diagonals too.")
    }

    fn column_label(&self, column: usize) -> char {
        char::from(b'1' + column as u8)
    }

    fn all_turns(&self) -> Option<Vec<String>> {
        Some(Column::all().map(|turn| self.format_turn(turn)).collect())
    }
}

/// Counts one side's threats, and the places where it could still make a four.
#[inline(always)]
fn heuristic_score(discs: u64, empty: u64) -> i32 {
    const THREAT_WEIGHT: u32 = 20;
    const OPEN_FOUR_WEIGHT: u32 = 3;
    let threats = winning_cells(discs, empty).count_ones();
    let mut open_fours = 0;
    for direction in DIRECTIONS {
        open_fours += fours_along(discs | empty, direction).count_ones();
    }
    (THREAT_WEIGHT * threats + OPEN_FOUR_WEIGHT * open_fours) as i32
}

/// The letter on each cell: `X` for White, `o` for Black, and `.` for none.
fn letters_of(position: &Position) -> Vec<char> {
    let [white, black] = position.by_colour();
    let mut letters = vec!['.'; COLUMNS * ROWS];
    for (discs, letter) in [(white, 'X'), (black, 'o')] {
        for bit in Bits(discs) {
            letters[cell_of_bit(bit)] = letter;
        }
    }
    letters
}

fn read_position(text: &str) -> Result<Position> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let [rows, mover] = words[..] else {
        return Err(Error::input("it needs two words, as in `7/7/7/7/7/3X3 b`"));
    };
    let letters = notation::parse_rows(rows, COLUMNS, ROWS, "Xo")?;
    let (mut white, mut black) = (0u64, 0u64);
    for (cell, letter) in letters.into_iter().enumerate() {
        match letter {
            'X' => white |= 1 << bit_of_cell(cell),
            'o' => black |= 1 << bit_of_cell(cell),
            _ => {}
        }
    }
    let black_moves = notation::choice(mover, &["w", "b"])? == "b";
    if white.count_ones() != black.count_ones() + u32::from(black_moves) {
        return Err(Error::input("the discs do not fit the player to move"));
    }
    // Adding the bottom row clears each column's discs up to its first gap.
    let occupied = white | black;
    if (occupied + BOTTOM_ROW) & occupied != 0 {
        return Err(Error::input("a disc floats above an empty cell"));
    }
    let (own, other) = if black_moves {
        (black, white)
    } else {
        (white, black)
    };
    if has_four(own) {
        return Err(Error::input("the game would have ended a turn earlier"));
    }
    Ok(Position { own, other })
}
