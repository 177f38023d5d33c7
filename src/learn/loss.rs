//! The loss, which is the mean over a batch of positions of
//!
//! ```text
//! H(z, v) + policy_weight × H(π, p)      where H(target, q) = −Σ target × ln q
//! ```
//!
//! - `v` is the network's value: the probabilities of a win, a draw and a loss (WDL). `z` is the
//!   value target, in the same form.
//! - `p` is the network's policy, a softmax over the legal turns. `π` is the policy target, which
//!   the search found.
//!
//! The replay buffer supplies both targets. A sibling has only the first, and so only the first
//! term. There is no L2 term, because AdamW decays the weights.
//! A step also adds the loss of the auxiliary head, which is in `step/margin.rs`.
//!
//! The reference step and the held-out test both call [`losses`]. The CPU's fast path has the
//! policy's term and its gradient written out by hand, and is tested against the reference.

use std::ops::{Add, Div, Mul};

/// One item for each of the network's two heads.
#[derive(Clone, Copy, Debug, Default)]
pub struct PerHead<T> {
    pub value: T,
    pub policy: T,
}

/// Each head's mean cross-entropy, over the positions that have a target for it.
pub type Losses = PerHead<f64>;

/// Each head's loss. If `predicted` covers only some of the `batch_size` positions, the result is
/// their part of the mean.
pub fn losses<P: Prediction>(
    predicted: &PerHead<P>,
    target: &PerHead<P::Target>,
    batch_size: usize,
) -> PerHead<P::Loss> {
    PerHead {
        value: predicted.value.cross_entropy(&target.value) / batch_size as f64,
        policy: predicted.policy.cross_entropy(&target.policy) / batch_size as f64,
    }
}

impl<T> PerHead<T>
where
    for<'a> &'a T: Add<T, Output = T> + Mul<f64, Output = T>,
{
    /// The loss that a step minimises.
    pub fn total(&self, policy_weight: f64) -> T {
        &self.value + &self.policy * policy_weight
    }
}

/// What one head predicts: LibTorch's logits for a batch, or the [`Probabilities`] of one position.
pub trait Prediction {
    type Target;
    type Loss: Div<f64, Output = Self::Loss>;

    /// `H(target, self)`, summed over the positions.
    fn cross_entropy(&self, target: &Self::Target) -> Self::Loss;
}

/// The native evaluator's prediction for one position.
pub struct Probabilities(pub Vec<f32>);

impl Prediction for Probabilities {
    type Target = Vec<f32>;
    type Loss = f64;

    fn cross_entropy(&self, target: &Vec<f32>) -> f64 {
        /// Keeps the logarithm finite.
        const LEAST_PROBABILITY: f32 = 1e-9;
        let mut sum = 0.0;
        for (target, probability) in target.iter().zip(&self.0) {
            sum -= target * probability.max(LEAST_PROBABILITY).ln();
        }
        f64::from(sum)
    }
}
