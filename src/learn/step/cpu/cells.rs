//! The forward and the backward pass of the network's cells, for one slice of a batch.

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{Array3, ArrayView3, Axis};
use nutcracker_engine::network::Weights;
use nutcracker_engine::network::cells::ROLES;
use nutcracker_engine::network::cells::kernels::{Pool, SumWindows};
use nutcracker_engine::network::kernels::{Block, LANES, Products, mul_add};
use nutcracker_engine::network::layers::CellTensors;
use nutcracker_engine::simd::Level;
use pulp::{Simd, WithSimd};

use super::products::{TableGradient, VectorGradient};
use crate::libtorch::cell_inputs::CellInputs;

/// What the forward pass leaves for the backward pass. The memory is kept for the next batch.
pub struct CellVectors {
    /// Indexed by position, cell and block. The forward pass writes the cells' vectors, and the
    /// backward pass replaces them by the gradients of their sums before the ReLU. Each position
    /// has one more cell, which pads the short windows and stays zero.
    vectors: Array3<Block>,
    /// Indexed by position, pooling (the sum, then the maximum) and block.
    pooled: Array3<Block>,
    /// The gradients that the policy gives one position's vectors. All zero between two uses.
    policy_gradients: Vec<Block>,
}

impl CellVectors {
    pub fn new() -> CellVectors {
        CellVectors {
            vectors: Array3::from_elem((0, 0, 0), Block::ZERO),
            pooled: Array3::from_elem((0, 0, 0), Block::ZERO),
            policy_gradients: Vec::new(),
        }
    }

    /// Computes the vector of every cell. Returns each position's pooled vectors.
    pub fn forward(&mut self, inputs: &CellInputs, weights: &CellTensors<&Weights>) -> &[f32] {
        let positions = inputs.offsets.len();
        let blocks = inputs.width / LANES;
        let sizes = (positions, inputs.cells() + 1, blocks);
        if self.vectors.dim() != sizes {
            self.vectors = Array3::from_elem(sizes, Block::ZERO);
            self.pooled = Array3::from_elem((positions, 2, blocks), Block::ZERO);
            self.policy_gradients = vec![Block::ZERO; inputs.cells() * blocks];
        }
        let level = Level::chosen();
        let windows = inputs.windows();
        for (position, (offsets, rows)) in inputs.positions().enumerate() {
            let vectors =
                &mut of_position_mut(&mut self.vectors, position)[..inputs.cells() * blocks];
            level.kernel(SumWindows {
                out: vectors,
                cells: windows.places.order(),
                windows,
                offsets,
                rows,
                biases: weights.biases.blocks(),
                table: weights.windows.blocks(),
                step: None,
            });
            level.kernel(Pool {
                out: of_position_mut(&mut self.pooled, position),
                vectors,
                weights: weights.pool.blocks(),
                classes: &windows.classes,
            });
        }
        cast_slice(self.pooled.as_slice().expect("it is contiguous"))
    }

    /// Adds the cells' terms to the logits. `queries` has a vector for each role and position.
    pub fn add_logits(&self, inputs: &CellInputs, queries: &Weights, logits: &mut [f32]) {
        for (role, touched) in inputs.touched.iter().enumerate() {
            for (position, terms) in touched.lists().enumerate() {
                Level::chosen().kernel(Products {
                    logits,
                    vector: &queries.blocks()[self.query_range(role, position)],
                    table: of_position(&self.vectors, position),
                    terms,
                });
            }
        }
    }

    pub fn query_gradients(&self, inputs: &CellInputs, logit_gradients: &[f32]) -> Weights {
        let mut gradients = Weights::zeros(ROLES * inputs.offsets.len() * inputs.width);
        let blocks = gradients.blocks_mut();
        for (role, touched) in inputs.touched.iter().enumerate() {
            for (position, terms) in touched.lists().enumerate() {
                Level::chosen().kernel(VectorGradient {
                    logit_gradients,
                    terms,
                    table: of_position(&self.vectors, position),
                    vector_gradient: &mut blocks[self.query_range(role, position)],
                });
            }
        }
        gradients
    }

