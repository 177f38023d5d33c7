//! The network, described once: its tensors, how they start, and what is computed from them.
//!
//! Creation, LibTorch, ONNX and TorchScript all follow from this file. Only `native` spells the
//! layers out again.

use super::Architecture;
use super::cells::{Cells, ROLES};
use super::shape::Shape;
pub use super::tensors::{CellTensors, Convolution, Squares, Tensors};
use crate::game::{FeatureGroup, FeatureKind};

/// What one axis of a tensor counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Hidden,
    Head,
    Channels,
    CellsOfChannels,
    Features(FeatureKind),
    Fixed(usize),
    Cell,
    /// The weighted sum of the cells' vectors, and their maximum.
    Pooled,
    WindowRows,
    BiasRows,
    Classes,
}

impl Axis {
    pub fn size(self, shape: &Shape) -> usize {
        let of_cells = |size: fn(Cells) -> usize| shape.cell_part().map_or(0, size);
        match self {
            Axis::Hidden => shape.width,
            Axis::Head => shape.head_width,
            Axis::Channels => shape.channels,
            Axis::CellsOfChannels => shape.channels * shape.cells(),
            Axis::Features(kind) => shape
                .groups_of(kind)
                .map(FeatureGroup::rows)
                .sum::<usize>()
                .max(1),
            Axis::Fixed(size) => size,
            Axis::Cell => of_cells(|cells| cells.width),
            Axis::Pooled => of_cells(|cells| 2 * cells.width),
            Axis::WindowRows => of_cells(|cells| cells.window_rows()),
            Axis::BiasRows => of_cells(|cells| cells.bias_rows()),
            Axis::Classes => of_cells(|cells| cells.windows.class_count),
        }
    }
}

/// The description of a tensor.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// As in a model file.
    pub name: String,
    pub axes: Vec<Axis>,
    pub sizes: Vec<usize>,
    /// Untrained weights are uniform within `spread` of this.
    pub centre: f32,
    pub spread: f32,
    /// The axis of the hidden units that these weights lead into, if they do.
    pub feeds: Option<usize>,
}

impl Parameter {
    fn feeding(self, axis: usize) -> Parameter {
        Parameter {
            feeds: Some(axis),
            ..self
        }
    }
}

