//! Trains a model for rules that no shipped model knows, so that it can judge them.

use std::path::Path;
use std::time::Duration;

use nutcracker_engine::game::Game;
use nutcracker_engine::{Catalog, Model, Result, Stop, Task};
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::{Config, models};

use crate::train::resume::OpenRun;
use crate::train::workers::NoWorkers;
use crate::train::{Observer, Trainer};

/// Training ends at whichever comes first. A small board is learned well before the time is up.
pub const ITERATIONS: u64 = 32;
const TIME: Duration = Duration::from_secs(60);
/// A copy of the model from the end of the training, so that the same model judges each time.
const JUDGE: &str = "judge.safetensors";

/// Gives the model of the run in `folder`, which is trained if it is not yet.
pub struct Judge<'a> {
    /// Training starts from this model, if it can be adapted to the rules.
    pub parent: Option<&'a Model>,
    pub folder: &'a Path,
    pub threads: usize,
    pub stop: &'a Stop,
}

impl Task<&mut dyn Observer> for Judge<'_> {
    type Output = Model;

    fn run_on<G: Game>(self, game: &G, observer: &mut dyn Observer) -> Result<Model> {
        let Judge {
            parent,
            folder,
            threads,
            stop,
        } = self;
        if let Ok(judge) = models::read(&folder.join(JUDGE))
            && judge.rules == game.rules()
        {
            return Ok(judge);
        }
        let open_run = OpenRun::for_training(&RunFolder(folder.to_owned()))?;
        let mut config = Config::new(game);
        config.evaluation.share = 0.0;
        let mut init = None;
        if let Some((_, resumed)) = &open_run.plan {
            config.network = resumed.shape.config(game);
        } else if let Some(parent) = parent
            && let Ok(adapted) = parent.adapted(&game.rules(), &Catalog::of(game))
        {
            config.network = adapted.shape.config(game);
            init = Some(adapted);
        }
        let trainer = Trainer::new(game, &config, folder)
            .iterations(ITERATIONS)
            .time(TIME)
            .threads(threads)
            .stop(stop);
        let model = Trainer { init, ..trainer }
            .run_with(open_run, &mut NoWorkers, observer)?
            .model
            .0;
        if !stop.is_requested() {
            models::save(&model, &folder.join(JUDGE))?;
        }
        Ok(model)
    }
}
