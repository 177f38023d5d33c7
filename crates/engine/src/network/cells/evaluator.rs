//! The cells' part of the native evaluator.

use std::sync::Arc;

use bytemuck::cast_slice;

use super::kernels::{Pool, SumWindows};
use super::{CellPart, ROLES, Reader, Rows, TableOffsets};
use crate::game::Game;
use crate::network::kernels::{Block, Dense, LANES, NO_FLOOR, Products, Term};
use crate::network::layers::CellTensors;
use crate::network::packed::PackedRows;
use crate::network::weights::Weights;
use crate::simd::Level;

pub struct CellEvaluator {
    reader: Reader,
    /// The windows' table in 16 bits, if that is used.
    pub packed: Option<Arc<PackedRows>>,

    // What each slot keeps from a position's value for its policy. The policy sums its cells again
    // from the patterns, because keeping the vectors would push the tables out of the cache.
    offsets: Vec<TableOffsets>,
    patterns: Vec<Block>,
    /// The value head's inner layer, which the queries read.
    heads: Vec<Block>,

    // Working memory for one position.
    rows: Vec<Rows>,
    vectors: Vec<Block>,
    pooled: Vec<Block>,
    /// The value head's bias, plus what the pooled cells add to its inner layer.
    head_bias: Vec<Block>,
    /// For each role, the logit of each turn that has such a cell, with the cell as its row.
    touched: [Vec<Term>; ROLES],
    /// Starts with the cells that some turn touches.
    touched_cells: Vec<u32>,
    /// All false between two uses.
    is_touched: Vec<bool>,
    /// A query before and after the value head's term is added.
    partial_query: Vec<Block>,
    query: Vec<Block>,
}

/// The cells whose vectors are needed.
enum Needed {
    All,
    /// This many at the start of `touched_cells`.
    Touched(usize),
}

impl CellEvaluator {
    pub fn new(part: CellPart, head_width: usize, slots: usize) -> CellEvaluator {
        let reader = Reader::new(part);
        let blocks = part.width / LANES;
        let cells = part.board.cells();
        CellEvaluator {
            packed: None,
            offsets: vec![TableOffsets::default(); slots],
            patterns: vec![Block::ZERO; slots * reader.pattern_blocks()],
            heads: vec![Block::ZERO; slots * head_width / LANES],
            reader,
            rows: Vec::new(),
            vectors: vec![Block::ZERO; cells * blocks],
            pooled: vec![Block::ZERO; 2 * blocks],
            head_bias: vec![Block::ZERO; head_width / LANES],
            touched: Default::default(),
            touched_cells: vec![0; cells],
            is_touched: vec![false; cells],
            partial_query: vec![Block::ZERO; blocks],
            query: vec![Block::ZERO; blocks],
        }
    }

    /// Reads a position into a slot, and pools its cells. Returns where the caller must write the
    /// value head's inner layer, and that layer's `bias` with the pooled cells' term added.
    #[inline(always)]
    pub fn begin_head<G: Game>(
        &mut self,
        game: &G,
        position: &G::Position,
        slot: usize,
        bias: &[Block],
        tensors: &CellTensors<Weights>,
        level: Level,
    ) -> (&mut [Block], &[Block]) {
        let pattern_blocks = self.reader.pattern_blocks();
        let patterns = &mut self.patterns[slot * pattern_blocks..][..pattern_blocks];
        self.offsets[slot] = level.run(
            #[inline(always)]
            || self.reader.read_patterns(game, position, level, patterns),
        );
        self.compute_vectors(slot, Needed::All, tensors, level);
        level.kernel(Pool {
            out: &mut self.pooled,
            vectors: &self.vectors,
            weights: tensors.pool.blocks(),
            classes: &self.reader.windows.classes,
        });
        let pooled: &[f32] = cast_slice(&self.pooled);
        let blocks = self.head_bias.len();
        let first_weight = game.phase(position) * pooled.len() * blocks;
        level.kernel(Dense {
            out: &mut self.head_bias,
            bias,
            weights: &tensors.value_weight.blocks()[first_weight..],
            inputs: pooled,
            floor: NO_FLOOR,
        });
        (&mut self.heads[slot * blocks..][..blocks], &self.head_bias)
    }

