//! Finds out which setting trains better. Each *arm*, or combination of settings, is trained with
//! several seeds. All those runs then play each other, and a t-test compares the arms.

pub mod arms;
mod budget;
mod equivalence;
mod experiment;
mod folder;
pub mod forecast;
mod manifest;
mod parent;
pub mod statistics;

pub use budget::Budget;
pub use experiment::{Experiment, Probe, Watcher};
pub use folder::Folder;
pub use parent::Parent;
