//! What self-play leaves behind: games with their search results, on disk and in the replay buffer that training samples.

mod buffer;
mod experience;
mod shard;
mod stored;

pub use buffer::ReplayBuffer;
pub use experience::{Experience, Searched};
pub use shard::Shard;
pub use stored::{StoredGames, files_of, game_of_line};
