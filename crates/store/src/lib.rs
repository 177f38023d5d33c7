//! What nutcracker keeps on disk: configurations, run folders, models, records and replay.
//!
//! It reads what people write, and writes files that are never half there.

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
