//! The engine's reading of text, and what needs files or a terminal.

mod reading;
mod terminal;

pub use nutcracker_engine::text::*;
pub use reading::*;
pub use terminal::*;
