//! Connect Four on seven columns of six. It is solved, so a learner can be checked against the
//! truth.

use nutcracker_engine::game::FeatureKind::{State, TurnRow, TurnScalar};
use nutcracker_engine::game::{
    Bits, Board, Ending, FeatureGroup, Foregone, Game, RuleTable, Side, TurnCells, TurnFeatures,
    notation,
};
use nutcracker_engine::{Error, Result, ensure, text};

const COLUMNS: usize = 7;
const ROWS: usize = 6;
/// A column takes seven bits. The highest is never set, so that no run wraps.
const STRIDE: usize = 7;
const BOTTOM: u64 = 0x0000_0408_1020_4081;
const BOARD: u64 = BOTTOM * 63;
/// The distance between neighbours in a row, the two diagonals and a column.
const SLANTS: [usize; 4] = [STRIDE, STRIDE - 1, STRIDE + 1, 1];
const BITS: usize = COLUMNS * STRIDE;

/// The game of Connect Four. Its turns are the columns `1` to `7`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConnectFour;

/// A position of Connect Four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    own: u64,
    other: u64,
}

/// A column to drop a disc into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Column(u8);

impl Column {
    #[inline(always)]
    fn cells(self) -> u64 {
        63 << (STRIDE * usize::from(self.0))
    }
}

/// The lowest cells of the fours that lie wholly in `cells`, along one slant.
#[inline(always)]
fn fours_along(cells: u64, slant: usize) -> u64 {
    let pairs = cells & cells >> slant;
    pairs & pairs >> (2 * slant)
}

#[inline(always)]
fn has_four(discs: u64) -> bool {
    fours_along(discs, SLANTS[0])
        | fours_along(discs, SLANTS[1])
        | fours_along(discs, SLANTS[2])
        | fours_along(discs, 1)
        != 0
}

/// The cells of `empty` that would give `discs` a four.
#[inline(always)]
fn threats(discs: u64, empty: u64) -> u64 {
    let mut cells = discs << 1 & discs << 2 & discs << 3;
    for slant in [SLANTS[0], SLANTS[1], SLANTS[2]] {
        let below = discs << slant & discs << (2 * slant);
        let above = discs >> slant & discs >> (2 * slant);
        cells |= below & (discs << (3 * slant) | discs >> slant)
            | above & (discs >> (3 * slant) | discs << slant);
    }
    cells & empty
}

#[inline(always)]
fn column_bits(cells: u64, column: usize) -> usize {
    (cells >> (STRIDE * column)) as usize & 127
}

impl Position {
    #[inline(always)]
    fn empty(&self) -> u64 {
        BOARD & !(self.own | self.other)
    }

    #[inline(always)]
    fn playable(&self) -> u64 {
        ((self.own | self.other) + BOTTOM) & BOARD
    }

    #[inline(always)]
    fn discs(&self) -> usize {
        (self.own | self.other).count_ones() as usize
    }

    #[inline(always)]
    fn by_colour(&self) -> [u64; 2] {
        if self.discs().is_multiple_of(2) {
            [self.own, self.other]
        } else {
            [self.other, self.own]
        }
    }

    /// The playable cells after which the opponent cannot win at once.
    #[inline(always)]
    fn safe(&self) -> u64 {
        let dangers = threats(self.other, self.empty());
        let forced = dangers & self.playable();
        let open = if forced == 0 {
            self.playable()
        } else if forced.is_power_of_two() {
            forced
        } else {
            0
        };
        open & !(dangers >> 1)
    }
}

/// The bit of each cell, counted row by row from the bottom left.
fn cell_bits() -> impl Iterator<Item = u64> {
    (0..COLUMNS * ROWS).map(|cell| 1 << (cell % COLUMNS * STRIDE + cell / COLUMNS))
}

impl Game for ConnectFour {
    type Position = Position;
    type Turn = Column;

    fn rules(&self) -> RuleTable {
        RuleTable::named("connect-four")
    }

