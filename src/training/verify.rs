//! Reads every file of a run, and changes none.

use std::path::{Path, PathBuf};

use super::folder::RunFolder;
use super::state::State;
use crate::game::registry::{AnyGame, with_game};
use crate::network::{Layout, locate};
use crate::replay::Shard;
use crate::{Error, Model, Result};

/// Reads a model, and checks it against its game where the program knows that.
pub fn model(path: &Path) -> Result<Model> {
    let model = Model::load(path)?;
    if let Ok(game) = AnyGame::from_table(&model.rules) {
        with_game!(&game, game => Layout::new(game, &model)).map_err(|error| error.at(path.display()))?;
    }
    Ok(model)
}

/// Reads a shard, and replays its games where the program knows their rules.
pub fn shard(path: &Path) -> Result<Shard> {
    let shard = Shard::read(path)?;
    if let Ok(game) = AnyGame::from_table(&shard.rules()?) {
        let replayed = with_game!(&game, game => shard.games.iter().try_for_each(|played| played.replay(game, |_, _| {}).map(drop)));
        replayed.map_err(|error| Error::damaged(error).at(path.display()))?;
    }
    Ok(shard)
}

#[derive(Default)]
pub struct Verdict {
    /// The newest state that could be read.
    pub state: Option<State>,
    pub files: usize,
    pub problems: Vec<Error>,
}

impl Verdict {
    fn check<T>(&mut self, path: PathBuf, read: impl FnOnce(&Path) -> Result<T>) -> Option<T> {
        self.files += 1;
        // A live run may have thinned the file away since it was listed.
        read(&path).map_err(|error| self.problems.extend(path.exists().then_some(error))).ok()
    }
}

pub fn run(folder: &RunFolder) -> Verdict {
    let mut verdict = Verdict::default();
    for iteration in folder.states() {
        verdict.state = verdict.check(folder.state(iteration), State::read).map(|read| read.0).or(verdict.state.take());
    }
    match &verdict.state {
        None => verdict.problems.push(Error::damaged("there is no sound training state").at(folder.0.display())),
        Some(state) => {
            let needed = state
                .shards
                .iter()
                .map(|shard| folder.shard(shard.0))
                .chain([folder.checkpoint(state.progress.iteration)]);
            let missing =
                needed.filter(|path| !path.exists() && folder.states().last() == Some(&state.progress.iteration));
            verdict.problems.extend(missing.map(|path| Error::damaged("it is missing").at(path.display())));
            verdict.problems.extend(folder.stored_config(&state.rules).err());
        }
    }
    let checkpoints = folder.checkpoints().into_iter().map(|iteration| folder.checkpoint(iteration));
    for path in checkpoints.chain([locate::LATEST, locate::BEST].map(|name| folder.0.join(name))) {
        verdict.check(path, model);
    }
    for iteration in folder.shards() {
        verdict.check(folder.shard(iteration), shard);
    }
    verdict
}