    /// Fills in `vectors` for the position in a slot.
    #[inline(never)]
    fn compute_vectors(
        &mut self,
        slot: usize,
        needed: Needed,
        tensors: &CellTensors<Weights>,
        level: Level,
    ) {
        let patterns = &self.patterns[slot * self.reader.pattern_blocks()..];
        self.rows.clear();
        self.reader.list_rows(patterns, &mut self.rows);
        // A SIMD vector must not reach across two packed rows. A packed row is half as long as a
        // cell's vector, so an odd number of blocks needs narrow SIMD vectors.
        let blocks = self.query.len();
        let level = if blocks.is_multiple_of(2) {
            level
        } else {
            level.narrow()
        };
        let (table, step) = match &self.packed {
            Some(packed) => (&packed.pairs[..], Some(packed.step)),
            None => (tensors.windows.blocks(), None),
        };
        level.kernel(SumWindows {
            out: &mut self.vectors,
            cells: match needed {
                Needed::All => self.reader.windows.places.order(),
                Needed::Touched(count) => &self.touched_cells[..count],
            },
            windows: &self.reader.windows,
            offsets: self.offsets[slot],
            rows: &self.rows,
            biases: tensors.biases.blocks(),
            table,
            step,
        });
    }

    /// Lists the cells of each turn, for [`CellEvaluator::add_logits`].
    #[inline(always)]
    pub fn find_turn_cells<G: Game>(
        &mut self,
        game: &G,
        position: &G::Position,
        turns: &[G::Turn],
        level: Level,
    ) {
        self.touched.iter_mut().for_each(Vec::clear);
        level.run(
            #[inline(always)]
            || {
                self.reader.turn_cells(
                    game,
                    position,
                    turns,
                    #[inline(always)]
                    |turn, role, cell| self.touched[role].push(Term::new(turn, cell)),
                );
            },
        );
    }

    /// For each cell of each turn, adds the dot product of the cell's vector and its role's query
    /// to the turn's logit. `hidden` is the hidden vector of the slot's position.
    pub fn add_logits(
        &mut self,
        slot: usize,
        hidden: &[f32],
        tensors: &CellTensors<Weights>,
        level: Level,
        logits: &mut [f32],
    ) {
        let count = self.list_touched_cells();
        self.compute_vectors(slot, Needed::Touched(count), tensors, level);
        let head_blocks = self.head_bias.len();
        let head: &[f32] = cast_slice(&self.heads[slot * head_blocks..][..head_blocks]);
        let blocks = self.query.len();
        for (role, terms) in self.touched.iter().enumerate() {
            if terms.is_empty() {
                continue;
            }
            level.kernel(Dense {
                out: &mut self.partial_query,
                bias: &tensors.query_bias.blocks()[role * blocks..],
                weights: &tensors.query_hidden.blocks()[role * hidden.len() * blocks..],
                inputs: hidden,
                floor: NO_FLOOR,
            });
            level.kernel(Dense {
                out: &mut self.query,
                bias: &self.partial_query,
                weights: &tensors.query_head.blocks()[role * head.len() * blocks..],
                inputs: head,
                floor: NO_FLOOR,
            });
            level.kernel(Products {
                logits,
                vector: &self.query,
                table: &self.vectors,
                terms,
            });
        }
    }

    /// Writes each touched cell once to the start of `touched_cells`, and returns their number.
    #[inline(always)]
    fn list_touched_cells(&mut self) -> usize {
        for terms in &self.touched {
            for term in terms {
                self.is_touched[term.row as usize] = true;
            }
        }
        // Every cell is written, and only a touched one is kept, which avoids a branch.
        let mut count = 0;
        for &cell in self.reader.windows.places.order() {
            self.touched_cells[count] = cell;
            count += usize::from(std::mem::take(&mut self.is_touched[cell as usize]));
        }
        count
    }
}
