//! The policy and value network: its weights, its file, and the two ways to evaluate it.

#[cfg(feature = "torch")]
pub mod batch;
mod builtin;
pub mod carry;
#[cfg(not(target_family = "wasm"))]
mod disk;
mod file;
mod kernels;
pub mod layers;
mod layout;
#[cfg(feature = "torch")]
pub mod lookups;
mod model;
mod native;
mod packed;
#[cfg(not(target_family = "wasm"))]
pub mod padded;
mod residual;
pub mod shape;
mod storage;
#[cfg(test)]
mod tests;
#[cfg(feature = "torch")]
pub mod torch;
mod weights;

pub use model::Model;
pub use native::{Native, bare_evaluator};
#[cfg(feature = "torch")]
pub use weights::Weights;
#[cfg(not(target_family = "wasm"))]
pub use {
    layout::Layout,
    model::{Ancestor, Progress},
    storage::{Precision, Stored},
};

/// The error of whatever needs LibTorch, in a program that was built without it.
#[cfg(not(feature = "torch"))]
pub fn needs_libtorch(what: &str) -> crate::Error {
    crate::Error::input(format!(
        "{what} needs LibTorch, and this program was built without it; build with the default feature `torch`, \
         as scripts/run.sh does"
    ))
}
