//! What a game's required methods tell about its board, found by looking at seeded random games.

use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::{Board, Game, list_turns};
use crate::random;

const GAMES: u64 = 32;
const MOST_TURNS: usize = 300;

/// One of the eight ways to lay a board on itself. Bit 0 mirrors the columns, bit 1 the rows, and
/// bit 2 then swaps them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Isometry(u8);

impl Isometry {
    /// The one that changes nothing comes first.
    pub fn all() -> impl Iterator<Item = Isometry> {
        (0..8).map(Isometry)
    }

    /// Only a square board can swap its rows and columns.
    pub fn fits(self, board: Board) -> bool {
        self.0 < if board.columns == board.rows { 8 } else { 4 }
    }

    /// The image of a column and a row, in a rectangle that ends at `last`.
    pub fn point(self, [column, row]: [usize; 2], last: [usize; 2]) -> [usize; 2] {
        let column = if self.0 & 1 == 0 {
            column
        } else {
            last[0] - column
        };
        let row = if self.0 & 2 == 0 { row } else { last[1] - row };
        if self.0 & 4 == 0 {
            [column, row]
        } else {
            [row, column]
        }
    }

    /// The image of a cell.
    pub fn cell(self, cell: usize, board: Board) -> usize {
        let [column, row] = self.point(board.point(cell), [board.columns - 1, board.rows - 1]);
        row * board.columns + column
    }
}

/// How a network reads a board. A model stores it, so it needs to be found only once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoardView {
    /// The planes that tell cells apart, in ones or twos that never mark the same cell.
    pub layers: Vec<Vec<usize>>,
    /// Those of the game's symmetries that only move the marks.
    pub symmetries: Vec<Isometry>,
    /// What takes a cell of the next position to the same cell of this one, for a board that is
    /// seen from the mover's side.
    pub turning: Isometry,
    /// The same for each plane.
    pub earlier_planes: Vec<usize>,
    /// Whether [`Game::turn_cells`] answers.
    pub names_cells: bool,
}

/// Each plane and cell that is marked, in order.
type Marks = Vec<(usize, usize)>;

/// A position under each of the game's symmetries, and the position after a turn.
struct Sighting {
    images: Vec<Marks>,
    next: Marks,
}

/// Positions of random games, each with the turn that was played.
fn random_turns<G: Game>(game: &G) -> impl Iterator<Item = (G::Position, G::Turn)> {
    (0..GAMES).flat_map(move |number| {
        let mut random = random::stream("view", &[number]);
        let mut position = game.start();
        let turns = std::iter::from_fn(move || {
            let turn = *list_turns(game, &position)
                .choose(&mut random)
                .filter(|_| game.ending(&position).is_none())?;
            let next = game.play(&position, turn);
            Some((std::mem::replace(&mut position, next), turn))
        });
        turns.take(MOST_TURNS)
    })
}

/// Whether [`Game::heuristic`] tells any positions apart.
pub fn has_heuristic<G: Game>(game: &G) -> bool {
    random_turns(game).any(|(position, _)| game.heuristic(&position) != 0)
}

impl BoardView {
    /// Takes some milliseconds.
    pub fn of<G: Game>(game: &G) -> BoardView {
        let board = game.board();
        let marks = |position: G::Position| {
            let mut marks = Marks::new();
            game.cells(&position, |plane, cell| marks.push((plane, cell)));
            marks.sort_unstable();
            marks.dedup();
            marks
        };
        let mut names_cells = false;
        let mut sightings = Vec::new();
        for (position, turn) in random_turns(game) {
            names_cells |= game.turn_cells(&position, turn).is_some();
            let images = (0..game.symmetries())
                .map(|symmetry| marks(game.map_position(&position, symmetry)));
            sightings.push(Sighting {
                images: images.collect(),
                next: marks(game.play(&position, turn)),
            });
        }
        let layers = layers(&sightings, board);
        let (turning, earlier_planes) = turning(&sightings, &layers.concat(), board);
        let symmetries = symmetries(&sightings, game.symmetries(), board);
        BoardView {
            layers,
            symmetries,
            turning,
            earlier_planes,
            names_cells,
        }
    }

    /// Whether the planes belong to the colours. The same marks then mean something else to each
    /// mover.
    pub fn is_by_colour(&self) -> bool {
        self.layers
            .iter()
            .flatten()
            .all(|&plane| self.earlier_planes[plane] == plane)
    }

