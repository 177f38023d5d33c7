//! The last step of a resume, and the only one that writes: it carries the plan out, or begins a
//! new run.

use nutcracker_engine::game::Game;
use nutcracker_engine::network::Precision;
use nutcracker_engine::{Error, Model, Result};
use nutcracker_store::config::Overrides;
use nutcracker_store::lock::Lock;
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::{Config, files};

use super::{OpenRun, Plan, parent};
use crate::learn::OptimiserState;
use crate::train::checkpoint::State;
use crate::train::rating::RATING_KEYS;
use crate::train::{Metrics, Observer};

/// A run whose folder is in order, with all that training needs to go on.
pub struct Resumed {
    pub lock: Lock,
    pub state: State,
    pub optimiser_state: OptimiserState,
    pub model: Model,
    pub history: Vec<Metrics>,
}

impl OpenRun {
    /// Begins the run or resumes it. Whatever can be refused is refused before the first write.
    pub fn prepare<G: Game>(
        self,
        game: &G,
        config: &Config,
        init: Option<&Model>,
        observer: &mut dyn Observer,
    ) -> Result<Resumed> {
        self.check(game, config)?;
        if let Some(init) = init {
            self.expect_parent(game, init)?;
        }
        let OpenRun { folder, lock, plan } = self;
        let Some(mut lock) = lock else {
            create_folder(&folder, game, config, init)?;
            // Another trainer may have made the same folder, so it is read again under the lock.
            return OpenRun::for_training(&folder)?.prepare(game, config, init, observer);
        };
        let (plan, model) = match plan {
            Some((plan, model)) => {
                announce(&plan, &folder, observer);
                (Some(plan), model)
            }
            None => (None, first_model(game, config, init)?),
        };

        lock.lock_the_file()?;
        folder.sweep()?;
        let mut plan = match plan {
            Some(plan) => plan,
            None => begin(&folder, config, &model, init)?,
        };
        let mut optimiser_state = OptimiserState::new();
        if let Some(path) = &plan.optimiser {
            (_, optimiser_state) = State::read(path)?;
        }
        write_config(&folder, &plan.state, config, observer)?;
        plan.rewrites_state |= adopt_config(&mut plan.state, config, observer)?;
        carry_out(&plan, &folder, &optimiser_state)?;
        Ok(Resumed {
            lock,
            state: plan.state,
            optimiser_state,
            model,
            history: plan.history,
        })
    }
}

fn announce(plan: &Plan, folder: &RunFolder, observer: &mut dyn Observer) {
    for warning in &plan.warnings {
        observer.notice(&format!("warning: {warning}"));
    }
    let iteration = plan.iteration();
    if iteration > 0 {
        let name = folder.0.display();
        observer.notice(&format!("resuming {name} after iteration {iteration}"));
    }
}

/// Begins the run in a temporary folder and then renames that, so that a run's folder never exists
/// without its first model.
fn create_folder<G: Game>(
    folder: &RunFolder,
    game: &G,
    config: &Config,
    init: Option<&Model>,
) -> Result<()> {
    // This comes first so that a refusal leaves no folder behind.
    first_model(game, config, init)?;
    let place = files::resolve(&folder.0);
    let unfinished =
        files::unfinished_folder(&place).map_err(|cause| Error::writing(&folder.0, cause))?;
    let open_run = OpenRun::for_training(&RunFolder(unfinished.path().to_owned()))?;
    open_run.prepare(game, config, init, &mut ())?;
    match std::fs::rename(unfinished.path(), &place) {
        Err(cause) if !place.is_dir() => Err(Error::writing(&folder.0, cause)),
        _ => Ok(()),
    }
}

/// The model that a new run starts from: the weights of `init`, or else random ones.
pub fn first_model<G: Game>(game: &G, config: &Config, init: Option<&Model>) -> Result<Model> {
    match init {
        Some(init) => init
            .child(game, &config.network, config.training.seed)
            .map_err(|error| error.at("--init")),
        None => Model::untrained(game, &config.network, config.training.seed),
    }
}

