//! What self-play leaves behind: games with their search results, on disk and in the replay buffer
//! that training samples.

mod buffer;
mod experience;
mod shard;

pub use buffer::ReplayBuffer;
pub use experience::{Experience, SearchResult};
pub use shard::Shard;
