//! Evaluates a model one position at a time, without LibTorch: the layers of `layers::forward`, as
//! kernels.

use std::sync::Arc;

use super::Architecture;
use super::cells::CellEvaluator;
use super::kernels::{AddSquares, Block, Dense, LANES, Products, SumRows};
use super::layout::{Layout, TurnEntries};
use super::model::Model;
use super::packed::{PackedRows, SumPackedRows};
use super::residual::Tower;
use crate::Result;
use crate::game::{FeatureKind, Game};
use crate::search::{Evaluator, Value};
use crate::simd::Level;

/// Hidden vectors kept for a later policy. More would push the weights out of the cache.
const SLOTS: usize = 1024;

pub struct Native<G: Game> {
    game: G,
    model: Model,
    layout: Layout,
    pub level: Level,
    packed: Option<Arc<PackedRows>>,
    entries: Vec<u32>,
    turn_rows: Vec<(u32, u32)>,
    tower: Tower,
    hidden: Vec<Block>,
    owners: Vec<Option<G::Position>>,
    /// The value head's inner layer. With cells, whose policy reads it, there is one for each slot.
    heads: Vec<Block>,
    part_of_head: Vec<Block>,
    cells: Option<CellEvaluator>,
}

impl<G: Game> Native<G> {
    /// For search: the sparse rows are rounded to integers where that is faster.
    pub fn new(game: &G, model: &Model) -> Result<Native<G>> {
        let mut native = Native::exact(game, model)?;
        native.packed = model
            .tensors
            .trunk
            .packed(|trunk| PackedRows::of_trunk(&model.shape, trunk));
        if let (Some(cells), Some(part), Some(tensors)) = (
            &mut native.cells,
            model.shape.cell_part(),
            &model.tensors.cells,
        ) {
            cells.packed = tensors
                .windows
                .packed(|table| PackedRows::of_windows(part, table));
        }
        Ok(native)
    }

    /// Computes what LibTorch does.
    pub fn exact(game: &G, model: &Model) -> Result<Native<G>> {
        let layout = Layout::new(game, model)?;
        let cells = model
            .shape
            .cell_part()
            .map(|part| CellEvaluator::new(part, SLOTS));
        let head = vec![Block::ZERO; model.shape.head_width / LANES];
        Ok(Native {
            game: game.clone(),
            model: model.clone(),
            layout,
            level: Level::chosen(),
            packed: None,
            entries: vec![0; model.shape.most_active(FeatureKind::State)],
            turn_rows: Vec::new(),
            tower: Tower::default(),
            hidden: vec![Block::ZERO; SLOTS * model.shape.width / LANES],
            owners: vec![None; SLOTS],
            heads: head.repeat(if cells.is_some() { SLOTS } else { 1 }),
            part_of_head: head,
            cells,
        })
    }

    #[inline(always)]
    fn hidden_range(&self, slot: usize) -> std::ops::Range<usize> {
        let blocks = self.model.shape.width / LANES;
        slot % SLOTS * blocks..(slot % SLOTS + 1) * blocks
    }

    #[inline(never)]
    fn compute_hidden(&mut self, position: &G::Position, slot: usize) {
        self.owners[slot % SLOTS] = Some(*position);
        let range = self.hidden_range(slot);
        let Native {
            game,
            model,
            layout,
            packed,
            entries,
            tower,
            hidden,
            ..
        } = self;
        let hidden = &mut hidden[range];
        let bias = model.tensors.hidden_bias.blocks();
        let trunk = model.tensors.trunk.blocks();
        if model.shape.kind == Architecture::Residual {
            let inputs = tower.run(game, model, position, self.level);
            return self.level.kernel(Dense {
                out: hidden,
                bias,
                weights: trunk,
                inputs,
                floor: 0.0,
            });
        }
        let entries = self.level.run(
            #[inline(always)]
            || layout.state(game, position, entries),
        );
        match packed {
            Some(rows) => SumPackedRows {
                out: hidden,
                bias,
                rows,
                entries,
            }
            .run(self.level),
            None => self.level.kernel(SumRows {
                out: hidden,
                bias,
                table: trunk,
                entries,
                floor: 0.0,
            }),
        }
        if let Some(squares) = &model.tensors.squares {
            self.level.kernel(AddSquares {
                vector: hidden,
                weights: squares.weight.blocks(),
            });
        }
    }
}

