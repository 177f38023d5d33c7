//! The cells' part of the native evaluator.

use std::sync::Arc;

use super::kernels::{Pool, SumWindows};
use super::{Cells, ROLES, Reader, Rows, Stage};
use crate::game::Game;
use crate::network::kernels::{Block, Dense, LANES, Products};
use crate::network::layers::CellTensors;
use crate::network::packed::PackedRows;
use crate::network::weights::Weights;
use crate::simd::Level;

pub struct CellEvaluator {
    reader: Reader,
    pub packed: Option<Arc<PackedRows>>,
    /// Each slot's stage and patterns. A policy sums its cells again, as all vectors would push the
    /// tables out of the cache.
    stages: Vec<Stage>,
    patterns: Vec<Block>,
    rows: Vec<Rows>,
    /// The cells that some turn touches, at the start of a list that has room for all.
    wanted: Vec<u32>,
    is_wanted: Vec<bool>,
    all_cells: Vec<u32>,
    vectors: Vec<Block>,
    pooled: Vec<Block>,
    /// What a role asks of a cell, after a part of its sum.
    query: Vec<Block>,
    /// For each role, each turn that has it, with the cell.
    touched: [Vec<(u32, u32)>; ROLES],
}

impl CellEvaluator {
    pub fn new(part: Cells, slots: usize) -> CellEvaluator {
        let reader = Reader::new(part);
        let blocks = part.width / LANES;
        let cells = part.board.cells();
        CellEvaluator {
            packed: None,
            stages: vec![Stage::default(); slots],
            patterns: vec![Block::ZERO; slots * reader.pattern_blocks()],
            reader,
            rows: Vec::new(),
            wanted: vec![0; cells],
            is_wanted: vec![false; cells],
            all_cells: part.windows.places.order(),
            vectors: vec![Block::ZERO; cells * blocks],
            pooled: vec![Block::ZERO; 2 * blocks],
            query: vec![Block::ZERO; 2 * blocks],
            touched: Default::default(),
        }
    }

    /// Reads a position into a slot, and gives what the value head sees of its cells.
    #[inline(always)]
    pub fn pooled<G: Game>(
        &mut self,
        game: &G,
        position: &G::Position,
        slot: usize,
        tensors: &CellTensors<Weights>,
        level: Level,
    ) -> &[f32] {
        let count = self.reader.pattern_blocks();
        self.stages[slot] = level.run(
            #[inline(always)]
            || {
                self.reader.read(
                    game,
                    position,
                    level,
                    &mut self.patterns[slot * count..][..count],
                )
            },
        );
        self.sum(slot, None, tensors, level);
        let classes = &self.reader.windows.classes;
        level.kernel(Pool {
            out: &mut self.pooled,
            vectors: &self.vectors,
            weights: tensors.pool.blocks(),
            classes,
        });
        bytemuck::cast_slice(&self.pooled)
    }

    /// Fills in the vectors of a slot's position: all, or those of so many wanted cells.
    #[inline(never)]
    fn sum(
        &mut self,
        slot: usize,
        wanted: Option<usize>,
        tensors: &CellTensors<Weights>,
        level: Level,
    ) {
        self.rows.clear();
        self.reader.list_rows(
            &self.patterns[slot * self.reader.pattern_blocks()..],
            &mut self.rows,
        );
        // A vector holds pairs from one row only.
        let level = if self.pooled.len().is_multiple_of(4) {
            level
        } else {
            level.narrow()
        };
        level.kernel(SumWindows {
            out: &mut self.vectors,
            wanted: wanted.map_or(&self.all_cells, |count| &self.wanted[..count]),
            windows: &self.reader.windows,
            stage: self.stages[slot],
            rows: &self.rows,
            biases: tensors.biases.blocks(),
            table: self
                .packed
                .as_ref()
                .map_or(tensors.windows.blocks(), |packed| &packed.lines),
            step: self.packed.as_ref().map(|packed| packed.step),
        });
    }

    /// Notes the cells of the turns, for [`CellEvaluator::add_logits`].
    #[inline(always)]
    pub fn list_cells<G: Game>(&mut self, game: &G, position: &G::Position, turns: &[G::Turn]) {
        self.touched.iter_mut().for_each(Vec::clear);
        self.reader.turn_cells(
            game,
            position,
            turns,
            #[inline(always)]
            |turn, role, cell| self.touched[role].push((turn as u32, cell as u32)),
        );
    }

    /// `hidden` and `head` are the slot's, and steer what each role asks of a cell.
    pub fn add_logits(
        &mut self,
        slot: usize,
        [hidden, head]: [&[f32]; 2],
        tensors: &CellTensors<Weights>,
        level: Level,
        logits: &mut [f32],
    ) {
        self.touched
            .iter()
            .flatten()
            .for_each(|&(_, cell)| self.is_wanted[cell as usize] = true);
        let mut count = 0;
        for &cell in &self.all_cells {
            self.wanted[count] = cell;
            count += usize::from(std::mem::take(&mut self.is_wanted[cell as usize]));
        }
        self.sum(slot, Some(count), tensors, level);
        let blocks = self.query.len() / 2;
        let (part, query) = self.query.split_at_mut(blocks);
        for (role, wanted) in self
            .touched
            .iter()
            .enumerate()
            .filter(|(_, wanted)| !wanted.is_empty())
        {
            let bias = &tensors.query_bias.blocks()[role * blocks..];
            let weights = &tensors.query_hidden.blocks()[role * hidden.len() * blocks..];
            level.kernel(Dense {
                out: part,
                bias,
                weights,
                inputs: hidden,
                floor: f32::MIN,
            });
            let weights = &tensors.query_head.blocks()[role * head.len() * blocks..];
            level.kernel(Dense {
                out: query,
                bias: part,
                weights,
                inputs: head,
                floor: f32::MIN,
            });
            level.kernel(Products {
                out: logits,
                vector: query,
                table: &self.vectors,
                wanted,
            });
        }
    }
}
