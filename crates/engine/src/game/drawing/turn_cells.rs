//! Finds the cells that a person clicks to make a turn.

use super::{Drawing, EMPTY, Picture};
use crate::game::{Game, History, Side, TurnCells};

/// The cells that are always clicked for a turn, and that of the piece which it captures.
struct Route {
    cells: Vec<usize>,
    victim: Option<usize>,
}

impl<G: Game> Drawing<G> {
    /// The cells of each of `turns`, in the order in which they are clicked. A pass has none.
    ///
    /// They are the cells in the turn's name if it has any, or else those of [`Game::turn_cells`],
    /// or else those that the turn changes.
    pub fn turn_cells(&self, position: &G::Position, turns: &[G::Turn]) -> Vec<Vec<usize>> {
        let before = self.picture(position);
        let mut routes = Vec::new();
        let mut victims = Vec::new();
        for &turn in turns {
            let after = self.picture(&self.game.play(position, turn));
            let route = self.route(position, turn, &before, &after);
            routes.push(route.cells);
            victims.push(route.victim);
        }

        // A victim is clicked only where there is a choice.
        let mut all_cells = routes.clone();
        for (cells, victim) in all_cells.iter_mut().zip(victims) {
            if routes.iter().filter(|&route| route == cells).count() > 1 {
                cells.extend(victim);
            }
        }
        all_cells
    }

    /// The cells of each turn that was played. `pictures` are those of all the game's positions.
    pub fn played_cells(&self, history: &History<G>, pictures: &[Picture]) -> Vec<Vec<usize>> {
        let mut all_cells = Vec::new();
        for ((position, turn), pair) in history.steps().zip(pictures.windows(2)) {
            all_cells.push(self.route(position, turn, &pair[0], &pair[1]).cells);
        }
        all_cells
    }

    fn route(
        &self,
        position: &G::Position,
        turn: G::Turn,
        before: &Picture,
        after: &Picture,
    ) -> Route {
        let changed = changed_cells(before, after);
        let named = self.cells_in_name(&self.game.format_turn(turn));
        // A game may name its cells from the mover's side, and those are not the ones shown.
        let fits = changed.is_empty() || named.iter().any(|cell| changed.contains(cell));
        if fits && !named.is_empty() {
            return Route {
                cells: named,
                victim: None,
            };
        }
        let TurnCells { from, to, victim } = self
            .declared_cells(position, turn)
            .or_else(|| self.emptied_pit(position, turn, before, after))
            .unwrap_or_else(|| moved_piece(self.game.mover(position), before, after, &changed));
        Route {
            cells: [from, to].into_iter().flatten().collect(),
            victim,
        }
    }

    /// The cells that a name such as `c3d3xe4` has.
    fn cells_in_name(&self, name: &str) -> Vec<usize> {
        let mut cells = Vec::new();
        for (start, letter) in name.char_indices() {
            let rest = &name[start + letter.len_utf8()..];
            let after_digits = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
            let word = &name[start..name.len() - after_digits.len()];
            let is_named = |known: &String| known.eq_ignore_ascii_case(word);
            cells.extend(self.names.iter().position(is_named));
        }
        cells
    }

    fn declared_cells(&self, position: &G::Position, turn: G::Turn) -> Option<TurnCells> {
        let mover = self.game.mover(position);
        let seen = |cell: Option<usize>| cell.map(|cell| self.seen_by_white(mover, cell));
        let TurnCells { from, to, victim } = self.game.turn_cells(position, turn)?;
        Some(TurnCells {
            from: seen(from),
            to: seen(to),
            victim: seen(victim),
        })
    }

    /// The cell whose count a turn lowers, as sowing does. A capture lowers others too, and then
    /// the turn's code tells which is meant.
    fn emptied_pit(
        &self,
        position: &G::Position,
        turn: G::Turn,
        before: &Picture,
        after: &Picture,
    ) -> Option<TurnCells> {
        if before.letters != after.letters {
            return None;
        }
        let (old, new) = (before.counts.as_ref()?, after.counts.as_ref()?);
        let lowered = Vec::from_iter((0..old.len()).filter(|&cell| new[cell] < old[cell]));
        let code = self.game.encode_turn(turn) as usize;
        let by_code = (code < old.len())
            .then(|| self.seen_by_white(self.game.mover(position), code))
            .filter(|cell| lowered.contains(cell));
        Some(TurnCells {
            from: Some(by_code.or(only_one(&lowered))?),
            ..TurnCells::default()
        })
    }
}

fn changed_cells(before: &Picture, after: &Picture) -> Vec<usize> {
    let content = |picture: &Picture, cell: usize| {
        let count = picture.counts.as_ref().map(|counts| counts[cell]);
        (picture.letters[cell], count)
    };
    let cells = 0..before.letters.len();
    cells
        .filter(|&cell| content(before, cell) != content(after, cell))
        .collect()
}

fn only_one(cells: &[usize]) -> Option<usize> {
    (cells.len() == 1).then(|| cells[0])
}

/// Where the mover's piece has left and arrived, and what it has captured, as far as the change of
/// the board tells.
fn moved_piece(mover: Side, before: &Picture, after: &Picture, changed: &[usize]) -> TurnCells {
    let only = |test: &dyn Fn(char, char) -> bool| {
        let passes = |&cell: &usize| test(before.letters[cell], after.letters[cell]);
        only_one(&Vec::from_iter(changed.iter().copied().filter(passes)))
    };
    let is_own = |letter: char| match mover {
        Side::White => letter.is_uppercase(),
        Side::Black => letter.is_lowercase(),
    };
    let from = only(&|old, new| is_own(old) && new == EMPTY);
    // Pieces that are flipped become the mover's too, so an empty cell is looked for first.
    let to = only(&|old, new| old == EMPTY && new != EMPTY).or(only(&|_, new| is_own(new)));
    let victim = only(&|old, new| old != EMPTY && !is_own(old) && new == EMPTY);
    match (from, to) {
        (None, None) => TurnCells {
            to: only_one(changed),
            ..TurnCells::default()
        },
        _ => TurnCells { from, to, victim },
    }
}
