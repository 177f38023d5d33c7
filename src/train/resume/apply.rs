//! The last step of a resume, and the only one that writes.

use nutcracker_engine::game::Game;
use nutcracker_engine::network::{NetworkConfig, Precision, Weights, carry};
use nutcracker_engine::{Error, Model, Result, Stop};
use nutcracker_selfplay::replay::{ReplayBuffer, Shard};
use nutcracker_store::config::Overrides;
use nutcracker_store::lock::Lock;
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::{Config, files};

use super::{OpenRun, Plan, parent};
use crate::learn::{OptimiserState, expect_state_fits};
use crate::train::checkpoint::State;
use crate::train::rating::RATING_KEYS;
use crate::train::{Metrics, Observer, Schedule};

/// A run whose folder is in order.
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
        init.map_or(Ok(()), |init| self.expect_parent(game, init))?;
        let OpenRun { folder, lock, plan } = self;
        let Some(mut lock) = lock else {
            create(&folder, game, config, init)?;
            // Another trainer may have made the same folder, so it is looked at again under the
            // lock.
            return OpenRun::for_training(&folder)?.prepare(game, config, init, observer);
        };
        let (plan, model) = match plan {
            Some((plan, model)) => {
                plan.warnings
                    .iter()
                    .for_each(|warning| observer.notice(&format!("warning: {warning}")));
                if plan.iteration() > 0 {
                    observer.notice(&format!(
                        "resuming {} after iteration {}",
                        folder.0.display(),
                        plan.iteration()
                    ));
                }
                (Some(plan), model)
            }
            None => (None, first_model(game, config, init)?),
        };
        lock.mark()?;
        folder.sweep()?;
        let mut plan = plan.map_or_else(|| begin(&folder, config, &model, init), Ok)?;
        let optimiser_state = plan
            .optimiser
            .as_deref()
            .map(State::read)
            .transpose()?
            .unwrap_or_default()
            .1;
        write_config(&folder, &plan.state, config, observer)?;
        plan.rewrites_state |= adopt(&mut plan.state, config, observer)?;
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

/// Begins the run beside its place and then moves it there, so that its folder never exists without
/// its first model.
fn create<G: Game>(
    folder: &RunFolder,
    game: &G,
    config: &Config,
    init: Option<&Model>,
) -> Result<()> {
    // A refusal leaves no folder behind.
    first_model(game, config, init)?;
    let place = files::resolve(&folder.0);
    let unfinished =
        files::unfinished_folder(&place).map_err(|cause| Error::writing(&folder.0, cause))?;
    OpenRun::for_training(&RunFolder(unfinished.path().to_owned()))?.prepare(
        game,
        config,
        init,
        &mut (),
    )?;
    match std::fs::rename(unfinished.path(), &place) {
        Err(cause) if !place.is_dir() => Err(Error::writing(&folder.0, cause)),
        _ => Ok(()),
    }
}

/// What `init` knows, or random weights.
fn first_model<G: Game>(game: &G, config: &Config, init: Option<&Model>) -> Result<Model> {
    match init {
        Some(init) => init
            .child(game, &config.network, config.training.seed)
            .map_err(|error| error.at("--init")),
        None => Model::untrained(game, &config.network, config.training.seed),
    }
}

/// Carries the model and its optimiser over to the larger network that is due. The next iteration
/// is the first to be saved with it, and a resume before that grows it again in the same way.
pub fn grow<G: Game>(
    game: &G,
    model: &Model,
    network: &NetworkConfig,
    seed: u64,
    state: OptimiserState,
) -> Result<(Model, OptimiserState)> {
    let grown = model.carried(game, network, seed)?;
    if state.is_empty() {
        return Ok((grown, state));
    }
    expect_state_fits(&state, model)?;
    // The weights, and then each of the two moments, so that only one set of tensors is held twice.
    let mut grown_state = vec![Vec::new(); 3 * grown.tensors.iter().count()];
    for part in 0..3 {
        let mut tensors = if part == 0 {
            (*grown.tensors).clone()
        } else {
            grown.tensors.map(|weights| Weights::zeros(weights.len()))
        };
        carry::carry(
            game,
            model,
            state.iter().skip(part).step_by(3).map(Vec::as_slice),
            &grown.shape,
            &mut tensors,
        )?;
        for (index, numbers) in tensors.iter().enumerate() {
            grown_state[3 * index + part] = numbers.to_vec();
        }
    }
    Ok((grown, grown_state))
}

