//! What a resume would do, found without changing anything.

use super::{Opening, Plan, Survey};
use crate::game::registry::{AnyGame, with_game};
use crate::io::lock::Lock;
use crate::replay::Shard;
use crate::training::folder::RunFolder;
use crate::training::state::State;
use crate::{Error, Result};

pub struct Verdict {
    /// `None` for a run that would begin anew. An error is the refusal that `train` would give.
    pub plan: Result<Option<Plan>>,
    /// The state to go on from, or else the newest that could be read.
    pub state: Option<State>,
    pub files: usize,
    pub problems: Vec<String>,
}

impl Verdict {
    pub fn on(folder: &RunFolder) -> Verdict {
        let was_free = Lock::expect_free(&folder.lock_terms());
        let survey = Survey::of(folder);
        // The files of a live run change while they are read, so they are judged only one by one.
        let is_free = was_free.and_then(|()| Lock::expect_free(&folder.lock_terms()));
        let plan = is_free.clone().and_then(|()| checked_plan(&survey));
        let mut problems: Vec<String> = survey.faults().iter().map(Error::to_string).collect();
        match &plan {
            Ok(Some(plan)) => problems.clone_from(&plan.warnings),
            Err(refusal) if is_free.is_ok() && !problems.contains(&refusal.to_string()) => {
                problems.push(refusal.to_string());
            }
            _ => {}
        }
        let planned = plan.as_ref().ok().and_then(|plan| Some(plan.as_ref()?.state.clone()));
        let state = planned.or_else(|| survey.states.iter().rev().find_map(|entry| entry.content.clone().ok()));
        Verdict { plan, state, files: survey.files(), problems }
    }
}

fn checked_plan(survey: &Survey) -> Result<Option<Plan>> {
    let opening = Opening::from_survey(survey)?;
    let config = opening.stored_config(&AnyGame::preset("base")?.rules())?;
    // Only the program of its author can check a game from outside the library.
    if let Some((game, config)) = config.and_then(|config| Some((AnyGame::from_table(&config.rules).ok()?, config))) {
        with_game!(&game, game => opening.check(game, &config))?;
    }
    let plan = opening.plan.map(|(plan, _)| plan);
    for &(iteration, _) in plan.iter().flat_map(|plan| &plan.state.shards) {
        let path = survey.folder.shard(iteration);
        let source = plan.as_ref().and_then(|plan| plan.restore.get(&path)).unwrap_or(&path);
        Shard::read(source)?.verify().map_err(|error| error.at(source.display()))?;
    }
    Ok(plan)
}