    /// A view also comes from a model's file.
    pub fn fits(&self, board: Board) -> bool {
        self.layers.len() <= board.planes
            && self
                .layers
                .iter()
                .all(|layer| (1..=2).contains(&layer.len()))
            && self.earlier_planes.len() == board.planes
            && self
                .layers
                .iter()
                .flatten()
                .chain(&self.earlier_planes)
                .all(|&plane| plane < board.planes)
            && self.symmetries.len() <= 8
            && self.symmetries.first() == Some(&Isometry(0))
            && self
                .symmetries
                .iter()
                .chain([&self.turning])
                .all(|isometry| isometry.fits(board))
    }
}

/// For each two planes, how often a mark of the second list lies on a cell that the first list has
/// marked.
fn overlaps<'a>(
    pairs: impl Iterator<Item = [&'a Marks; 2]>,
    isometry: Isometry,
    board: Board,
) -> Vec<Vec<f64>> {
    let mut overlaps = vec![vec![0.0; board.planes]; board.planes];
    let mut planes_at = vec![Vec::new(); board.cells()];
    for [first, second] in pairs {
        planes_at.iter_mut().for_each(Vec::clear);
        first
            .iter()
            .for_each(|&(plane, cell)| planes_at[cell].push(plane));
        for &(plane, cell) in second {
            planes_at[isometry.cell(cell, board)]
                .iter()
                .for_each(|&other| overlaps[plane][other] += 1.0);
        }
    }
    overlaps
}

fn layers(sightings: &[Sighting], board: Board) -> Vec<Vec<usize>> {
    let mut is_telling = vec![false; board.planes];
    for plane in sightings
        .iter()
        .flat_map(|sighting| sighting.next.chunk_by(|left, right| left.0 == right.0))
    {
        is_telling[plane[0].0] |= plane.len() < board.cells();
    }
    let together = overlaps(
        sightings.iter().map(|sighting| [&sighting.next; 2]),
        Isometry(0),
        board,
    );
    let mut layers: Vec<Vec<usize>> = Vec::new();
    for plane in (0..board.planes).filter(|&plane| is_telling[plane]) {
        match layers
            .iter_mut()
            .find(|layer| layer.len() == 1 && together[plane][layer[0]] == 0.0)
        {
            Some(layer) => layer.push(plane),
            None => layers.push(vec![plane]),
        }
    }
    layers
}

fn symmetries(sightings: &[Sighting], count: usize, board: Board) -> Vec<Isometry> {
    let is_the_games = |isometry: Isometry, symmetry: usize| {
        sightings.iter().all(|Sighting { images, .. }| {
            let is_there = |&(plane, cell): &(usize, usize)| {
                images[symmetry]
                    .binary_search(&(plane, isometry.cell(cell, board)))
                    .is_ok()
            };
            images[0].len() == images[symmetry].len() && images[0].iter().all(is_there)
        })
    };
    let is_any = |&isometry: &Isometry| {
        isometry.fits(board) && (0..count).any(|symmetry| is_the_games(isometry, symmetry))
    };
    Isometry::all().filter(is_any).collect()
}

/// A turn leaves most of a board as it was. So this is the isometry, and for each plane the plane,
/// with the most overlap.
fn turning(sightings: &[Sighting], planes: &[usize], board: Board) -> (Isometry, Vec<usize>) {
    let mut sizes = vec![1.0; board.planes];
    sightings
        .iter()
        .flat_map(|sighting| &sighting.next)
        .for_each(|&(plane, _)| sizes[plane] += 1.0);
    let mut best = (f64::MIN, Isometry(0), Vec::new());
    for isometry in Isometry::all().filter(|isometry| isometry.fits(board)) {
        let overlaps = overlaps(
            sightings
                .iter()
                .map(|sighting| [&sighting.images[0], &sighting.next]),
            isometry,
            board,
        );
        let mut earlier_planes: Vec<usize> = (0..board.planes).collect();
        let mut total = 0.0;
        for &plane in planes {
            let likeness = |other: usize| overlaps[plane][other] / (sizes[plane] + sizes[other]);
            let likest = planes
                .iter()
                .copied()
                .max_by(|&left, &right| likeness(left).total_cmp(&likeness(right)));
            earlier_planes[plane] = likest.unwrap_or(plane);
            total += likeness(earlier_planes[plane]);
        }
        if total > best.0 {
            best = (total, isometry, earlier_planes);
        }
    }
    (best.1, best.2)
}
