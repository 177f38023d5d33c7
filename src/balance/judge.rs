//! A model for rules that no shipped one knows.

use std::path::Path;
use std::time::Duration;

use crate::game::Game;
use crate::self_play::ThreadPool;
use crate::training::folder::RunFolder;
use crate::training::resume::Opening;
use crate::training::{Observer, Trainer};
use crate::{Config, Model, Result, Stop};

/// Training ends at whichever comes first. A small board is learned well before the time is up.
pub const ITERATIONS: u64 = 32;
const TIME: Duration = Duration::from_secs(60);
/// A copy of the model once the run has had its budget, so that the same model judges each time.
const JUDGE: &str = "judge.safetensors";

/// The model of the run in `folder`, which is trained if it is not yet. It builds on `parent` where that knows the board.
pub fn trained<G: Game>(
    game: &G,
    parent: Option<&Model>,
    folder: &Path,
    threads: usize,
    stop: &Stop,
    observer: &mut dyn Observer,
) -> Result<Model> {
    if let Some(judge) = Model::read(&folder.join(JUDGE)).ok().filter(|judge| judge.rules == game.rules()) {
        return Ok(judge);
    }
    let opening = Opening::for_training(&RunFolder(folder.to_owned()))?;
    let init = parent.filter(|_| opening.plan.is_none()).and_then(|parent| parent.adapted(&game.rules()).ok());
    let mut config = Config::new(game);
    config.evaluation.share = 0.0;
    if let Some(first) = init.as_ref().or(opening.plan.as_ref().map(|(_, model)| model)) {
        config.network = first.shape.config(game);
    }
    let trainer = Trainer::new(game, &config, folder).iterations(ITERATIONS).time(TIME).threads(threads).stop(stop);
    let model = Trainer { init, ..trainer }.run_with(opening, &mut ThreadPool::new(threads)?, observer)?.model;
    if !stop.is_requested() {
        model.save(folder.join(JUDGE))?;
    }
    Ok(model)
}
