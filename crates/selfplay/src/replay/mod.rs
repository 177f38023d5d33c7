//! What self-play leaves behind: games with their search results, on disk and in the replay buffer
//! that training samples.

mod buffer;
mod experience;
mod import;
mod learned;
mod reader;
mod shard;
mod spool;
mod stored;

pub use buffer::ReplayBuffer;
pub use experience::{Experience, Searched};
pub use import::CheckedRecord;
pub use learned::{GameId, LearnedGames};
pub use reader::{GameReader, files_of, rules_in};
pub use shard::Shard;
pub use spool::Spool;
pub use stored::{Role, StoredGames};