impl<G: Game> Evaluator<G> for Native<G> {
    #[inline(never)]
    fn value(&mut self, position: &G::Position, slot: usize) -> Value {
        self.compute_hidden(position, slot);
        let inputs: &[f32] = bytemuck::cast_slice(&self.hidden[self.hidden_range(slot)]);
        let Native {
            game,
            model,
            level,
            heads,
            part_of_head,
            cells,
            ..
        } = self;
        let tensors = &model.tensors;
        let phase = game.phase(position);
        let blocks = part_of_head.len();
        let mut bias = &tensors.value_hidden_bias.blocks()[phase * blocks..];
        let mut head = &mut heads[..];
        if let (Some(cells), Some(tensors)) = (cells, &tensors.cells) {
            let inputs = cells.pooled(game, position, slot % SLOTS, tensors, *level);
            let weights = &tensors.value_weight.blocks()[phase * inputs.len() * blocks..];
            level.kernel(Dense {
                out: part_of_head,
                bias,
                weights,
                inputs,
                floor: f32::MIN,
            });
            bias = part_of_head;
            head = &mut head[slot % SLOTS * blocks..][..blocks];
        }
        let weights = &tensors.value_hidden_weight.blocks()[phase * inputs.len() * blocks..];
        level.kernel(Dense {
            out: head,
            bias,
            weights,
            inputs,
            floor: 0.0,
        });
        let mut logits = tensors.value_out_bias.as_chunks::<3>().0[phase];
        let table = &tensors.value_out_weight.blocks()[3 * phase * blocks..];
        level.kernel(Products {
            out: &mut logits,
            vector: head,
            table,
            wanted: &[(0, 0), (1, 1), (2, 2)],
        });
        Value::from_logits(logits)
    }

    #[inline(never)]
    fn policy(
        &mut self,
        position: &G::Position,
        slot: usize,
        turns: &[G::Turn],
        logits: &mut Vec<f32>,
    ) {
        if self.owners[slot % SLOTS] != Some(*position) {
            if self.cells.is_some() {
                self.value(position, slot);
            } else {
                self.compute_hidden(position, slot);
            }
        }
        let first = logits.len();
        self.turn_rows.clear();
        self.level.run(
            #[inline(always)]
            || {
                let scalars = &self.model.tensors.policy_scalars;
                let mut scorer = Scorer {
                    rows: &mut self.turn_rows,
                    scalars,
                    logit: 0.0,
                    logits,
                };
                self.layout.turns(&self.game, position, turns, &mut scorer);
                if let Some(cells) = &mut self.cells {
                    cells.list_cells(&self.game, position, turns);
                }
            },
        );
        let vector = &self.hidden[self.hidden_range(slot)];
        let table = self.model.tensors.policy_rows.blocks();
        self.level.kernel(Products {
            out: logits,
            vector,
            table,
            wanted: &self.turn_rows,
        });
        if let (Some(cells), Some(tensors)) = (&mut self.cells, &self.model.tensors.cells) {
            let blocks = self.part_of_head.len();
            let query_inputs =
                [vector, &self.heads[slot % SLOTS * blocks..][..blocks]].map(bytemuck::cast_slice);
            cells.add_logits(
                slot % SLOTS,
                query_inputs,
                tensors,
                self.level,
                &mut logits[first..],
            );
        }
    }
}

/// Adds up each turn's scalars, and notes its rows for later.
struct Scorer<'a> {
    rows: &'a mut Vec<(u32, u32)>,
    scalars: &'a [f32],
    logit: f32,
    logits: &'a mut Vec<f32>,
}

impl TurnEntries for Scorer<'_> {
    #[inline(always)]
    fn row(&mut self, row: u32) {
        self.rows.push((self.logits.len() as u32, row));
    }

    #[inline(always)]
    fn scalar(&mut self, scalar: u32) {
        self.logit += self.scalars[scalar as usize];
    }

    #[inline(always)]
    fn end_turn(&mut self) {
        self.logits.push(std::mem::take(&mut self.logit));
    }
}
