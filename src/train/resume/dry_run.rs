//! What a resume would do, found without changing anything.

use nutcracker_engine::game::Game;
use nutcracker_engine::{Error, GameList, Games, Result, Task};
use nutcracker_selfplay::replay::Shard;
use nutcracker_store::Config;
use nutcracker_store::lock::Lock;
use nutcracker_store::run_folder::RunFolder;

use super::survey::sound;
use super::{OpenRun, Plan, Survey};
use crate::train::checkpoint::State;

pub struct DryRun {
    /// `None` for a run that would begin anew. An error is the refusal that `train` would give.
    pub plan: Result<Option<Plan>>,
    /// The state to go on from, or else the newest that could be read.
    pub state: Option<State>,
    /// The number of states, models and shards.
    pub files: usize,
    /// The warnings or the refusal that `train` would give.
    pub problems: Vec<String>,
}

impl DryRun {
    pub fn of(folder: &RunFolder, games: &Games<impl GameList>) -> DryRun {
        let was_free = Lock::expect_free(&folder.lock_terms());
        let survey = Survey::of(folder);
        let is_free = was_free.and_then(|()| Lock::expect_free(&folder.lock_terms()));
        let mut problems: Vec<String> = survey.faults().iter().map(Error::to_string).collect();
        let mut state = sound(&survey.states)
            .next_back()
            .map(|(_, state)| state.clone());

        // A live run's files change while they are read, so they are not compared with each other.
        let is_live = is_free.is_err();
        let plan = is_free.and_then(|()| checked_plan(&survey, games));
        match &plan {
            Ok(Some(plan)) => {
                problems = plan.warnings.clone();
                state = Some(plan.state.clone());
            }
            Err(refusal) if !is_live && !problems.contains(&refusal.to_string()) => {
                problems.push(refusal.to_string());
            }
            _ => {}
        }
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

/// The plan, after the checks that `train` makes on the settings and on the replay buffer's games.
fn checked_plan(survey: &Survey, games: &Games<impl GameList>) -> Result<Option<Plan>> {
    let open_run = OpenRun::from_survey(survey)?;
    // The settings of another program's game cannot be checked here.
    let has_game = open_run
        .model()
        .is_none_or(|model| games.expect_game(&model.rules).is_ok());
    if has_game && let Some(config) = open_run.stored_config(games)? {
        games.run(&config.rules, &open_run, &config)?;
    }
    let Some((plan, _)) = open_run.plan else {
        return Ok(None);
    };
    for &(iteration, _) in &plan.state.shards {
        let path = survey.folder.shard(iteration);
        let source = plan.restore.get(&path).unwrap_or(&path);
        Shard::read(source)?
            .verify(games)
            .map_err(|error| error.at(source.display()))?;
    }
    Ok(Some(plan))
}