/// Writes a new run's first model and its settings, and returns the plan for its other files.
fn begin(folder: &RunFolder, config: &Config, model: &Model, init: Option<&Model>) -> Result<Plan> {
    let checkpoint = folder.checkpoint(0);
    // The model comes first: settings without it would look like a run that has no parent.
    files::write(&checkpoint, &model.to_bytes(Precision::F32)?)?;
    if !folder.config().exists() {
        files::write(&folder.config(), config.to_toml().as_bytes())?;
    }
    let state = State {
        rules: config.rules.clone(),
        has_shipped_parent: init.map(parent::is_shipped),
        weights_hashes: [(0, model.fingerprint())].into(),
        ..State::default()
    };
    let copies = [
        (folder.latest(), checkpoint.clone()),
        (folder.best(), checkpoint),
    ];
    Ok(Plan {
        state,
        restore: copies.into(),
        rewrites_state: true,
        log: Some(String::new()),
        ..Plan::default()
    })
}

/// Files are copied to `damaged/` first and removed last, so that a kill at any point loses
/// nothing.
fn carry_out(plan: &Plan, folder: &RunFolder, optimiser_state: &OptimiserState) -> Result<()> {
    for path in &plan.set_aside {
        folder.copy_aside(path)?;
    }
    // Two files may have to trade places, so all are read before any is written.
    let mut writes = Vec::new();
    for (target, source) in &plan.restore {
        writes.push((target.clone(), files::read_whole(source)?));
    }
    if plan.rewrites_state {
        let bytes = plan.state.to_bytes(optimiser_state)?;
        writes.push((folder.state(plan.iteration()), bytes));
    }
    if let Some(log) = &plan.log {
        writes.push((folder.metrics(), log.clone().into_bytes()));
    }
    for (path, bytes) in &writes {
        files::write(path, bytes)?;
    }
    for path in &plan.set_aside {
        let is_replaced = writes.iter().any(|(written, _)| written == path);
        if !is_replaced {
            files::remove(path)?;
        }
    }
    Ok(())
}

/// Leaves `config.toml` alone if it has these settings. One that the user has edited, perhaps with
/// comments, is copied before it is replaced.
fn write_config(
    folder: &RunFolder,
    state: &State,
    config: &Config,
    observer: &mut dyn Observer,
) -> Result<()> {
    let path = folder.config();
    if path.exists() {
        let last = state.config(&config.catalog)?;
        let in_file = Overrides::read(&path)
            .and_then(|overrides| last.with(&[overrides]))
            .ok();
        if in_file.as_ref() == Some(config) {
            return Ok(());
        }
        let bytes = files::read_whole(&path)?;
        let is_as_we_write = bytes == state.config.as_bytes()
            || in_file.is_some_and(|in_file| bytes == in_file.to_toml().as_bytes());
        if !is_as_we_write {
            folder.copy_aside(&path)?;
            observer.notice(&format!(
                "{} is written anew; your version is kept in damaged/",
                path.display()
            ));
        }
    }
    files::write(&path, config.to_toml().as_bytes())
}

/// Puts this call's settings into the state, and reports each that changes. Returns whether any
/// did.
fn adopt_config(state: &mut State, config: &Config, observer: &mut dyn Observer) -> Result<bool> {
    let changes = if state.config.is_empty() {
        Vec::new()
    } else {
        state.config(&config.catalog)?.changes(config)
    };
    for (key, old, new) in &changes {
        observer.notice(&format!("{key} changes from {old} to {new}"));
        if RATING_KEYS.contains(&key.as_str()) {
            state.ratings.reset();
        }
    }
    state.config = config.to_toml();
    if !config.evaluation.gating {
        state.champion = None;
    } else if state.champion.is_none() {
        state.champion = Some(state.progress.iteration);
    }
    Ok(!changes.is_empty())
}
