//! Hex on boards from 3 by 3 to 11 by 11, without the swap, with the whole command line:
//! `cargo run --release --example hex -- train --rules hex9 --minutes 5`
//!
//! White joins row 1 to the last row, and Black the first column to the last.

use nutcracker::game::{
    Allowed, Bits, Board, Ending, Game, Look, RuleTable, Setting, Side, TurnCells, TurnFeatures,
    mix, notation,
};
use nutcracker::{Error, Result};

const SMALLEST: usize = 3;
const LARGEST: usize = 11;
/// Boards up to this size have the plainest inputs for the network, and positions that are written
/// in rows. Their stored models and games depend on both.
const LARGEST_SMALL: usize = 7;

/// Bit `size * row + column` stands for a cell.
type Cells = u128;

#[derive(Clone)]
pub struct Hex {
    size: usize,
    /// The two edges that White must join, and those of Black.
    edges: [[Cells; 2]; 2],
    /// Each cell with its row and its column swapped.
    transposed: [u8; LARGEST * LARGEST],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// White's and Black's.
    stones: [Cells; 2],
    /// Whether the last turn has won.
    is_over: bool,
}

#[inline(always)]
fn for_each_cell(cells: Cells, mut visit: impl FnMut(usize)) {
    Bits(cells as u64).for_each(&mut visit);
    Bits((cells >> 64) as u64).for_each(|bit| visit(64 + bit));
}

impl Hex {
    pub fn new(size: usize) -> Hex {
        let row: Cells = (1 << size) - 1;
        let column: Cells = (0..size).map(|row| 1 << (size * row)).sum();
        Hex {
            size,
            edges: [
                [row, row << (size * (size - 1))],
                [column, column << (size - 1)],
            ],
            transposed: std::array::from_fn(|cell| (cell % size * size + cell / size) as u8),
        }
    }

    #[inline(always)]
    fn is_small(&self) -> bool {
        self.size <= LARGEST_SMALL
    }

    /// Flood-fills a side's stones from `reached`, and tests whether they touch both its edges.
    #[inline(always)]
    fn joins(&self, stones: [Cells; 2], side: Side, mut reached: Cells) -> bool {
        let own = stones[side as usize];
        let [near, far] = self.edges[side as usize];
        if own & near == 0 || own & far == 0 {
            return false;
        }
        let [first_column, last_column] = self.edges[Side::Black as usize];
        loop {
            let and_left = reached | (reached & !first_column) >> 1;
            let and_right = reached | (reached & !last_column) << 1;
            let grown =
                (and_left | and_right | and_left << self.size | and_right >> self.size) & own;
            if grown == reached {
                return reached & near != 0 && reached & far != 0;
            }
            reached = grown;
        }
    }

    /// The cell as the network sees it. On a large board, Black's rows and columns are swapped, so
    /// that the mover always joins the rows, and both sides learn from each game.
    #[inline(always)]
    fn seen_by(&self, mover: Side, cell: usize) -> usize {
        if mover == Side::White || self.is_small() {
            cell
        } else {
            self.transposed[cell].into()
        }
    }
}

impl Game for Hex {
    type Position = Position;
    type Turn = usize;

    const ALTERNATES: bool = true;

    fn rules(&self) -> RuleTable {
        RuleTable::named("hex").with("size", self.size as i64)
    }

    fn start(&self) -> Position {
        Position {
            stones: [0, 0],
            is_over: false,
        }
    }

    #[inline(always)]
    fn mover(&self, position: &Position) -> Side {
        let [white, black] = position.stones;
        [Side::White, Side::Black][(white | black).count_ones() as usize % 2]
    }

    #[inline(always)]
    fn turns(&self, position: &Position, turns: &mut Vec<usize>) {
        if !position.is_over {
            let [white, black] = position.stones;
            let all = (1 << (self.size * self.size)) - 1;
            for_each_cell(all & !(white | black), |cell| turns.push(cell));
        }
    }

    #[inline(always)]
    fn play(&self, position: &Position, cell: usize) -> Position {
        let mover = self.mover(position);
        let mut stones = position.stones;
        stones[mover as usize] |= 1 << cell;
        let is_over = self.joins(stones, mover, 1 << cell);
        Position { stones, is_over }
    }

