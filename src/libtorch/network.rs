//! Numbers as LibTorch's tensors and back, and a network that evaluates many positions at once.

use ndarray::{Array2, AsArray, Dimension};
use nutcracker_engine::Model;
use nutcracker_engine::network::Weights;
use nutcracker_engine::network::layers::{self, Tensors};
use nutcracker_engine::search::Value;
use tch::kind::Element;
use tch::{Device, Kind, Tensor};

use super::batch::InputBatch;
use super::pass::Pass;

pub fn shaped(numbers: &[f32], sizes: &[usize]) -> Tensor {
    let sizes: Vec<i64> = sizes.iter().map(|&size| size as i64).collect();
    Tensor::from_data_size(bytemuck::cast_slice(numbers), &sizes, Kind::Float)
}

pub fn tensor<'a, T: Element + 'a, D: Dimension>(
    array: impl AsArray<'a, T, D>,
    device: Device,
) -> Tensor {
    let array = array.into();
    let sizes: Vec<i64> = array.shape().iter().map(|&size| size as i64).collect();
    Tensor::from_slice(array.as_slice().expect("batches are contiguous"))
        .view(&sizes[..])
        .to(device)
}

pub fn numbers(tensor: &Tensor) -> Weights {
    let mut weights = Weights::zeros(tensor.numel());
    tensor
        .detach()
        .to(Device::Cpu)
        .contiguous()
        .copy_data(&mut weights, tensor.numel());
    weights
}

/// Summed over the rows of the logits. Rows past the end of the targets count for nothing.
pub fn cross_entropy(logits: &Tensor, targets: &[f32]) -> Tensor {
    let logs = logits
        .log_softmax(1, Kind::Float)
        .view([-1])
        .narrow(0, 0, targets.len() as i64);
    -logs.dot(&tensor(targets, logits.device()))
}

pub struct Network {
    pub tensors: Tensors<Tensor>,
    pub device: Device,
}

impl Network {
    pub fn new(model: &Model, device: Device) -> Network {
        let parameters = layers::parameters(&model.shape);
        let tensors = parameters.iter().zip(model.tensors.iter());
        let mut tensors =
            tensors.map(|(parameter, weights)| shaped(weights, &parameter.sizes).to(device));
        Network {
            tensors: parameters.with(&mut tensors),
            device,
        }
    }

    pub fn evaluate(&self, batch: &InputBatch) -> Outputs {
        let logits = layers::forward(&Pass::new(batch, self.device), &self.tensors);
        Outputs {
            values: matrix(&logits.value),
            policies: matrix(&logits.policy),
        }
    }
}

fn matrix(tensor: &Tensor) -> Array2<f32> {
    let sizes = tensor.size();
    Array2::from_shape_vec(
        (sizes[0] as usize, sizes[1] as usize),
        numbers(tensor).to_vec(),
    )
    .expect("it has two axes")
}

/// Logits, with a row for each position.
pub struct Outputs {
    values: Array2<f32>,
    policies: Array2<f32>,
}

impl Outputs {
    pub fn value(&self, position: usize) -> Value {
        Value::from_logits([0, 1, 2].map(|result| self.values[(position, result)]))
    }

    /// Those of the position's turns, and then padding.
    pub fn policy(&self, position: usize) -> &[f32] {
        self.policies
            .row(position)
            .to_slice()
            .expect("a row is contiguous")
    }
}
