//! The training data: games with their search results, the targets that follow from those, and the
//! replay buffer that the learner samples.

mod buffer;
mod experience;
mod shard;
mod siblings;
mod targets;
mod version_1;

pub use buffer::ReplayBuffer;
pub use experience::Experience;
pub use shard::Shard;
pub use siblings::Sibling;
pub use targets::SearchResult;
pub use version_1::ExperienceV1;
