//! What self-play leaves behind: games with their search results, on disk and in the window that training samples.

mod experience;
mod shard;
#[cfg(test)]
mod tests;
mod window;

pub use experience::{Experience, Searched};
pub use shard::Shard;
pub use window::Window;
