//! What the cells' part of the network reads of a batch of positions.

use nutcracker_engine::game::Game;
use nutcracker_engine::network::cells::{CellPart, ROLES, Reader, Rows, TableOffsets, Windows};
use nutcracker_engine::network::kernels::Term;

use super::ragged::Ragged;

pub struct CellInputs {
    reader: Reader,
    /// The length of each cell's vector.
    pub width: usize,
    /// One for each position.
    pub offsets: Vec<TableOffsets>,
    /// The rows that each position's windows select.
    rows: Ragged<Rows>,
    /// For each role and position, the logit of each turn that has such a cell, with the cell as
    /// its row.
    pub touched: [Ragged<Term>; ROLES],
}

impl CellInputs {
    pub(super) fn new(part: CellPart) -> CellInputs {
        CellInputs {
            reader: Reader::new(part),
            width: part.width,
            offsets: Vec::new(),
            rows: Ragged::default(),
            touched: Default::default(),
        }
    }

    pub(super) fn clear(&mut self) {
        self.offsets.clear();
        self.rows.clear();
        self.touched.iter_mut().for_each(Ragged::clear);
    }

    /// `first_logit` is the number of turns that the batch had before this position.
    #[inline(always)]
    pub(super) fn push<G: Game>(
        &mut self,
        game: &G,
        position: &G::Position,
        turns: &[G::Turn],
        first_logit: usize,
    ) {
        let offsets = self.reader.read_all(
            game,
            position,
            turns,
            &mut self.rows.items,
            #[inline(always)]
            |turn, role, cell| {
                let term = Term::new(first_logit + turn, cell);
                self.touched[role].items.push(term);
            },
        );
        self.offsets.push(offsets);
        self.rows.end_list();
        self.touched.iter_mut().for_each(Ragged::end_list);
    }

    pub fn windows(&self) -> &Windows {
        &self.reader.windows
    }

    /// The number of cells on the board.
    pub fn cells(&self) -> usize {
        self.windows().classes.len()
    }

    /// Each position's offsets in the tables, and the rows that its windows select.
    pub fn positions(&self) -> impl Iterator<Item = (TableOffsets, &[Rows])> {
        self.offsets.iter().copied().zip(self.rows.lists())
    }
}