pub fn parameters(shape: &Shape) -> Tensors<Parameter> {
    use Axis::{
        BiasRows, Cell, CellsOfChannels, Channels, Classes, Features, Fixed, Head, Hidden, Pooled,
        WindowRows,
    };

    let tensor = |name: &str, axes: &[Axis], spread: f32| {
        let sizes = axes.iter().map(|axis| axis.size(shape)).collect();
        Parameter {
            name: name.to_owned(),
            axes: axes.to_vec(),
            sizes,
            centre: 0.0,
            spread,
            feeds: None,
        }
    };
    // He initialisation, for a layer with so many inputs.
    let he = |inputs: usize| (6.0 / inputs as f32).sqrt();
    let convolution = |layer: usize| {
        let inputs = if layer == 0 {
            Fixed(shape.planes)
        } else {
            Channels
        };
        // A block's second convolution starts at zero, which keeps deep towers stable without batch
        // norm.
        let spread = if layer > 0 && layer.is_multiple_of(2) {
            0.0
        } else {
            he(9 * inputs.size(shape))
        };
        let axes = [Channels, inputs, Fixed(3), Fixed(3)];
        Convolution {
            weight: tensor(&format!("convolution.{layer}.weight"), &axes, spread).feeding(0),
            bias: tensor(&format!("convolution.{layer}.bias"), &[Channels], 0.0),
        }
    };
    let (trunk, convolutions) = match shape.kind {
        Architecture::Sparse => (
            tensor("state.rows", &[Features(FeatureKind::State), Hidden], 0.1),
            Vec::new(),
        ),
        Architecture::Residual => (
            tensor(
                "projection.weight",
                &[CellsOfChannels, Hidden],
                he(CellsOfChannels.size(shape)) / 2.0,
            ),
            (0..=2 * shape.blocks).map(convolution).collect(),
        ),
    };
    let phases = Fixed(shape.phases);
    let cells = shape.cell_shape.as_ref().map(|_| CellTensors {
        windows: tensor("cells.windows", &[WindowRows, Cell], 0.05).feeding(1),
        biases: tensor("cells.biases", &[BiasRows, Cell], 0.0),
        pool: Parameter {
            centre: 6.0 / shape.cells() as f32,
            ..tensor("cells.pool", &[Classes, Cell], 0.0).feeding(1)
        },
        value_weight: tensor(
            "cells.value.weight",
            &[phases, Pooled, Head],
            he(shape.width + Pooled.size(shape)),
        )
        .feeding(2),
        query_bias: tensor("cells.ask.bias", &[Fixed(ROLES), Fixed(1), Cell], 0.05),
        query_hidden: tensor("cells.ask.hidden", &[Fixed(ROLES), Hidden, Cell], 0.0),
        query_head: tensor("cells.ask.head", &[Fixed(ROLES), Head, Cell], 0.0),
    });
    Tensors {
        cells,
        squares: shape.squares.then(|| Squares {
            weight: tensor("hidden.squares", &[Hidden], 0.0),
        }),
        hidden_bias: tensor("hidden.bias", &[Hidden], 0.0),
        value_hidden_weight: tensor(
            "value.hidden.weight",
            &[phases, Hidden, Head],
            he(shape.width),
        )
        .feeding(2),
        value_hidden_bias: tensor("value.hidden.bias", &[phases, Fixed(1), Head], 0.0),
        value_out_weight: tensor("value.out.weight", &[phases, Fixed(3), Head], 0.05),
        value_out_bias: tensor("value.out.bias", &[phases, Fixed(1), Fixed(3)], 0.0),
        policy_rows: tensor(
            "policy.rows",
            &[Features(FeatureKind::TurnRow), Hidden],
            0.05,
        ),
        policy_scalars: tensor("policy.scalars", &[Features(FeatureKind::TurnScalar)], 0.0),
        trunk: trunk.feeding(1),
        convolutions,
    }
}

/// What a back end computes with. It knows the positions, which are the first axis of what it
/// gives.
pub trait Operations {
    type Tensor;

    /// The accumulator: for each position, the sum of the rows of its active features.
    fn accumulate(&self, rows: &Self::Tensor) -> Self::Tensor;
    fn planes(&self) -> Self::Tensor;
    fn convolve(
        &self,
        planes: &Self::Tensor,
        convolution: &Convolution<Self::Tensor>,
    ) -> Self::Tensor;
    fn flatten(&self, planes: &Self::Tensor) -> Self::Tensor;
    fn add(&self, left: &Self::Tensor, right: &Self::Tensor) -> Self::Tensor;
    fn multiply(&self, left: &Self::Tensor, right: &Self::Tensor) -> Self::Tensor;
    fn relu(&self, input: &Self::Tensor) -> Self::Tensor;
    fn matmul(&self, left: &Self::Tensor, right: &Self::Tensor) -> Self::Tensor;
    /// Puts one after the other along their second axis.
    fn join(&self, left: &Self::Tensor, right: &Self::Tensor) -> Self::Tensor;
    /// Transposes each of several matrices.
    fn transpose(&self, matrices: &Self::Tensor) -> Self::Tensor;
    /// Sorts the positions into groups of one size, each of one phase and so of one value head. The
    /// groups are a new first axis.
    fn group_by_head(&self, hidden: &Self::Tensor) -> Self::Tensor;
    /// From the weights of all value heads, those of each group.
    fn heads_of_groups(&self, weights: &Self::Tensor) -> Self::Tensor;
    /// Puts the groups' vectors back in the order of the positions.
    fn ungroup(&self, vectors: &Self::Tensor) -> Self::Tensor;
    /// For each turn, the hidden vector times each of its features' rows, plus its features'
    /// scalars.
    fn turn_logits(
        &self,
        hidden: &Self::Tensor,
        rows: &Self::Tensor,
        scalars: &Self::Tensor,
    ) -> Self::Tensor;
    /// For each cell, its bias plus its rows of the windows that hold it.
    fn accumulate_cells(&self, windows: &Self::Tensor, biases: &Self::Tensor) -> Self::Tensor;
    /// Over the cells: the sum of their vectors, each times the weights of its class, and then
    /// their maximum.
    fn pool(&self, vectors: &Self::Tensor, weights: &Self::Tensor) -> Self::Tensor;
    /// For each turn, the sum over its cells of the vector times what its role asks. The roles are
    /// the first axis of `queries`.
    fn cell_logits(&self, vectors: &Self::Tensor, queries: &Self::Tensor) -> Self::Tensor;
}

