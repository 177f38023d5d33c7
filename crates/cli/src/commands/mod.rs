//! The commands that both `nutcracker` and an exported bot have. Each one parses its arguments,
//! calls the library, and prints.

pub mod analyze;
mod board;
mod game_file;
pub mod gtp;
pub mod play;
pub mod review;
pub mod serve;
pub mod ugi;
pub mod worker;