    #[inline(always)]
    fn ending(&self, position: &Position) -> Option<Ending> {
        let win = || Ending::win(self.mover(position).other(), "joined");
        position.is_over.then(win)
    }

    #[inline(always)]
    fn key(&self, position: &Position) -> u64 {
        let mut key = 1;
        for stones in position.stones {
            key = mix(mix(key, stones as u64), (stones >> 64) as u64);
        }
        key
    }

    /// All small boards have the codes of 8 by 8.
    #[inline(always)]
    fn encode_turn(&self, cell: usize) -> u32 {
        if self.is_small() {
            (cell / self.size * 8 + cell % self.size) as u32
        } else {
            cell as u32
        }
    }

    fn turn_codes(&self) -> usize {
        self.size.max(8).pow(2)
    }

    fn format_turn(&self, cell: usize) -> String {
        let [column, row] = self.board().point(cell);
        format!("{}{}", self.column_label(column), row + 1)
    }

    /// A small board is written in rows, and a large one as its cells from `a1` on.
    fn format_position(&self, position: &Position) -> String {
        let letters = self.letters(position).unwrap_or_default();
        if self.is_small() {
            notation::format_rows(&letters, self.size)
        } else {
            String::from_iter(letters).to_uppercase()
        }
    }

    /// Either form is read on any board.
    fn parse_position(&self, text: &str) -> Result<Position> {
        let text = text.trim();
        let is_list = text.chars().all(|letter| "XO.".contains(letter));
        let letters = if is_list && text.len() == self.size * self.size {
            text.chars().collect()
        } else {
            notation::parse_rows(text, self.size, self.size, "Xo")?
        };
        let mut position = self.start();
        for (cell, letter) in letters.into_iter().enumerate() {
            match letter {
                'X' => position.stones[0] |= 1 << cell,
                'o' | 'O' => position.stones[1] |= 1 << cell,
                _ => {}
            }
        }
        let (stones, mover) = (position.stones, self.mover(&position));
        let has_joined = |side: Side| {
            let [near, _] = self.edges[side as usize];
            self.joins(stones, side, stones[side as usize] & near)
        };
        let [white, black] = stones.map(Cells::count_ones);
        let have_alternated = white == black || white == black + 1;
        if !have_alternated || has_joined(mover) {
            return Err(Error::input("no game reaches this position"));
        }
        position.is_over = has_joined(mover.other());
        Ok(position)
    }

    #[inline(always)]
    fn board(&self) -> Board {
        Board::new(self.size, self.size, if self.is_small() { 4 } else { 2 })
    }

    /// The colours go different ways. So on a small board, which is never transposed, each has its
    /// own planes for its own turn.
    #[inline(always)]
    fn cells(&self, position: &Position, mut mark: impl FnMut(usize, usize)) {
        let mover = self.mover(position);
        for side in [Side::White, Side::Black] {
            let plane = if self.is_small() {
                2 * mover as usize + side as usize
            } else {
                usize::from(side != mover)
            };
            let stones = position.stones[side as usize];
            for_each_cell(stones, |cell| mark(plane, self.seen_by(mover, cell)));
        }
    }

    // The rest is optional: turns as the mover sees them, a symmetry, what a person sees, and a
    // rule that a user can set.

    #[inline(always)]
    fn turn_features(
        &self,
        position: &Position,
        turns: &[usize],
        features: &mut impl TurnFeatures,
    ) {
        let mover = self.mover(position);
        for &cell in turns {
            features.row(1, self.encode_turn(self.seen_by(mover, cell)) as usize);
            features.end_turn();
        }
    }

    #[inline(always)]
    fn turn_cells(&self, position: &Position, cell: usize) -> Option<TurnCells> {
        (!self.is_small()).then(|| TurnCells {
            to: Some(self.seen_by(self.mover(position), cell)),
            ..TurnCells::default()
        })
    }

    /// Symmetry 1 is half a turn of the board.
    fn symmetries(&self) -> usize {
        if self.is_small() { 1 } else { 2 }
    }

