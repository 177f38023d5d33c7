//! The cells' part of the native evaluator.

use std::sync::Arc;

use bytemuck::cast_slice;

use super::integer_product::pack_matrix;
use super::kernels::{CellProducts, Pool, QUAD, SumWindows};
use super::mixing::MixingSteps;
use super::{CellPart, ROLES, Reader, Rows, TableOffsets};
use crate::game::Game;
use crate::network::kernels::{Block, Dense, LANES, NO_FLOOR, Term};
use crate::network::layers::{CellTensors, Mixing};
use crate::network::packed::PackedRows;
use crate::network::weights::Weights;
use crate::simd::Level;

/// A set of roles, with a bit for each.
type Roles = u8;

pub struct CellEvaluator {
    reader: Reader,
    /// The cells of the board.
    cells: usize,
    /// The windows' table in 16 bits, if that is used.
    packed: Option<Arc<PackedRows>>,
    /// The same for each mixing layer's pointwise weights.
    packed_pointwise: Vec<Option<Arc<PackedRows>>>,

    /// What each slot keeps from a position's value for its policy: for each role and cell, the dot
    /// product of the role's query and the cell's vector. That is far smaller than the vectors.
    products: Vec<f32>,
    /// The roles whose products each slot has.
    roles_of_slots: Vec<Roles>,
    /// The roles that some turn has had so far. Most games never need all three.
    roles_in_use: Roles,

    // Working memory for one position.
    rows: Vec<Rows>,
    vectors: Vec<Block>,
    mixing_steps: MixingSteps,
    pooled: Vec<Block>,
    /// The value head's bias, plus what the pooled cells add to its inner layer.
    head_bias: Vec<Block>,
    /// For each role, the logit of each turn that has such a cell, with the cell as its row.
    touched: [Vec<Term>; ROLES],
    /// A query before and after the value head's term is added.
    partial_query: Vec<Block>,
    query: Vec<Block>,
}

impl CellEvaluator {
    pub fn new(part: CellPart, head_width: usize, slots: usize) -> CellEvaluator {
        let blocks = part.width / LANES;
        let cells = part.board.cells();
        let padded_cells = cells.next_multiple_of(QUAD);
        CellEvaluator {
            reader: Reader::new(part),
            cells,
            packed: None,
            packed_pointwise: Vec::new(),
            products: vec![0.0; slots * ROLES * padded_cells],
            roles_of_slots: vec![0; slots],
            roles_in_use: 0,
            rows: Vec::new(),
            vectors: vec![Block::ZERO; padded_cells * blocks],
            mixing_steps: MixingSteps::new(part.board.columns, part.board.rows, blocks),
            pooled: vec![Block::ZERO; 2 * blocks],
            head_bias: vec![Block::ZERO; head_width / LANES],
            touched: Default::default(),
            partial_query: vec![Block::ZERO; blocks],
            query: vec![Block::ZERO; blocks],
        }
    }

    /// From now on, it rounds these weights to integers.
    pub fn use_integers(
        &mut self,
        part: CellPart,
        tensors: &CellTensors<Weights>,
        mixing: &[Mixing<Weights>],
    ) {
        self.packed = tensors
            .windows
            .packed(|table| PackedRows::of_windows(part, table));
        for layer in mixing {
            let packed = layer
                .pointwise
                .packed(|matrix| pack_matrix(matrix, part.width));
            self.packed_pointwise.push(packed);
        }
    }

