//! Turns and positions as text.
//!
//! A turn is written like `c3`, `G@c3`, `c3d3` or `c3d3xe4`. A position is four words: the rows,
//! the side to move, the phase and the count of quiet turns. Rules that restrict stepping back add
//! a fifth, with both sides' last moves.

use nutcracker_engine::game::{Side, notation};
use nutcracker_engine::{Error, Result};

use super::bitboard::Bitboard;
use super::cell::Cell;
use super::{Move, Nutcrackers, Position, Refusal, Source, Turn};

pub fn format_turn(turn: Turn) -> String {
    let from = match turn.from {
        Source::Piece => String::new(),
        Source::General => "G@".to_owned(),
        Source::Fortress => "F@".to_owned(),
        Source::Board(cell) => cell.to_string(),
    };
    match turn.victim {
        Some(victim) => format!("{from}{}x{victim}", turn.to),
        None => format!("{from}{}", turn.to),
    }
}

/// Reads a turn in lower case, whether or not it is legal.
pub fn parse_turn(text: &str) -> Option<Turn> {
    let (arrival, victim) = match text.split_once('x') {
        Some((arrival, victim)) => (arrival, Some(Cell::named(victim)?)),
        None => (text, None),
    };
    let (from, to) = arrival.split_at_checked(arrival.len().checked_sub(2)?)?;
    let from = match from {
        "" => Source::Piece,
        "g@" => Source::General,
        "f@" => Source::Fortress,
        from => Source::Board(Cell::named(from)?),
    };
    Some(Turn {
        from,
        to: Cell::named(to)?,
        victim,
    })
}

/// Splits a list into turns. A turn may have spaces in it, as `C3 - D3 x E4` does.
pub fn split_turns(list: &str) -> Vec<String> {
    const CONNECTORS: [char; 6] = ['x', 'X', '-', '–', '—', '@'];
    let mut turns: Vec<String> = Vec::new();
    for word in notation::words(list) {
        match turns.last_mut() {
            Some(last) if last.ends_with(CONNECTORS) || word.starts_with(CONNECTORS) => {
                last.push_str(&word)
            }
            _ => turns.push(word),
        }
    }
    turns
}

/// Marks an error as being about the position with this text.
pub fn position_error(error: Error, position: &str) -> Error {
    error.at_position(position).coded(Refusal::BadPosition)
}

/// Turns a pair for White and Black into one for the mover and the opponent, or the other way.
fn swap_if_black<T>(mover: Side, [first, second]: [T; 2]) -> [T; 2] {
    match mover {
        Side::White => [first, second],
        Side::Black => [second, first],
    }
}

fn format_last_move(last_move: Option<Move>) -> String {
    match last_move {
        Some([from, to]) => format!("{from}{to}"),
        None => "-".to_owned(),
    }
}

/// Reads White's last move and Black's, as in `c3d3,-`.
fn parse_last_moves(word: &str) -> Result<[Option<Move>; 2]> {
    let (white, black) = word.split_once(',').ok_or(Refusal::LastMoves)?;
    Ok([parse_last_move(white)?, parse_last_move(black)?])
}

fn parse_last_move(text: &str) -> Result<Option<Move>> {
    if text == "-" {
        return Ok(None);
    }
    match parse_turn(&text.to_lowercase()) {
        Some(Turn {
            from: Source::Board(from),
            to,
            victim: None,
        }) => Ok(Some([from, to])),
        _ => Err(Refusal::LastMoves.into()),
    }
}

impl Nutcrackers {
    /// The letter on each cell: `N`, `G` or `F`, in lower case for Black, and `.` for none.
    pub(super) fn piece_letters(&self, position: &Position) -> Vec<char> {
        let [white, black] = position.by_colour();
        let letter = |cell: Cell| {
            let kind = if position.generals.has(cell) {
                'G'
            } else if position.fortresses.has(cell) {
                'F'
            } else {
                'N'
            };
            if white.has(cell) {
                kind
            } else if black.has(cell) {
                kind.to_ascii_lowercase()
            } else {
                '.'
            }
        };
        self.cells.cells().map(letter).collect()
    }

    /// The cells whose letter is one of `wanted`.
    fn cells_with(&self, letters: &[char], wanted: &str) -> Bitboard {
        let mut cells = Bitboard::EMPTY;
        for (cell, &letter) in self.cells.cells().zip(letters) {
            if wanted.contains(letter) {
                cells |= Bitboard::of(cell);
            }
        }
        cells
    }

    pub(super) fn write_position(&self, position: &Position) -> String {
        let letters = self.piece_letters(position);
        let rows = notation::format_rows(&letters, self.settings.columns as usize);
        let mover = ['w', 'b'][position.mover as usize];
        let phase = if position.placing { 'p' } else { 'm' };
        let mut text = format!("{rows} {mover} {phase} {}", position.quiet);
        if self.restricts_step_back() {
            let last_moves = swap_if_black(position.mover, position.last_moves);
            let [white, black] = last_moves.map(format_last_move);
            text += &format!(" {white},{black}");
        }
        text
    }

    pub(super) fn read_position(&self, text: &str) -> Result<Position> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let [rows, mover, phase, quiet, ref rest @ ..] = words[..] else {
            return Err(Refusal::FourWords.into());
        };
        let last_moves = if rest.is_empty() {
            [None; 2]
        } else {
            Refusal::FourWords.unless(self.restricts_step_back())?;
            parse_last_moves(&rest.concat())?
        };
        let column_count = self.settings.columns as usize;
        let row_count = self.settings.rows as usize;
        let letters = notation::parse_rows(rows, column_count, row_count, "NGFngf")?;
        let mover = match notation::choice(mover, &["w", "b"])? {
            "w" => Side::White,
            _ => Side::Black,
        };
        let [own_letters, other_letters] = swap_if_black(mover, ["NGF", "ngf"]);
        let position = Position {
            own: self.cells_with(&letters, own_letters),
            other: self.cells_with(&letters, other_letters),
            generals: self.cells_with(&letters, "Gg"),
            fortresses: self.cells_with(&letters, "Ff"),
            quiet: notation::whole(quiet, 0, u16::MAX.into())? as u16,
            mover,
            placing: notation::choice(phase, &["p", "m"])? == "p",
            last_moves: swap_if_black(mover, last_moves),
        };
        self.check_possible(&position)?;
        Ok(position)
    }
}
