//! Gradient steps on the replay buffer.

pub mod learner;
