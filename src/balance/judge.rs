//! A model for rules that no shipped one knows.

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
/// A copy of the model once the run has had its budget, so that the same model judges each time.
const JUDGE: &str = "judge.safetensors";

/// Gives the model of the run in `folder`, which is trained if it is not yet.
pub struct Judge<'a> {
    /// It is built on, where it knows the board.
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
        if let Some(judge) = models::read(&folder.join(JUDGE))
            .ok()
            .filter(|judge| judge.rules == game.rules())
        {
            return Ok(judge);
        }
        let open_run = OpenRun::for_training(&RunFolder(folder.to_owned()))?;
        let init = parent
            .filter(|_| open_run.plan.is_none())
            .and_then(|parent| parent.adapted(&game.rules(), &Catalog::of(game)).ok());
        let mut config = Config::new(game);
        config.evaluation.share = 0.0;
        if let Some(first) = init
            .as_ref()
            .or(open_run.plan.as_ref().map(|(_, model)| model))
        {
            config.network = first.shape.config(game);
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