pub struct Logits<T> {
    /// Of a win, a draw and a loss.
    pub value: T,
    pub policy: T,
}

pub fn forward<O: Operations>(ops: &O, weights: &Tensors<O::Tensor>) -> Logits<O::Tensor> {
    let cells = weights.cells.as_ref();
    let vectors = cells.map(|cells| ops.relu(&ops.accumulate_cells(&cells.windows, &cells.biases)));
    let pooled = cells
        .zip(vectors.as_ref())
        .map(|(cells, vectors)| ops.pool(vectors, &cells.pool));
    let Heads {
        value,
        hidden,
        queries,
    } = heads(ops, weights, &trunk(ops, weights), pooled.as_ref());
    let mut policy = ops.turn_logits(&hidden, &weights.policy_rows, &weights.policy_scalars);
    if let Some((vectors, queries)) = vectors.zip(queries) {
        policy = ops.add(&policy, &ops.cell_logits(&vectors, &queries));
    }
    Logits { value, policy }
}

pub fn trunk<O: Operations>(ops: &O, weights: &Tensors<O::Tensor>) -> O::Tensor {
    let Some((stem, blocks)) = weights.convolutions.split_first() else {
        return ops.accumulate(&weights.trunk);
    };
    let mut planes = ops.relu(&ops.convolve(&ops.planes(), stem));
    for [first, second] in blocks.as_chunks().0 {
        let inner = ops.relu(&ops.convolve(&planes, first));
        planes = ops.relu(&ops.add(&ops.convolve(&inner, second), &planes));
    }
    ops.matmul(&ops.flatten(&planes), &weights.trunk)
}

/// The value's logits, and what those of the policy are made from.
pub struct Heads<T> {
    pub value: T,
    pub hidden: T,
    pub queries: Option<T>,
}

/// The layers that look nothing up in a table.
pub fn heads<O: Operations>(
    ops: &O,
    weights: &Tensors<O::Tensor>,
    trunk: &O::Tensor,
    pooled: Option<&O::Tensor>,
) -> Heads<O::Tensor> {
    let own = |weights: &O::Tensor| ops.heads_of_groups(weights);
    let affine = |input: &_, weight: &_, bias: &_| ops.add(&ops.matmul(input, weight), &own(bias));
    let mut hidden = ops.relu(&ops.add(trunk, &weights.hidden_bias));
    if let Some(Squares { weight }) = &weights.squares {
        hidden = ops.add(
            &hidden,
            &ops.multiply(&ops.multiply(&hidden, &hidden), weight),
        );
    }
    let (groups, weight) = match weights.cells.as_ref().zip(pooled) {
        None => (
            ops.group_by_head(&hidden),
            own(&weights.value_hidden_weight),
        ),
        Some((cells, pooled)) => (
            ops.group_by_head(&ops.join(&hidden, pooled)),
            own(&ops.join(&weights.value_hidden_weight, &cells.value_weight)),
        ),
    };
    let head = ops.relu(&affine(&groups, &weight, &weights.value_hidden_bias));
    let out_weight = ops.transpose(&own(&weights.value_out_weight));
    let value = ops.ungroup(&affine(&head, &out_weight, &weights.value_out_bias));
    let queries = weights.cells.as_ref().map(|cells| {
        let query_inputs = ops.join(&hidden, &ops.ungroup(&head));
        ops.add(
            &ops.matmul(
                &query_inputs,
                &ops.join(&cells.query_hidden, &cells.query_head),
            ),
            &cells.query_bias,
        )
    });
    Heads {
        value,
        hidden,
        queries,
    }
}
