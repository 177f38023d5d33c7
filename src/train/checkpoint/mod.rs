//! What a run keeps on disk beside its models: the state that a resume needs, and the rule for
//! which old files are deleted. `run/saving.rs` writes them.

mod retention;
mod state;

use nutcracker_store::output::Kind;
pub use retention::RESUMABLE;
pub use state::State;

/// The kind of a run's `report.html`. A resume must recognise it, though an observer writes it.
pub const TRAINING_PAGE: Kind = Kind {
    name: "report on training",
};
