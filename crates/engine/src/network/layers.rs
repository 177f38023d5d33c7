//! The network, described once: its tensors, how they start, and what is computed from them.
//!
//! Creation, LibTorch, ONNX and TorchScript all follow from this file. Only `native` spells the layers out again.

use super::Architecture;
use super::shape::Shape;
use crate::game::{FeatureGroup, FeatureKind};

/// Makes [`Tensors`]. The order of the names is that of a training state's tensors, so new ones come last.
macro_rules! tensors {
    ($($(#[$meaning:meta])* $name:ident,)*) => {
        /// One `T` for each tensor of a network: its description, its numbers, or its handle in a back end.
        #[derive(Clone, Debug)]
        pub struct Tensors<T> {
            $($(#[$meaning])* pub $name: T,)*
            /// A weight and a bias for each convolution: the stem, then two for each block.
            pub convolutions: Vec<[T; 2]>,
        }

        impl<T> Tensors<T> {
            pub fn iter(&self) -> impl Iterator<Item = &T> {
                [$(&self.$name),*].into_iter().chain(self.convolutions.as_flattened())
            }

            pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
                [$(&mut self.$name),*].into_iter().chain(self.convolutions.as_flattened_mut())
            }
        }

        /// Takes the items in the order of [`Tensors::iter`].
        impl<T> FromIterator<T> for Tensors<T> {
            fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Tensors<T> {
                let mut items = Vec::from_iter(items).into_iter();
                Tensors {
                    $($name: items.next().expect("each tensor has an item"),)*
                    convolutions: std::iter::from_fn(|| Some([items.next()?, items.next()?])).collect(),
                }
            }
        }
    };
}

tensors! {
    hidden_bias,
    value_hidden_weight,
    value_hidden_bias,
    value_out_weight,
    value_out_bias,
    policy_rows,
    policy_scalars,
    /// The rows of the sparse network's NNUE-style accumulator, or the projection from the residual one's last planes.
    trunk,
}

/// What one axis of a tensor counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Hidden,
    Head,
    Channels,
    CellsOfChannels,
    Features(FeatureKind),
    Fixed(usize),
}

impl Axis {
    pub fn size(self, shape: &Shape) -> usize {
        match self {
            Axis::Hidden => shape.width,
            Axis::Head => shape.head_width,
            Axis::Channels => shape.channels,
            Axis::CellsOfChannels => shape.channels * shape.cells(),
            Axis::Features(kind) => shape.groups_of(kind).map(FeatureGroup::rows).sum::<usize>().max(1),
            Axis::Fixed(size) => size,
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
    /// Untrained weights are uniform within this distance of zero.
    pub spread: f32,
    /// The axis of the hidden units that these weights lead into, if they do.
    pub feeds: Option<usize>,
}

impl Parameter {
    fn feeding(self, axis: usize) -> Parameter {
        Parameter { feeds: Some(axis), ..self }
    }
}

pub fn parameters(shape: &Shape) -> Tensors<Parameter> {
    use Axis::{CellsOfChannels, Channels, Features, Fixed, Head, Hidden};

    let tensor = |name: &str, axes: &[Axis], spread: f32| {
        let sizes = axes.iter().map(|axis| axis.size(shape)).collect();
        Parameter { name: name.to_owned(), axes: axes.to_vec(), sizes, spread, feeds: None }
    };
    // He initialisation, for a layer with so many inputs.
    let he = |inputs: usize| (6.0 / inputs as f32).sqrt();
    let convolution = |layer: usize| {
        let inputs = if layer == 0 { Fixed(shape.planes) } else { Channels };
        // A block's second convolution starts at zero, which keeps deep towers stable without batch norm.
        let spread = if layer > 0 && layer.is_multiple_of(2) { 0.0 } else { he(9 * inputs.size(shape)) };
        [
            tensor(&format!("convolution.{layer}.weight"), &[Channels, inputs, Fixed(3), Fixed(3)], spread).feeding(0),
            tensor(&format!("convolution.{layer}.bias"), &[Channels], 0.0),
        ]
    };
    let (trunk, convolutions) = match shape.kind {
        Architecture::Sparse => (tensor("state.rows", &[Features(FeatureKind::State), Hidden], 0.1), Vec::new()),
        Architecture::Residual => (
            tensor("projection.weight", &[CellsOfChannels, Hidden], he(CellsOfChannels.size(shape)) / 2.0),
            (0..=2 * shape.blocks).map(convolution).collect(),
        ),
    };
    let phases = Fixed(shape.phases);
    Tensors {
        hidden_bias: tensor("hidden.bias", &[Hidden], 0.0),
        value_hidden_weight: tensor("value.hidden.weight", &[phases, Hidden, Head], he(shape.width)).feeding(2),
        value_hidden_bias: tensor("value.hidden.bias", &[phases, Fixed(1), Head], 0.0),
        value_out_weight: tensor("value.out.weight", &[phases, Fixed(3), Head], 0.05),
        value_out_bias: tensor("value.out.bias", &[phases, Fixed(1), Fixed(3)], 0.0),
        policy_rows: tensor("policy.rows", &[Features(FeatureKind::TurnRow), Hidden], 0.05),
        policy_scalars: tensor("policy.scalars", &[Features(FeatureKind::TurnScalar)], 0.0),
        trunk: trunk.feeding(1),
        convolutions,
    }
}

/// What a back end computes with. It knows the positions, which are the first axis of what it gives.
pub trait Operations {
    type Tensor;

    /// The accumulator: for each position, the sum of the rows of its active features.
    fn accumulate(&self, rows: &Self::Tensor) -> Self::Tensor;
    fn planes(&self) -> Self::Tensor;
    fn convolve(&self, planes: &Self::Tensor, weight_and_bias: &[Self::Tensor; 2]) -> Self::Tensor;
    fn flatten(&self, planes: &Self::Tensor) -> Self::Tensor;
    fn add(&self, left: &Self::Tensor, right: &Self::Tensor) -> Self::Tensor;
    fn relu(&self, input: &Self::Tensor) -> Self::Tensor;
    fn matmul(&self, left: &Self::Tensor, right: &Self::Tensor) -> Self::Tensor;
    /// Transposes each of several matrices.
    fn transpose(&self, matrices: &Self::Tensor) -> Self::Tensor;
    /// Sorts the positions into groups of one size, each of one phase and so of one value head. The groups are a new first axis.
    fn group_by_head(&self, hidden: &Self::Tensor) -> Self::Tensor;
    /// From the weights of all value heads, those of each group.
    fn heads_of_groups(&self, weights: &Self::Tensor) -> Self::Tensor;
    /// Puts the groups' three logits back in the order of the positions.
    fn ungroup(&self, logits: &Self::Tensor) -> Self::Tensor;
    /// For each turn, the hidden vector times each of its features' rows, plus its features' scalars.
    fn turn_logits(&self, hidden: &Self::Tensor, rows: &Self::Tensor, scalars: &Self::Tensor) -> Self::Tensor;
}

pub struct Logits<T> {
    /// Of a win, a draw and a loss.
    pub value: T,
    pub policy: T,
}

pub fn forward<O: Operations>(ops: &O, weights: &Tensors<O::Tensor>) -> Logits<O::Tensor> {
    let own = |weights| ops.heads_of_groups(weights);
    let affine = |input: &_, weight: &_, bias| ops.add(&ops.matmul(input, weight), &own(bias));
    let trunk = match weights.convolutions.split_first() {
        None => ops.accumulate(&weights.trunk),
        Some((stem, blocks)) => {
            let mut planes = ops.relu(&ops.convolve(&ops.planes(), stem));
            for [first, second] in blocks.as_chunks().0 {
                let inner = ops.relu(&ops.convolve(&planes, first));
                planes = ops.relu(&ops.add(&ops.convolve(&inner, second), &planes));
            }
            ops.matmul(&ops.flatten(&planes), &weights.trunk)
        }
    };
    let hidden = ops.relu(&ops.add(&trunk, &weights.hidden_bias));
    let groups = ops.group_by_head(&hidden);
    let head = ops.relu(&affine(&groups, &own(&weights.value_hidden_weight), &weights.value_hidden_bias));
    let out_weight = ops.transpose(&own(&weights.value_out_weight));
    let value = ops.ungroup(&affine(&head, &out_weight, &weights.value_out_bias));
    let policy = ops.turn_logits(&hidden, &weights.policy_rows, &weights.policy_scalars);
    Logits { value, policy }
}
