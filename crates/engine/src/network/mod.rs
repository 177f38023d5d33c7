//! The policy and value network: its layers, its weights, its file, and its evaluation without
//! LibTorch.

pub mod carry;
pub mod cells;
mod config;
mod file;
pub mod kernels;
pub mod layers;
pub mod layout;
mod model;
mod native;
mod packed;
pub mod padded;
mod residual;
pub mod shape;
mod storage;
mod tensors;
mod weights;

pub use config::{Architecture, NetworkConfig, Switch, WIDTH_UNIT};
pub use file::FORMAT;
pub use layout::Layout;
pub use model::{Ancestor, Model, Progress, is_zero};
pub use native::Native;
pub use storage::{Precision, Stored};
pub use weights::Weights;
