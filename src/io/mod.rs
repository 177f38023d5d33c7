//! Reading what people write, and writing files that are never half there.

pub mod files;
pub mod lines;
pub mod sealed;
pub mod text;
