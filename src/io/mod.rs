//! Reading what people write, and writing files that are never half there.

#[cfg(not(target_family = "wasm"))]
pub mod children;
#[cfg(not(target_family = "wasm"))]
pub mod files;
#[cfg(not(target_family = "wasm"))]
pub mod lines;
#[cfg(not(target_family = "wasm"))]
pub mod lock;
#[cfg(not(target_family = "wasm"))]
pub mod output;
#[cfg(not(target_family = "wasm"))]
pub mod sealed;
pub mod text;
