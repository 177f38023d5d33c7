//! What a run keeps on disk beside its models: the state that a resume needs, and the rule for
//! which old files are deleted. `run/saving.rs` writes them.

mod retention;
mod state;

pub use retention::RESUMABLE;
pub use state::State;
