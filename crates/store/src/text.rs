//! The engine's reading of text, and what needs files or a terminal.

mod file_lines;
mod reading;
mod terminal;

pub use file_lines::*;
pub use nutcracker_engine::text::*;
pub use reading::*;
pub use terminal::*;
