//! What nutcracker keeps on disk: configurations, run folders, model files and game records.
//!
//! This crate reads text as people write it, and writes files so that a crash never leaves half of
//! one. It holds the settings of training, but it does not know how anything is learned or played,
//! it knows no particular game, and it does not use LibTorch.

pub mod config;
pub mod files;
pub mod lines;
pub mod lock;
pub mod models;
pub mod output;
pub mod program;
pub mod records;
pub mod run_folder;
pub mod sealed;
pub mod text;

pub use config::Config;
