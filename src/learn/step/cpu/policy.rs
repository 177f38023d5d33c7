//! The policy's term of the loss (see `learn/loss.rs`) and its gradients, written out by hand.

use nutcracker_engine::network::Weights;
use nutcracker_engine::network::kernels::{LANES, Products};
use nutcracker_engine::network::layers::Tensors;
use nutcracker_engine::simd::Level;

use super::products::BothGradients;
use crate::learn::step::minibatch::Minibatch;

/// A logit counts as at most this far below the highest. That keeps products with its probability
/// out of the denormal range, where arithmetic is very slow.
const LOWEST_LOGIT: f32 = -30.0;

/// The policy's cross-entropy, and the gradients of a multiple of it.
pub struct PolicyLoss {
    /// Over the positions of a minibatch.
    pub sum: f64,
    pub logit_gradients: Vec<f32>,
    pub hidden_gradient: Weights,
    pub row_gradients: Weights,
    pub scalar_gradients: Weights,
}

impl PolicyLoss {
    /// `hidden` has each position's hidden vector, and `logits` what the cells have added to each
    /// turn's logit. The gradients are those of `scale` times the sum.
    pub fn new(
        minibatch: &Minibatch,
        weights: &Tensors<&Weights>,
        hidden: &Weights,
        mut logits: Vec<f32>,
        scale: f32,
    ) -> PolicyLoss {
        let inputs = &minibatch.inputs;
        let scalars = &weights.policy_scalars[..];
        for term in &inputs.turn_scalars {
            logits[term.logit as usize] += scalars[term.row as usize];
        }

        // Each position goes forward and backward at once, while its rows are in the cache. Its
        // logits are replaced by their gradients on the way.
        let level = Level::chosen();
        let blocks = inputs.width() / LANES;
        let table = weights.policy_rows.blocks();
        let mut sum = 0.0;
        let mut hidden_gradient = Weights::zeros(hidden.len());
        let mut row_gradients = Weights::zeros(weights.policy_rows.len());
        let vector_gradients = hidden_gradient.blocks_mut();
        let table_gradient = row_gradients.blocks_mut();
        let mut first = 0;
        for (position, &turns) in inputs.turn_counts.iter().enumerate() {
            let vector = &hidden.blocks()[position * blocks..][..blocks];
            let terms = inputs.turn_rows.list(position);
            level.kernel(Products {
                logits: &mut logits,
                vector,
                table,
                terms,
            });
            let target = &minibatch.policy_target[first..][..turns];
            let own_logits = &mut logits[first..][..turns];
            sum += f64::from(cross_entropy_and_gradient(own_logits, target, scale));
            level.kernel(BothGradients {
                logit_gradients: &logits,
                terms,
                vector,
                vector_gradient: &mut vector_gradients[position * blocks..][..blocks],
                table,
                table_gradient,
            });
            first += turns;
        }
        let logit_gradients = logits;

        let mut scalar_gradients = Weights::zeros(scalars.len());
        let sums = &mut scalar_gradients[..];
        for term in &inputs.turn_scalars {
            sums[term.row as usize] += logit_gradients[term.logit as usize];
        }
        PolicyLoss {
            sum,
            logit_gradients,
            hidden_gradient,
            row_gradients,
            scalar_gradients,
        }
    }
}

/// Returns the cross-entropy of `softmax(logits)` and the target. Replaces each logit by `scale`
/// times its gradient, which is `probability − target`.
fn cross_entropy_and_gradient(logits: &mut [f32], target: &[f32], scale: f32) -> f32 {
    if logits.is_empty() {
        return 0.0;
    }
    let mut highest = f32::MIN;
    for &logit in logits.iter() {
        highest = if logit > highest { logit } else { highest };
    }
    let mut total = 0.0;
    let mut loss = 0.0;
    for (logit, target) in logits.iter_mut().zip(target) {
        loss += target * (highest - *logit);
        *logit = (*logit - highest).max(LOWEST_LOGIT).exp();
        total += *logit;
    }
    for (exponential, target) in logits.iter_mut().zip(target) {
        *exponential = (*exponential / total - target) * scale;
    }
    loss + total.ln()
}
