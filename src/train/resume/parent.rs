//! Whether `--init` names the model that a run began from, so that the command which began the run
//! may also resume it.

use nutcracker_engine::game::DynGame;
use nutcracker_engine::network::Ancestor;
use nutcracker_engine::{Error, Model, Result};
use nutcracker_store::run_folder::Pick;

use super::OpenRun;
use crate::train::checkpoint::State;

/// Whether a model is the one that this program ships for its rules.
pub fn is_shipped(model: &Model) -> bool {
    crate::Model::builtin(&model.rules)
        .is_ok_and(|shipped| shipped.fingerprint() == model.fingerprint())
}

/// Whether `init` may be a newer release of the shipped model that a run began from. `builtin:X`
/// then names other weights than it did, but the command is still the run's own.
///
/// An older state does not record whether its parent was shipped, so the same rules must suffice.
pub fn may_be_newer_release(init: &Model, parent: &Ancestor, state: &State) -> bool {
    state.has_shipped_parent != Some(false) && parent.rules == init.rules && is_shipped(init)
}

impl OpenRun {
    /// The model that the run began from, as its newest model describes it.
    pub fn parent(&self) -> Option<&Ancestor> {
        self.model()?
            .parents
            .iter()
            .find(|parent| parent.began_a_run)
    }

    /// Refuses a run that has already begun, and not from this model.
    pub fn expect_parent(&self, game: &DynGame, init: &Model) -> Result<()> {
        let Some(state) = self.state() else {
            return Ok(());
        };
        let parent = self.parent().ok_or_else(|| self.other_parent_error())?;
        let is_same_model = match self.folder.model(Pick::Iteration(0)) {
            Ok(first) => first.is_child_of(game, init),
            // With the first checkpoint lost, only the parent's description is left to compare.
            Err(_) => parent.rules == init.rules && parent.training == init.progress,
        };
        if is_same_model || may_be_newer_release(init, parent, state) {
            return Ok(());
        }
        Err(self.other_parent_error())
    }

    pub fn other_parent_error(&self) -> Error {
        let origin = match self.parent() {
            Some(_) => "another model",
            None => "nothing",
        };
        Error::input(format!(
            "--init: {} holds a run that began from {origin}. Give --run a new folder, \
             or leave --init out to go on with that run",
            self.folder.0.display()
        ))
    }
}
