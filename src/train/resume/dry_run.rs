//! What a resume would do, found without changing anything.

use nutcracker_engine::game::Game;
use nutcracker_engine::{Error, GameList, Games, Result, Task};
use nutcracker_selfplay::replay::Shard;
use nutcracker_store::Config;
use nutcracker_store::lock::Lock;
use nutcracker_store::run_folder::RunFolder;

use super::{OpenRun, Plan, Survey};
use crate::train::checkpoint::State;

pub struct DryRun {
    /// `None` for a run that would begin anew. An error is the refusal that `train` would give.
    pub plan: Result<Option<Plan>>,
    /// The state to go on from, or else the newest that could be read.
    pub state: Option<State>,
    pub files: usize,
    pub problems: Vec<String>,
}

impl DryRun {
    pub fn of(folder: &RunFolder, games: &Games<impl GameList>) -> DryRun {
        let was_free = Lock::expect_free(&folder.lock_terms());
        let survey = Survey::of(folder);
        // The files of a live run change while they are read, so they are judged only one by one.
        let is_free = was_free.and_then(|()| Lock::expect_free(&folder.lock_terms()));
        let plan = is_free.clone().and_then(|()| checked_plan(&survey, games));
        let mut problems: Vec<String> = survey.faults().iter().map(Error::to_string).collect();
        match &plan {
            Ok(Some(plan)) => problems.clone_from(&plan.warnings),
            Err(refusal) if is_free.is_ok() && !problems.contains(&refusal.to_string()) => {
                problems.push(refusal.to_string());
            }
            _ => {}
        }
        let planned = plan
            .as_ref()
            .ok()
            .and_then(|plan| Some(plan.as_ref()?.state.clone()));
        let state = planned.or_else(|| {
            survey
                .states
                .iter()
                .rev()
                .find_map(|entry| entry.content.clone().ok())
        });
        DryRun {
            plan,
            state,
            files: survey.files(),
            problems,
        }
    }
}

impl Task<&Config> for &OpenRun {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, config: &Config) -> Result<()> {
        self.check(game, config)
    }
}

fn checked_plan(survey: &Survey, games: &Games<impl GameList>) -> Result<Option<Plan>> {
    let open_run = OpenRun::from_survey(survey)?;
    // Only the program of its author can check another game.
    let has_game = open_run
        .plan
        .as_ref()
        .is_none_or(|(_, model)| games.expect_game(&model.rules).is_ok());
    if has_game && let Some(config) = open_run.stored_config(games)? {
        games.run(&config.rules, &open_run, &config)?;
    }
    let plan = open_run.plan.map(|(plan, _)| plan);
    for &(iteration, _) in plan.iter().flat_map(|plan| &plan.state.shards) {
        let path = survey.folder.shard(iteration);
        let source = plan
            .as_ref()
            .and_then(|plan| plan.restore.get(&path))
            .unwrap_or(&path);
        Shard::read(source)?
            .verify(games)
            .map_err(|error| error.at(source.display()))?;
    }
    Ok(plan)
}