    fn training_settings(&self) -> &'static str {
        include_str!("connect_four.toml")
    }

    fn all_turns(&self) -> Option<Vec<String>> {
        Some(
            (0..COLUMNS as u8)
                .map(|column| self.format_turn(Column(column)))
                .collect(),
        )
    }

    fn start(&self) -> Position {
        Position { own: 0, other: 0 }
    }

    #[inline(always)]
    fn mover(&self, position: &Position) -> Side {
        [Side::White, Side::Black][position.discs() % 2]
    }

    #[inline(always)]
    fn turns(&self, position: &Position, turns: &mut Vec<Column>) {
        for cell in Bits(if has_four(position.other) {
            0
        } else {
            position.playable()
        }) {
            turns.push(Column((cell / STRIDE) as u8));
        }
    }

    #[inline(always)]
    fn play(&self, position: &Position, turn: Column) -> Position {
        Position {
            own: position.other,
            other: position.own | position.playable() & turn.cells(),
        }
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

    #[inline(always)]
    fn key(&self, position: &Position) -> u64 {
        position.own + (position.own | position.other)
    }

    #[inline(always)]
    fn encode_turn(&self, turn: Column) -> u32 {
        turn.0.into()
    }

    fn turn_codes(&self) -> usize {
        COLUMNS
    }

    fn format_turn(&self, turn: Column) -> String {
        (turn.0 + 1).to_string()
    }

    fn format_position(&self, position: &Position) -> String {
        let rows = notation::format_rows(&self.letters(position).unwrap_or_default(), COLUMNS);
        format!("{rows} {}", ['w', 'b'][position.discs() % 2])
    }

    fn parse_position(&self, written: &str) -> Result<Position> {
        let read = || {
            let [rows, mover] = written.split_whitespace().collect::<Vec<_>>()[..] else {
                return Err(Error::input("it needs two words, as in `7/7/7/7/7/3X3 b`"));
            };
            let letters = notation::parse_rows(rows, COLUMNS, ROWS, "Xo")?;
            let discs = |kind| {
                cell_bits()
                    .zip(&letters)
                    .filter(|pair| *pair.1 == kind)
                    .map(|pair| pair.0)
                    .sum::<u64>()
            };
            let white = discs('X');
            let black = discs('o');
            let black_moves = text::choice(mover, &["w", "b"])? == "b";
            let position = if black_moves {
                Position {
                    own: black,
                    other: white,
                }
            } else {
                Position {
                    own: white,
                    other: black,
                }
            };
            ensure!(
                white.count_ones() == black.count_ones() + u32::from(black_moves),
                "the discs do not fit the player to move"
            );
            ensure!(
                ((white | black) + BOTTOM) & (white | black) == 0,
                "a disc floats above an empty cell"
            );
            ensure!(
                !has_four(position.own),
                "the game would have ended a turn earlier"
            );
            Ok(position)
        };
        read().map_err(|error| error.at(format!("position {}", text::quoted(written))))
    }

    fn board(&self) -> Board {
        Board::new(COLUMNS, ROWS, 3)
    }

    #[inline(always)]
    fn cells(&self, position: &Position, mut mark: impl FnMut(usize, usize)) {
        let black_moves = BOARD * (position.discs() % 2) as u64;
        for (plane, cells) in [position.own, position.other, black_moves]
            .into_iter()
            .enumerate()
        {
            Bits(cells).for_each(|bit| mark(plane, bit % STRIDE * COLUMNS + bit / STRIDE));
        }
    }

    #[inline(always)]
    fn foregone(&self, position: &Position) -> Option<Foregone> {
        if threats(position.own, position.playable()) != 0 {
            Some(Foregone::Win)
        } else if position.safe() == 0 {
            Some(Foregone::Loss)
        } else {
            None
        }
    }

    fn symmetries(&self) -> usize {
        2
    }

    #[inline(always)]
    fn map_position(&self, position: &Position, symmetry: usize) -> Position {
        let mirror = |discs| {
            (0..COLUMNS)
                .map(|at| (column_bits(discs, at) as u64) << (STRIDE * (COLUMNS - 1 - at)))
                .sum()
        };
        if symmetry == 0 {
            *position
        } else {
            Position {
                own: mirror(position.own),
                other: mirror(position.other),
            }
        }
    }

    fn map_turn(&self, turn: Column, symmetry: usize) -> Column {
        if symmetry == 0 {
            turn
        } else {
            Column(COLUMNS as u8 - 1 - turn.0)
        }
    }

    #[inline(always)]
    fn turn_cells(&self, position: &Position, turn: Column) -> Option<TurnCells> {
        let bit = (position.playable() & turn.cells()).trailing_zeros() as usize;
        Some(TurnCells {
            to: Some(bit % STRIDE * COLUMNS + bit / STRIDE),
            ..TurnCells::default()
        })
    }

    fn feature_groups(&self) -> Vec<FeatureGroup> {
        vec![
            FeatureGroup::new("discs", 1, State, COLUMNS * ROWS + 1, 1),
            FeatureGroup::new("columns", 1, State, COLUMNS * 128, COLUMNS),
            FeatureGroup::new("open_fours", 1, State, 2 * OPEN_FOURS * 15, OPEN_FOURS)
                .replacing_cells(),
            FeatureGroup::new("threats", 1, State, 2 * BITS, 2 * COLUMNS * ROWS),
            FeatureGroup::new("column_threats", 1, State, 7 * 7 * 7, COLUMNS),
            FeatureGroup::new("safe_columns", 1, State, 2 * 8, 1),
            FeatureGroup::new("drops", 1, TurnRow, 2 * BITS, 1),
            FeatureGroup::new("tactics", 1, TurnScalar, 2 * 128, 1),
        ]
    }

    /// By colour, not by the player to move: which threats count in the end depends on who began.
    #[inline(always)]
    fn state_features(&self, position: &Position, mut add: impl FnMut(usize, usize)) {
        let colours = position.by_colour();
        let empty = position.empty();
        let threats = [threats(colours[0], empty), threats(colours[1], empty)];
        let tops = (position.own | position.other) + BOTTOM;
        add(0, position.discs());
        for column in 0..COLUMNS {
            add(1, column * 128 + column_bits(tops | colours[0], column));
            let lowest = |cells: u64| (column_bits(cells, column) | 64).trailing_zeros() as usize;
            if column_bits(threats[0] | threats[1], column) != 0 {
                add(
                    4,
                    (lowest(tops) * 7 + lowest(threats[0])) * 7 + lowest(threats[1]),
                );
            }
        }
        for colour in 0..2 {
            let discs = colours[colour];
            let mut first = colour * OPEN_FOURS;
            // Upright fours are plain from the columns.
            for slant in [SLANTS[0], SLANTS[1], SLANTS[2]] {
                let possible = fours_along(BOARD, slant);
                for start in Bits(fours_along(discs | empty, slant) & !fours_along(empty, slant)) {
                    let at = |step: usize| (discs >> (start + step * slant) & 1) as usize;
                    let four = first + (possible & ((1 << start) - 1)).count_ones() as usize;
                    add(
                        2,
                        four * 15 + (at(0) | at(1) << 1 | at(2) << 2 | at(3) << 3) - 1,
                    );
                }
                first += possible.count_ones() as usize;
            }
            for cell in Bits(threats[colour]) {
                add(3, colour * BITS + cell);
            }
        }
        add(
            5,
            self.phase(position) * 8 + position.safe().count_ones() as usize,
        );
    }

    #[inline(always)]
    fn turn_features(
        &self,
        position: &Position,
        turns: &[Column],
        features: &mut impl TurnFeatures,
    ) {
        let colour = self.phase(position);
        let empty = position.empty();
        let safe = position.safe();
        let before = threats(position.own, empty);
        for &turn in turns {
            let cell = position.playable() & turn.cells();
            let after = threats(position.own | cell, empty ^ cell);
            let urgent = (after & self.play(position, turn).playable())
                .count_ones()
                .min(3) as usize;
            let made = (after & !before).count_ones().min(3) as usize;
            let flags = usize::from(before & cell != 0) * 4
                + usize::from(safe & cell != 0) * 2
                + usize::from(before & cell << 1 != 0);
            features.row(6, colour * BITS + cell.trailing_zeros() as usize);
            features.scalar(7, colour * 128 + flags * 16 + urgent * 4 + made);
            features.end_turn();
        }
    }

    fn phases(&self) -> usize {
        2
    }

    fn phase_name(&self, phase: usize) -> String {
        ["first player", "second player"][phase].to_owned()
    }

    #[inline(always)]
    fn phase(&self, position: &Position) -> usize {
        position.discs() % 2
    }

    #[inline(always)]
    fn heuristic(&self, position: &Position) -> i32 {
        let assets = |discs: u64| {
            let open =
                SLANTS.map(|slant| fours_along(discs | position.empty(), slant).count_ones());
            (20 * threats(discs, position.empty()).count_ones() + 3 * open.iter().sum::<u32>())
                as i32
        };
        assets(position.own) - assets(position.other)
    }

    fn split_turns(&self, text: &str) -> Vec<String> {
        notation::words(text)
            .iter()
            .flat_map(|word| word.chars())
            .map(String::from)
            .collect()
    }

    fn why_illegal(&self, _: &Position, text: &str) -> Option<String> {
        let is_column = matches!(text.as_bytes(), [b'1'..=b'7']);
        Some(
            if is_column {
                "that column is full"
            } else {
                "a turn is a column from 1 to 7"
            }
            .to_owned(),
        )
    }

    fn letters(&self, position: &Position) -> Option<Vec<char>> {
        let [white, black] = position.by_colour();
        Some(
            cell_bits()
                .map(|bit| {
                    if white & bit != 0 {
                        'X'
                    } else if black & bit != 0 {
                        'o'
                    } else {
                        '.'
                    }
                })
                .collect(),
        )
    }

    fn column_label(&self, column: usize) -> char {
        char::from(b'1' + column as u8)
    }
}

/// The places for a four in a row or on a diagonal.
const OPEN_FOURS: usize = 24 + 12 + 12;
