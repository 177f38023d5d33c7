//! Which setting is better: trains each arm with several seeds, and rates the arms by games between
//! all the runs.

pub mod arms;
pub mod equivalence;
pub mod folder;
pub mod statistics;
pub mod training;
