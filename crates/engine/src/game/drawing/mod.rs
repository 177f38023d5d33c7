//! Shows any game to a person: what is on each cell, and which cells make up a turn.
//!
//! A game gives the network its board as the mover sees it. A person sees it from White's side
//! throughout, so this undoes the swap of the planes, and any turning of the board.

mod turn_cells;

use serde::Serialize;

use super::view::{cell_counts, sorted_marks};
use super::{BoardView, Game, Side, list_facts};

/// The letter of a cell without a piece.
pub const EMPTY: char = '.';
/// That of a piece that belongs to neither side.
const NEUTRAL: char = '•';
const ALPHABET: usize = 26;

/// A position, from White's side. The cells are numbered row by row, from the bottom left.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Picture {
    /// As [`Game::letters`] gives them.
    pub letters: Vec<char>,
    /// `None` on a board without counts.
    pub counts: Option<Vec<usize>>,
    /// As [`Game::scores`] gives them.
    pub scores: Option<[f64; 2]>,
    /// The name and the value of each fact, which are the mover's.
    pub facts: Vec<(&'static str, i32)>,
}

/// Makes the pictures of one game.
#[derive(Clone, Debug)]
pub struct Drawing<G: Game> {
    game: G,
    view: BoardView,
    /// The letter for each plane that holds pieces, with White to move.
    plane_letters: Vec<Option<char>>,
    /// A different name for each cell, such as `c3`.
    pub names: Vec<String>,
}

impl<G: Game> Drawing<G> {
    /// It plays some random games to see how the board is laid out, which takes milliseconds.
    pub fn new(game: &G) -> Drawing<G> {
        let mut view = BoardView::of(game);
        // A side's only piece always moves, so random games may show just half of the swap.
        if let Some(&[first, second]) = view.layers.first().map(Vec::as_slice)
            && (view.earlier_planes[first] == second || view.earlier_planes[second] == first)
        {
            view.earlier_planes[first] = second;
            view.earlier_planes[second] = first;
        }
        Drawing {
            game: game.clone(),
            plane_letters: plane_letters(game, &view),
            names: cell_names(game),
            view,
        }
    }

    /// What a person sees of a position.
    pub fn picture(&self, position: &G::Position) -> Picture {
        let game = &self.game;
        let facts = list_facts(game, position).into_iter();
        Picture {
            letters: game
                .letters(position)
                .unwrap_or_else(|| self.letters_from_planes(position)),
            counts: self.counts(position),
            scores: game.scores(position),
            facts: facts.map(|fact| (fact.name, fact.value)).collect(),
        }
    }

    /// The cell that White sees where the mover sees `cell`.
    fn seen_by_white(&self, mover: Side, cell: usize) -> usize {
        match mover {
            Side::White => cell,
            Side::Black => self.view.turning.cell(cell, self.game.board()),
        }
    }

    fn letters_from_planes(&self, position: &G::Position) -> Vec<char> {
        let mover = self.game.mover(position);
        let mut marks = sorted_marks(&self.game, position);
        if mover == Side::Black {
            for mark in &mut marks {
                // The view has all kinds of piece in the planes of the first.
                let plane = self.game.board().without_kind(mark.plane);
                mark.plane = mark.plane - plane + self.view.earlier_planes[plane];
            }
            marks.sort_unstable();
        }
        // A later plane overwrites an earlier one, as one for kings refines one for all pieces.
        let mut letters = vec![EMPTY; self.names.len()];
        for mark in marks {
            if let Some(letter) = self.plane_letters[mark.plane] {
                letters[self.seen_by_white(mover, mark.cell)] = letter;
            }
        }
        letters
    }

    fn counts(&self, position: &G::Position) -> Option<Vec<usize>> {
        let mover = self.game.mover(position);
        let seen_by_mover = cell_counts(&self.game, position);
        let mut counts = vec![0; seen_by_mover.len()];
        for (cell, count) in seen_by_mover.into_iter().enumerate() {
            counts[self.seen_by_white(mover, cell)] = count;
        }
        (!counts.is_empty()).then_some(counts)
    }
}

/// Finds the planes that hold pieces. They are those of the declared kinds, or else the first layer
/// and any other pair that changes places with the mover. The rest are taken for hints to the
/// network.
fn plane_letters<G: Game>(game: &G, view: &BoardView) -> Vec<Option<char>> {
    let board = game.board();
    let mut letters = vec![None; board.planes];
    let mut pairs = Vec::from_iter((0..board.kinds).map(|kind| [2 * kind, 2 * kind + 1]));
    if pairs.is_empty() {
        match view.layers.first().map(Vec::as_slice) {
            Some(&[white, black]) => pairs.push([white, black]),
            Some(&[only]) => letters[only] = Some(NEUTRAL),
            _ => {}
        }
        for (plane, &other) in view.earlier_planes.iter().enumerate() {
            let is_pair = plane < other && view.earlier_planes[other] == plane;
            if is_pair && !pairs.as_flattened().contains(&plane) {
                pairs.push([plane, other]);
            }
        }
    }
    for (kind, &[white, black]) in pairs.iter().enumerate() {
        let letter = char::from(b'A' + (kind % ALPHABET) as u8);
        [letters[white], letters[black]] = match pairs.len() {
            1 => ['X', 'o'].map(Some),
            _ => [letter, letter.to_ascii_lowercase()].map(Some),
        };
    }
    letters
}

/// Names such as `c3`. Where the columns' labels would make those ambiguous, they are as in `3:1`.
fn cell_names<G: Game>(game: &G) -> Vec<String> {
    let board = game.board();
    let labels = Vec::from_iter((0..board.columns).map(|column| game.column_label(column)));
    let is_usable = |(column, label): (usize, &char)| {
        label.is_alphabetic() && !labels[..column].contains(label)
    };
    let has_letters = labels.iter().enumerate().all(is_usable);
    let name = |cell: usize| {
        let [column, row] = board.point(cell);
        if has_letters {
            format!("{}{}", labels[column], row + 1)
        } else {
            format!("{}:{}", column + 1, row + 1)
        }
    };
    (0..board.cells()).map(name).collect()
}
