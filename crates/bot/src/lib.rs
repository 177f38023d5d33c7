//! What an exported bot shares with `nutcracker`: the commands that play, the page, and self-play
//! for a trainer.
//!
//! It depends neither on LibTorch nor on the shipped models, so an exported bot has neither.

pub mod cli;
pub mod cluster;
mod program;
pub mod self_play;
pub mod web;

pub use program::main;
