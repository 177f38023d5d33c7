//! The model that a comparison's runs start from.

use std::path::Path;

use nutcracker_engine::Model;
use nutcracker_store::run_folder::{Pick, RunFolder, STATES};

use super::folder::run_folder;
use super::manifest::Manifest;
use crate::train::checkpoint::State;
use crate::train::resume::may_be_newer_release;

pub struct Parent {
    pub model: Model,
    /// Whether it is an arm's first checkpoint, in place of the `--init` model.
    pub is_stand_in: bool,
}

impl Parent {
    /// Usually that is `init`. But if the comparison began from an earlier release of a shipped
    /// model, its remaining runs must start from those weights too. The first checkpoint of the
    /// smallest arm has them, and every other arm can be grown from it.
    pub fn of(path: &Path, init: Model) -> Parent {
        let is_other_model = Manifest::read(&Manifest::path_in(path))
            .is_ok_and(|manifest| !manifest.began_from(Some(&init)));
        if is_other_model && let Some(model) = stand_in(path, &init) {
            return Parent {
                model,
                is_stand_in: true,
            };
        }
        Parent {
            model: init,
            is_stand_in: false,
        }
    }
}

/// The smallest first checkpoint among the arms that began from an earlier release of `init`.
fn stand_in(path: &Path, init: &Model) -> Option<Model> {
    let mut candidates = Vec::new();
    for arm in 0.. {
        let run = run_folder(path, arm, 0);
        let Ok(first) = run.model(Pick::Iteration(0)) else {
            break;
        };
        let state = newest_state(&run).unwrap_or_default();
        if let Some(parent) = first.parents.first()
            && may_be_newer_release(init, parent, &state)
        {
            candidates.push(first);
        }
    }
    candidates.into_iter().min_by_key(Model::weight_count)
}

fn newest_state(run: &RunFolder) -> Option<State> {
    let newest = run.iterations(STATES).pop()?;
    let (state, _) = State::read(&run.state(newest)).ok()?;
    Some(state)
}
