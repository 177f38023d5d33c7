//! What a resume will do. `planner.rs` decides it, and `apply.rs` carries it out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::train::Metrics;
use crate::train::checkpoint::State;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The state that the run goes on from.
    pub state: State,
    /// The file that holds that state's model.
    pub model: PathBuf,
    /// The state file that has the optimiser. Without one, the optimiser starts anew.
    pub optimiser: Option<PathBuf>,
    /// The lines that stay in the log.
    pub history: Vec<Metrics>,
    /// The files that go to `damaged/`.
    pub set_aside: Vec<PathBuf>,
    /// The files to write, each with the one that has its content now.
    pub restore: BTreeMap<PathBuf, PathBuf>,
    /// Whether `state` must be written, because no file has it under the right name.
    pub rewrites_state: bool,
    /// The new content of the log, if it changes.
    pub log: Option<String>,
    /// There are none for a run that was merely stopped or killed, at whatever moment.
    pub warnings: Vec<String>,
}

impl Plan {
    /// The iteration that the run goes on from.
    pub fn iteration(&self) -> u64 {
        self.state.progress.iteration
    }
}