    /// Computes and pools a position's vectors. Returns `bias`, which is that of the value head's
    /// inner layer, with the pooled cells' term added.
    #[inline(always)]
    pub fn head_bias<G: Game>(
        &mut self,
        game: &G,
        position: &G::Position,
        bias: &[Block],
        tensors: &CellTensors<Weights>,
        mixing: &[Mixing<Weights>],
        level: Level,
    ) -> &[Block] {
        self.rows.clear();
        let offsets = level.run(
            #[inline(always)]
            || self.reader.read_rows(game, position, level, &mut self.rows),
        );
        self.compute_vectors(offsets, tensors, mixing, level);
        level.kernel(Pool {
            out: &mut self.pooled,
            vectors: &self.vectors,
            weights: tensors.pool.blocks(),
            classes: &self.reader.windows.classes,
        });
        let pooled: &[f32] = cast_slice(&self.pooled);
        let first_weight = game.phase(position) * pooled.len() * self.head_bias.len();
        level.kernel(Dense {
            out: &mut self.head_bias,
            bias,
            weights: &tensors.value_weight.blocks()[first_weight..],
            inputs: pooled,
            floor: NO_FLOOR,
        });
        &self.head_bias
    }

    #[inline(never)]
    fn compute_vectors(
        &mut self,
        offsets: TableOffsets,
        tensors: &CellTensors<Weights>,
        mixing: &[Mixing<Weights>],
        level: Level,
    ) {
        let (table, step) = match &self.packed {
            Some(packed) => (&packed.pairs[..], Some(packed.step)),
            None => (tensors.windows.blocks(), None),
        };
        let vectors = &mut self.vectors[..self.cells * self.query.len()];
        // A packed row is half as long as a cell's vector.
        level.for_halves_of(self.query.len()).kernel(SumWindows {
            out: vectors,
            windows: &self.reader.windows,
            offsets,
            rows: &self.rows,
            biases: tensors.biases.blocks(),
            table,
            step,
        });
        let steps = &mut self.mixing_steps;
        for (index, layer) in mixing.iter().enumerate() {
            let weights = layer.map(Weights::blocks);
            match self.packed_pointwise.get(index) {
                Some(Some(packed)) => steps.mix_in_integers(vectors, &weights, packed, level),
                _ => steps.mix(vectors, &weights, level),
            }
        }
    }

    /// Keeps in a slot what the policy needs of the vectors that were computed last. `hidden` is
    /// that position's hidden vector, and `head` its value head's inner layer.
    pub fn keep_products(
        &mut self,
        slot: usize,
        hidden: &[f32],
        head: &[f32],
        tensors: &CellTensors<Weights>,
        level: Level,
    ) {
        self.roles_of_slots[slot] = self.roles_in_use;
        let blocks = self.query.len();
        let cells = self.padded_cells();
        for role in (0..ROLES).filter(|role| self.roles_in_use >> role & 1 == 1) {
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
            level.kernel(CellProducts {
                out: &mut self.products[(slot * ROLES + role) * cells..][..cells],
                query: &self.query,
                vectors: &self.vectors,
            });
        }
    }

    /// The number of cells, rounded up for [`CellProducts`].
    fn padded_cells(&self) -> usize {
        self.cells.next_multiple_of(QUAD)
    }

    #[inline]
    pub fn copy_slot(&mut self, from: usize, to: usize) {
        let length = ROLES * self.padded_cells();
        self.products
            .copy_within(from * length..(from + 1) * length, to * length);
        self.roles_of_slots[to] = self.roles_of_slots[from];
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
        for (role, terms) in self.touched.iter().enumerate() {
            self.roles_in_use |= Roles::from(!terms.is_empty()) << role;
        }
    }

    /// Whether a slot has the products of every role that a turn has had.
    pub fn has_all_products(&self, slot: usize) -> bool {
        self.roles_of_slots[slot] == self.roles_in_use
    }

    /// For each cell of each turn, adds the product of that cell and its role to the turn's logit.
    pub fn add_logits(&self, slot: usize, logits: &mut [f32]) {
        let cells = self.padded_cells();
        for (role, terms) in self.touched.iter().enumerate() {
            let products = &self.products[(slot * ROLES + role) * cells..][..cells];
            for term in terms {
                logits[term.logit as usize] += products[term.row as usize];
            }
        }
    }
}
