//! Opening a run folder, in three steps: survey it, decide on a plan, and only then act. `inspect`
//! takes the first two.

pub mod apply;
mod dry_run;
mod parent;
mod plan;
mod resume_point;
mod survey;
#[cfg(all(test, unix, feature = "torch"))]
mod tests;

pub use dry_run::DryRun;
use nutcracker_engine::game::Game;
use nutcracker_engine::network::Layout;
use nutcracker_engine::{Catalog, Model, Result, ensure};
use nutcracker_store::config::Overrides;
use nutcracker_store::lock::Lock;
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::{Config, files, models};
pub use parent::may_be_newer_release;
pub use plan::Plan;
pub use survey::Survey;

use super::Schedule;

/// A run folder that has been looked at, and not changed yet.
pub struct OpenRun {
    pub folder: RunFolder,
    /// `None` where the folder is still to be made, or is only inspected.
    pub lock: Option<Lock>,
    /// With the model to go on from. `None` for a new run.
    pub plan: Option<(Plan, Model)>,
}

impl OpenRun {
    /// Locks the folder, if it is there.
    pub fn for_training(folder: &RunFolder) -> Result<OpenRun> {
        let Some(found) = files::reach(&folder.0)? else {
            return Ok(OpenRun {
                folder: folder.clone(),
                lock: None,
                plan: None,
            });
        };
        let is_empty = found.is_dir() && Lock::is_otherwise_empty(&folder.lock_terms());
        ensure!(
            is_empty || folder.is_run(),
            "{} holds other files and no run; give --run a new or empty folder",
            folder.0.display()
        );
        let lock = Some(Lock::take(folder.lock_terms())?);
        Ok(OpenRun {
            lock,
            ..OpenRun::from_survey(&Survey::of(folder))?
        })
    }

    pub fn from_survey(survey: &Survey) -> Result<OpenRun> {
        let with_model = |plan: Plan| models::read(&plan.model).map(|model| (plan, model));
        let plan = Plan::decide(survey)?.map(with_model).transpose()?;
        Ok(OpenRun {
            folder: survey.folder.clone(),
            lock: None,
            plan,
        })
    }

    /// The run's `config.toml`, on top of what it last ran with. `None` where there is neither.
    pub fn stored_config(&self, catalog: &Catalog) -> Result<Option<Config>> {
        let path = self.folder.config();
        let sources = Vec::from_iter(path.is_file().then(|| Overrides::read(&path)).transpose()?);
        let Some((plan, model)) = &self.plan else {
            return (!sources.is_empty())
                .then(|| Config::resolve(catalog, &sources))
                .transpose();
        };
        catalog
            .expect_game(&model.rules)
            .map_err(|error| error.at(self.folder.0.display()))?;
        let mut last = plan.state.config(catalog)?;
        if plan.state.config.is_empty() {
            // With the state lost, the file is all that was stored.
            match &sources[..] {
                [] if plan.iteration() == 0 => return Ok(None),
                [] => {}
                _ => {
                    last = Config::stored(
                        &catalog.with_default(model.rules.clone()),
                        Overrides::default(),
                    )?
                }
            }
            last.network = model.shape.config(&*catalog.game(&model.rules)?);
        }
        last.with(&sources).map(Some)
    }

    /// Refuses a configuration that the run cannot go on with.
    pub fn check<G: Game>(&self, game: &G, config: &Config) -> Result<()> {
        config
            .rules
            .expect_same("the configuration", &game.rules(), "the game")?;
        config.check()?;
        ensure!(
            game.ending(&game.start()).is_none(),
            "under these rules the game is over before it begins"
        );
        self.plan
            .as_ref()
            .map_or(Ok(()), |(_, model)| expect_fit(game, config, model))
    }
}

/// Refuses, by name, the settings that the rules and the shape of the run's model rule out.
fn expect_fit<G: Game>(game: &G, config: &Config, model: &Model) -> Result<()> {
    model
        .rules
        .expect_same("the run", &config.rules, "this call")?;
    Layout::new(game, model)?;
    if let Some(network) = Schedule::new(config).next_network(game, model)? {
        model
            .carried(game, &network, 0)
            .map_err(|error| error.at("the run's network can only grow"))?;
    }
    Ok(())
}
