//! A network that evaluates many positions at once.

use ndarray::Array2;
use nutcracker_engine::Model;
use nutcracker_engine::network::layers::{self, Tensors};
use nutcracker_engine::search::Value;
use tch::{Device, Tensor};

use super::batch::InputBatch;
use super::convert::{shaped_tensor, to_matrix};
use super::pass::Pass;

pub struct Network {
    pub tensors: Tensors<Tensor>,
    pub device: Device,
}

impl Network {
    pub fn new(model: &Model, device: Device) -> Network {
        let parameters = layers::parameters(&model.shape);
        let tensors = parameters.zip_with(&model.tensors, |parameter, weights| {
            shaped_tensor(weights, &parameter.sizes).to(device)
        });
        Network { tensors, device }
    }

    pub fn evaluate(&self, batch: &InputBatch) -> Outputs {
        let logits = layers::forward(&Pass::new(batch, self.device), &self.tensors);
        Outputs {
            values: to_matrix(&logits.value),
            policies: to_matrix(&logits.policy),
        }
    }
}

/// Logits, with a row for each position.
pub struct Outputs {
    values: Array2<f32>,
    policies: Array2<f32>,
}

impl Outputs {
    pub fn value(&self, position: usize) -> Value {
        let logits = self.values.row(position);
        Value::from_logits([logits[0], logits[1], logits[2]])
    }

    /// The logits of the position's turns, followed by padding.
    pub fn policy(&self, position: usize) -> &[f32] {
        let logits = self.policies.row(position);
        logits.to_slice().expect("a row is contiguous")
    }
}