    /// Reads the gradient of the pooled cells from `gradients.windows`, and writes `gradients.pool`
    /// and `gradients.biases`. The windows' table gets its gradient later, from
    /// [`CellVectors::sum_gradients`].
    pub fn backward(
        &mut self,
        inputs: &CellInputs,
        weights: &CellTensors<&Weights>,
        queries: &Weights,
        logit_gradients: &[f32],
        gradients: &mut CellTensors<Weights>,
    ) {
        let level = Level::chosen();
        let blocks = inputs.width / LANES;
        let pooled_gradients = gradients.windows.blocks().chunks(2 * blocks);
        gradients.pool = Weights::zeros(weights.pool.len());
        gradients.biases = Weights::zeros(weights.biases.len());
        for (position, pooled_gradient) in pooled_gradients.enumerate() {
            for (role, touched) in inputs.touched.iter().enumerate() {
                level.kernel(TableGradient {
                    logit_gradients,
                    terms: touched.list(position),
                    vector: &queries.blocks()[self.query_range(role, position)],
                    table_gradient: &mut self.policy_gradients,
                });
            }
            let first_bias = inputs.offsets[position].first_bias;
            level.kernel(PoolBackward {
                vectors: of_position_mut(&mut self.vectors, position),
                policy_gradients: &mut self.policy_gradients,
                classes: &inputs.windows().classes,
                pooled: of_position(&self.pooled, position),
                pooled_gradient,
                weights: weights.pool.blocks(),
                weight_gradients: gradients.pool.blocks_mut(),
                bias_gradients: &mut gradients.biases.blocks_mut()[first_bias * blocks..],
            });
        }
    }

    /// After the backward pass, the gradient of each cell's sum of rows. It is indexed by position,
    /// cell and block.
    pub fn sum_gradients(&self) -> ArrayView3<'_, Block> {
        self.vectors.view()
    }

    /// The blocks of one query, among those of all roles and positions.
    fn query_range(&self, role: usize, position: usize) -> std::ops::Range<usize> {
        let (positions, _, blocks) = self.vectors.dim();
        let first = (role * positions + position) * blocks;
        first..first + blocks
    }
}

#[inline(always)]
fn of_position(array: &Array3<Block>, position: usize) -> &[Block] {
    let part = array.index_axis(Axis(0), position);
    part.to_slice().expect("it is contiguous")
}

#[inline(always)]
fn of_position_mut(array: &mut Array3<Block>, position: usize) -> &mut [Block] {
    let part = array.index_axis_mut(Axis(0), position);
    part.into_slice().expect("it is contiguous")
}

/// The backward pass of [`Pool`] and of the ReLU before it, for one position. It replaces `vectors`
/// by the gradients of their sums, and `policy_gradients` by zeros.
struct PoolBackward<'a> {
    vectors: &'a mut [Block],
    policy_gradients: &'a mut [Block],
    classes: &'a [u16],
    pooled: &'a [Block],
    pooled_gradient: &'a [Block],
    weights: &'a [Block],
    weight_gradients: &'a mut [Block],
    bias_gradients: &'a mut [Block],
}

impl WithSimd for PoolBackward<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let vectors: &mut [S::f32s] = cast_slice_mut(self.vectors);
        let policy_gradients: &mut [S::f32s] = cast_slice_mut(self.policy_gradients);
        let pooled: &[S::f32s] = cast_slice(self.pooled);
        let pooled_gradient: &[S::f32s] = cast_slice(self.pooled_gradient);
        let weights: &[S::f32s] = cast_slice(self.weights);
        let weight_gradients: &mut [S::f32s] = cast_slice_mut(self.weight_gradients);
        let bias_gradients: &mut [S::f32s] = cast_slice_mut(self.bias_gradients);
        let zero = simd.splat_f32s(0.0);
        let length = pooled.len() / 2;
        for index in 0..length {
            let maximum = pooled[length + index];
            let sum_gradient = pooled_gradient[index];
            let mut maximum_gradient = pooled_gradient[length + index];
            for (cell, &class) in self.classes.iter().enumerate() {
                let own = cell * length + index;
                let shared = usize::from(class) * length + index;
                let vector = vectors[own];

                // The first cell that has the maximum takes all of the maximum's gradient.
                let is_maximum = simd.equal_f32s(vector, maximum);
                let taken = zero_unless(simd, is_maximum, maximum_gradient);
                maximum_gradient = simd.sub_f32s(maximum_gradient, taken);

                let gradient = simd.add_f32s(policy_gradients[own], taken);
                let gradient = mul_add(simd, sum_gradient, weights[shared], gradient);
                let is_active = simd.greater_than_f32s(vector, zero);
                let gradient = zero_unless(simd, is_active, gradient);

                weight_gradients[shared] =
                    mul_add(simd, sum_gradient, vector, weight_gradients[shared]);
                bias_gradients[shared] = simd.add_f32s(bias_gradients[shared], gradient);
                policy_gradients[own] = zero;
                vectors[own] = gradient;
            }
        }
    }
}

/// pulp's `select_f32s` would do, but it is not always inlined, and a call costs far more than the
/// one instruction.
#[inline(always)]
fn zero_unless<S: Simd>(simd: S, mask: S::m32s, numbers: S::f32s) -> S::f32s {
    let bits = simd.transmute_u32s_f32s(numbers);
    simd.transmute_f32s_u32s(simd.select_u32s(mask, bits, simd.splat_u32s(0)))
}