/// Writes a new run's settings and first model, and gives the plan for the rest.
fn begin(folder: &RunFolder, config: &Config, model: &Model, init: Option<&Model>) -> Result<Plan> {
    let checkpoint = folder.checkpoint(0);
    // The model comes first: settings without it would look like a run that begins from nothing.
    files::write(&checkpoint, &model.to_bytes(Precision::F32)?)?;
    if !folder.config().exists() {
        files::write(&folder.config(), config.to_toml().as_bytes())?;
    }
    Ok(Plan {
        state: State {
            rules: config.rules.clone(),
            has_shipped_parent: init.map(parent::is_shipped),
            weights_hashes: [(0, model.fingerprint())].into(),
            ..State::default()
        },
        restore: [folder.latest(), folder.best()]
            .map(|copy| (copy, checkpoint.clone()))
            .into(),
        rewrites_state: true,
        log: Some(String::new()),
        ..Plan::default()
    })
}

/// Every copy aside is made first, and every removal last, so that a kill at any point loses
/// nothing.
fn carry_out(plan: &Plan, folder: &RunFolder, optimiser_state: &OptimiserState) -> Result<()> {
    plan.set_aside
        .iter()
        .try_for_each(|path| folder.copy_aside(path))?;
    // Two files may have to trade places, so all are read before any is written.
    let mut writes = Vec::new();
    for (target, source) in &plan.restore {
        writes.push((target.clone(), files::read_whole(source)?));
    }
    if plan.rewrites_state {
        writes.push((
            folder.state(plan.iteration()),
            plan.state.to_bytes(optimiser_state)?,
        ));
    }
    writes.extend(
        plan.log
            .clone()
            .map(|text| (folder.metrics(), text.into_bytes())),
    );
    writes
        .iter()
        .try_for_each(|(path, bytes)| files::write(path, bytes))?;
    let mut removals = plan
        .set_aside
        .iter()
        .filter(|&path| writes.iter().all(|(written, _)| written != path));
    removals.try_for_each(|path| files::remove(path))
}

/// Leaves `config.toml` alone if it says the same. One that holds the user's own words is copied
/// before it is replaced.
fn write_config(
    folder: &RunFolder,
    state: &State,
    config: &Config,
    observer: &mut dyn Observer,
) -> Result<()> {
    let path = folder.config();
    if path.exists() {
        let last = state.config(&config.catalog)?;
        let stored = Overrides::read(&path)
            .and_then(|overrides| last.with(&[overrides]))
            .ok();
        if stored.as_ref() == Some(config) {
            return Ok(());
        }
        let bytes = files::read_whole(&path)?;
        if bytes != state.config.as_bytes()
            && stored.is_none_or(|stored| bytes != stored.to_toml().as_bytes())
        {
            folder.copy_aside(&path)?;
            observer.notice(&format!(
                "{} is written anew; your version is kept in damaged/",
                path.display()
            ));
        }
    }
    files::write(&path, config.to_toml().as_bytes())
}

/// Tells of each changed setting, and makes the state follow. Gives whether it had to.
fn adopt(state: &mut State, config: &Config, observer: &mut dyn Observer) -> Result<bool> {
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
    state.champion = config
        .evaluation
        .gating
        .then(|| state.champion.unwrap_or(state.progress.iteration));
    Ok(!changes.is_empty())
}

/// The buffer of a model that has seen so many positions. A stop leaves it partial, and nothing is
/// committed after one.
pub fn load_replay_buffer<G: Game>(
    game: &G,
    config: &Config,
    folder: &RunFolder,
    state: &State,
    positions: u64,
    stop: &Stop,
) -> Result<ReplayBuffer<G>> {
    let mut replay_buffer = ReplayBuffer::new(game, config);
    for &(iteration, _) in state.shards.iter().take_while(|_| !stop.is_requested()) {
        let path = folder.shard(iteration);
        let added = replay_buffer.add(&Shard::read(&path)?.games);
        added
            .map_err(|error| Error::damaged(format!("{error}; move it away")).at(path.display()))?;
        replay_buffer.keep_newest(Schedule::new(config).buffer_size(positions));
    }
    Ok(replay_buffer)
}
