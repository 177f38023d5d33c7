//! What `--data` makes of a call.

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
        let is_of_play = key.starts_with("search.") || key.starts_with("self_play.");
        if is_of_play && key != "self_play.games" {
            output::note(format!(
                "note: {key} has no effect while --data gives the games"
            ));
        }
    }
    Ok(())
}

/// Games that have been read and checked, for a run that has not been changed yet.
pub struct Study<G: Game> {
    data: Data<G>,
    /// Of the run before this call.
    progress: Progress,
}

impl<G: Game> Study<G> {
    /// A trainer without an end gets that of the new games.
    pub fn prepare(
        files: Vec<PathBuf>,
        open_run: &OpenRun,
        trainer: &mut Trainer<G>,
    ) -> Result<Study<G>> {
        let Trainer { game, config, .. } = &*trainer;
        open_run.check(game, config)?;
        let progress = open_run
            .plan
            .as_ref()
            .map(|(_, model)| model.progress)
            .unwrap_or_default();
        let bookmark = open_run
            .plan
            .as_ref()
            .and_then(|(plan, _)| plan.state.data_cursor);
        let learned = LearnedGames::read(&open_run.folder.learned(), progress.stored_games)?;
        let unknown = learned.unknown;
        // The system's temporary folder may lie in memory, so the games wait on the run's disk.
        let place = files::resolve(&open_run.folder.0);
        let disk = place
            .ancestors()
            .find(|folder| folder.is_dir())
            .unwrap_or(Path::new("."));
        let reader = GameReader::new(game, &config.catalog, files);
        let games = StoredGames::read(reader, learned, disk, &mut output::warn);
        let games = games.map_err(|error| error.at("--data"))?;

        let new_games = games.count(Role::New);
        let has_begun_on_these =
            bookmark.map_or(unknown > 0, |bookmark| bookmark.data_hash == games.hash);
        let has_room = trainer
            .iterations
            .is_none_or(|last| last > progress.iteration);
        ensure!(
            has_room || new_games == 0 || has_begun_on_these,
            "--data has {} for the run, which already has {}; raise --iterations, or leave it out",
            text::count(new_games, "new game"),
            text::count(progress.iteration, "iteration")
        );
        let goes_round = trainer.iterations.is_some() || trainer.time.is_some();
        output::note(announcement(&games, goes_round));
        if unknown > 0 && new_games > 0 {
            let earlier = text::count(unknown, "stored game");
            output::note(format!(
                "note: the run keeps no list of {earlier} that it had before, so any of those count as new"
            ));
        }
        let data = Data::new(game, config, games, bookmark)?;
        if !goes_round {
            trainer.iterations =
                Some(progress.iteration + new_games.div_ceil(config.self_play.games));
        }
        Ok(Study { data, progress })
    }

    pub fn run(
        mut self,
        trainer: &Trainer<G>,
        open_run: OpenRun,
        mut observer: impl Observer,
    ) -> Result<()> {
        let new_games = self.data.new_games();
        let summary = trainer.run_with_data(open_run, &mut self.data, &mut observer)?;
        let left = new_games.saturating_sub(summary.games - self.progress.games);
        if left > 0 {
            observer.notice(&format!(
                "note: the run has not come to the last {}; without --minutes and --iterations it goes on to their end",
                text::count(left, "stored game")
            ));
        }
        Ok(())
    }
}

fn announcement(games: &StoredGames, goes_round: bool) -> String {
    let [new, known, held_out] =
        [Role::New, Role::Known, Role::HeldOut].map(|role| games.count(role));
    let mut words = match (new, goes_round) {
        (0, false) => {
            return "the run has learned from these games before; --minutes or --iterations repeats them".to_owned();
        }
        (0, true) => format!("learning again from {}", text::count(known, "stored game")),
        _ => format!("learning from {}", text::count(new, "stored game")),
    };
    words += &match held_out {
        0 => "; too few differ to hold any out".to_owned(),
        _ => format!(", with {held_out} more held out"),
    };
    if new > 0 && known > 0 {
        words += &format!("; the run has learned from the other {known} before");
    }
    words
}
