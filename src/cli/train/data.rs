//! The part of `train` that is for `--data`: reading the games, and deciding how long to learn.

use std::path::{Path, PathBuf};

use nutcracker_cli::output;
use nutcracker_engine::game::Game;
use nutcracker_engine::network::Progress;
use nutcracker_engine::{Result, ensure};
use nutcracker_selfplay::stored::{GameReader, LearnedGames, Role, StoredGames};
use nutcracker_store::config::Overrides;
use nutcracker_store::{Config, files, text};

use crate::train::data::Data;
use crate::train::resume::OpenRun;
use crate::train::{Observer, Trainer};

/// Refuses the settings that need self-play, and names the keys of `--set` that only self-play
/// reads.
pub fn check_settings(config: &Config, assignments: &Overrides) -> Result<()> {
    ensure!(
        !config.evaluation.gating,
        "--data plays no games, so evaluation.gating must be off"
    );
    for key in assignments.keys() {
        let is_for_self_play = key.starts_with("search.") || key.starts_with("self_play.");
        if is_for_self_play && key != "self_play.games" {
            output::note(format!(
                "note: {key} has no effect while --data gives the games"
            ));
        }
    }
    Ok(())
}

/// Games that have been read and checked, for a run that has not been changed yet.
pub struct DataTraining<G: Game> {
    data: Data<G>,
    /// The run's games before this call.
    games_before: u64,
}

impl<G: Game> DataTraining<G> {
    /// If the trainer has no limit, this sets it to end after the games that are new to the run.
    pub fn prepare(
        files: Vec<PathBuf>,
        open_run: &OpenRun,
        trainer: &mut Trainer<G>,
    ) -> Result<DataTraining<G>> {
        let Trainer { game, config, .. } = &*trainer;
        open_run.check(game, config)?;
        let (progress, cursor) = match open_run.state() {
            Some(state) => (state.progress, state.data_cursor),
            None => (Progress::default(), None),
        };
        let learned = LearnedGames::read(&open_run.folder.learned(), progress.stored_games)?;
        let unlisted_games = learned.unknown;
        let reader = GameReader::new(game, &config.catalog, files);
        let spool_folder = nearest_existing_folder(&open_run.folder.0);
        let games = StoredGames::read(reader, learned, &spool_folder, &mut output::warn)
            .map_err(|error| error.at("--data"))?;
        let new_games = games.count(Role::New);

        // Repeating a finished command is fine, but new data must not be silently ignored.
        let is_same_data = match cursor {
            Some(cursor) => cursor.data_hash == games.hash,
            None => unlisted_games > 0,
        };
        let is_finished = trainer
            .iterations
            .is_some_and(|last| last <= progress.iteration);
        ensure!(
            !is_finished || new_games == 0 || is_same_data,
            "--data has {} for the run, which already has {}; raise --iterations, or leave it out",
            text::count(new_games, "new game"),
            text::count(progress.iteration, "iteration")
        );

        let has_limit = trainer.iterations.is_some() || trainer.time.is_some();
        output::note(announcement(&games, has_limit));
        if unlisted_games > 0 && new_games > 0 {
            output::note(format!(
                "note: the run keeps no list of {} that it had before, \
                 so any of those count as new",
                text::count(unlisted_games, "stored game")
            ));
        }
        let data = Data::new(game, config, games, cursor)?;
        if !has_limit {
            let iterations = new_games.div_ceil(config.self_play.games);
            trainer.iterations = Some(progress.iteration + iterations);
        }
        Ok(DataTraining {
            data,
            games_before: progress.games,
        })
    }

    pub fn run(
        mut self,
        trainer: &Trainer<G>,
        open_run: OpenRun,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let new_games = self.data.new_games();
        let summary = trainer.run_with_data(open_run, &mut self.data, observer)?;
        let left = new_games.saturating_sub(summary.games - self.games_before);
        if left > 0 {
            observer.notice(&format!(
                "note: the run has not come to the last {}; without --minutes and --iterations \
                 it goes on to their end",
                text::count(left, "stored game")
            ));
        }
        Ok(())
    }
}

/// A place on the run's disk. The system's temporary folder may be in memory, and too small.
fn nearest_existing_folder(run: &Path) -> PathBuf {
    let run = files::resolve(run);
    let existing = run.ancestors().find(|folder| folder.is_dir());
    existing.unwrap_or(Path::new(".")).to_owned()
}

/// Says what the run will learn from. With a limit, it repeats its games until that is reached.
fn announcement(games: &StoredGames, has_limit: bool) -> String {
    let new = games.count(Role::New);
    let known = games.count(Role::Known);
    let held_out = games.count(Role::HeldOut);
    if new == 0 && !has_limit {
        let remedy = "--minutes or --iterations repeats them";
        return format!("the run has learned from these games before; {remedy}");
    }
    let mut words = if new == 0 {
        format!("learning again from {}", text::count(known, "stored game"))
    } else {
        format!("learning from {}", text::count(new, "stored game"))
    };
    if held_out == 0 {
        words += "; too few differ to hold any out";
    } else {
        words += &format!(", with {held_out} more held out");
    }
    if new > 0 && known > 0 {
        words += &format!("; the run has learned from the other {known} before");
    }
    words
}