    fn map_position(&self, position: &Position, symmetry: usize) -> Position {
        if symmetry == 0 {
            return *position;
        }
        let unused_bits = Cells::BITS as usize - self.size * self.size;
        Position {
            stones: position.stones.map(|set| set.reverse_bits() >> unused_bits),
            ..*position
        }
    }

    fn map_turn(&self, cell: usize, symmetry: usize) -> usize {
        [cell, self.size * self.size - 1 - cell][symmetry]
    }

    fn letters(&self, position: &Position) -> Option<Vec<char>> {
        let mut letters = vec!['.'; self.size * self.size];
        for (stones, letter) in position.stones.into_iter().zip(['X', 'o']) {
            for_each_cell(stones, |cell| letters[cell] = letter);
        }
        Some(letters)
    }

    fn look(&self) -> Look {
        Look::hexagons()
            .with_goal_edges(Side::White)
            .with_rule("Join the two edges of your colour with a chain of your stones.")
    }

    fn rule_settings(&self) -> Vec<Setting> {
        vec![Setting::rule(
            "size",
            Allowed::Whole(SMALLEST as _, LARGEST as _),
            "The cells along each side.",
        )]
    }

    fn with_rules(&self, rules: &RuleTable) -> Result<Hex> {
        match rules.number("size").map(usize::try_from) {
            Some(Ok(size @ SMALLEST..=LARGEST)) => Ok(Hex::new(size)),
            _ => Err(Error::input(format!(
                "rules.size must be from {SMALLEST} to {LARGEST}"
            ))),
        }
    }

    fn presets(&self) -> Vec<(&'static str, RuleTable)> {
        let sizes = [("hex5", 5), ("hex7", 7), ("hex9", 9), ("hex11", 11)];
        Vec::from(sizes.map(|(name, size)| (name, Hex::new(size).rules())))
    }
}

fn main() -> std::process::ExitCode {
    nutcracker::cli::main_for(Hex::new(5))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use nutcracker::game::{History, check_conformance, list_turns};

    use super::*;

    #[test]
    fn the_methods_fit_together() {
        for size in [3, 7, 8, 11] {
            check_conformance(&Hex::new(size), 2).unwrap();
        }
    }

    /// Whether the player to move wins with perfect play.
    fn wins(game: &Hex, position: &Position, known: &mut HashMap<[Cells; 2], bool>) -> bool {
        if let Some(&result) = known.get(&position.stones) {
            return result;
        }
        let mut next: Vec<Position> = list_turns(game, position)
            .into_iter()
            .map(|cell| game.play(position, cell))
            .collect();
        next.sort_by_key(|after| !after.is_over);
        let result = next.iter().any(|after| !wins(game, after, known));
        known.insert(position.stones, result);
        result
    }

    /// The winning openings of small boards are known, from van Rijswijck's Queenbee among others.
    #[test]
    fn the_published_openings_win_and_no_others() {
        for (size, expected) in [(3, "c1 a2 b2 c2 a3"), (4, "d1 c2 b3 a4")] {
            let game = Hex::new(size);
            let mut known = HashMap::new();
            let mut openings = list_turns(&game, &game.start());
            openings.retain(|&cell| !wins(&game, &game.play(&game.start(), cell), &mut known));
            assert_eq!(notation::format_turns(&game, &openings), expected);
        }
    }

    #[test]
    fn the_short_diagonal_of_the_largest_board_is_a_chain_and_the_long_one_is_not() {
        let game = Hex::new(LARGEST);
        let last = LARGEST - 1;
        let rows = Vec::from_iter(0..LARGEST);
        let reversed = Vec::from_iter((0..LARGEST).rev());
        for (columns, is_chain) in [(reversed, true), (rows, false)] {
            let mut history = History::new(&game);
            for (row, column) in columns.into_iter().enumerate() {
                history.try_play(LARGEST * row + column).unwrap();
                if row < last {
                    history
                        .try_play(LARGEST * row + (column + 1) % LARGEST)
                        .unwrap();
                }
            }
            assert_eq!(history.ending().is_some(), is_chain);
        }
    }
}
