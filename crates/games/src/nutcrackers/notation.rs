//! Turns and positions as text.

use nutcracker_engine::game::{Side, notation};
use nutcracker_engine::{Error, Result, text};

use super::bitboard::Bitboard;
use super::cell::Cell;
use super::step_back::Move;
use super::{Nutcrackers, Position, Refusal, Source, Turn};

pub fn format_turn(turn: Turn) -> String {
    let from = match turn.from {
        Source::Piece => String::new(),
        Source::General => "G@".to_owned(),
        Source::Fortress => "F@".to_owned(),
        Source::Board(cell) => cell.to_string(),
    };
    let capture = turn
        .victim
        .map_or_else(String::new, |victim| format!("x{victim}"));
    format!("{from}{}{capture}", turn.to)
}

/// The turn that lower-case text spells, legal or not.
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

/// White's and Black's.
fn parse_last_moves(word: &str) -> Option<[Option<Move>; 2]> {
    let spell = |text: &str| match parse_turn(&text.to_lowercase()) {
        Some(Turn {
            from: Source::Board(from),
            to,
            victim: None,
        }) => Some(Some([from, to])),
        _ => (text == "-").then_some(None),
    };
    let (white, black) = word.split_once(',')?;
    Some([spell(white)?, spell(black)?])
}

/// The error, as one about the position with this text.
pub fn blame(error: Error, position: &str) -> Error {
    error
        .at(format!("position {}", text::quoted(position)))
        .coded(nutcracker_engine::refusal::Refusal::BadPosition)
}

/// Joins the words that `C3 - D3 x E4` falls into.
pub fn split_turns(list: &str) -> Vec<String> {
    const JOINTS: [char; 6] = ['x', 'X', '-', '–', '—', '@'];
    let mut turns: Vec<String> = Vec::new();
    for word in notation::words(list) {
        match turns.last_mut() {
            Some(last) if last.ends_with(JOINTS) || word.starts_with(JOINTS) => {
                last.push_str(&word)
            }
            _ => turns.push(word),
        }
    }
    turns
}

impl Nutcrackers {
    /// White's pieces and Black's.
    pub(super) fn by_colour(position: &Position) -> [Bitboard; 2] {
        if position.mover == Side::White {
            [position.own, position.other]
        } else {
            [position.other, position.own]
        }
    }

    pub(super) fn piece_letters(&self, position: &Position) -> Vec<char> {
        let [white, black] = Nutcrackers::by_colour(position);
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

    pub(super) fn write_position(&self, position: &Position) -> String {
        let rows = notation::format_rows(
            &self.piece_letters(position),
            self.settings.columns as usize,
        );
        let mover = ['w', 'b'][position.mover as usize];
        let phase = if position.placing { 'p' } else { 'm' };
        let mut last_moves = position
            .last_moves
            .map(|last| last.map_or("-".to_owned(), |[from, to]| format!("{from}{to}")));
        last_moves.rotate_left(position.mover as usize);
        let fifth = if self.restricts_step_back() {
            format!(" {}", last_moves.join(","))
        } else {
            String::new()
        };
        format!("{rows} {mover} {phase} {}{fifth}", position.quiet)
    }

    pub(super) fn read_position(&self, written: &str) -> Result<Position> {
        let [rows, mover, phase, quiet, ref rest @ ..] =
            written.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return Err(Refusal::FourWords.into());
        };
        Refusal::FourWords.unless(rest.is_empty() || self.restricts_step_back())?;
        let mut last_moves = if rest.is_empty() {
            [None; 2]
        } else {
            parse_last_moves(&rest.concat()).ok_or(Refusal::LastMoves)?
        };
        let letters = notation::parse_rows(
            rows,
            self.settings.columns as usize,
            self.settings.rows as usize,
            "NGFngf",
        )?;
        let cells_of = |kinds: &str| -> Bitboard {
            self.cells
                .cells()
                .zip(&letters)
                .filter(|(_, letter)| kinds.contains(**letter))
                .fold(Bitboard::EMPTY, |cells, (cell, _)| {
                    cells | Bitboard::of(cell)
                })
        };
        let white_moves = text::choice(mover, &["w", "b"])? == "w";
        let (own, other) = if white_moves {
            ("NGF", "ngf")
        } else {
            ("ngf", "NGF")
        };
        last_moves.rotate_left(usize::from(!white_moves));
        let position = Position {
            own: cells_of(own),
            other: cells_of(other),
            generals: cells_of("Gg"),
            fortresses: cells_of("Ff"),
            quiet: text::whole(quiet, 0, u16::MAX.into())? as u16,
            mover: if white_moves {
                Side::White
            } else {
                Side::Black
            },
            placing: text::choice(phase, &["p", "m"])? == "p",
            last_moves,
        };
        self.check_possible(&position)?;
        Ok(position)
    }
}
