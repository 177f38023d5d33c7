//! Text from files and streams, and text for a terminal. It also re-exports the engine's `text`,
//! which reads words and numbers.

mod file_lines;
mod reading;
mod terminal;

pub use file_lines::*;
pub use nutcracker_engine::text::*;
pub use reading::*;
pub use terminal::*;
