//! A search as JavaScript, Python, C and the page ask for it.

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Analysis, Level, Limit, Lines, Listener, Player};
use nutcracker_engine::{Result, Stop};
use serde_json::Value;

use super::answers;

/// The options of a [`Request`](super::Request), checked against its game.
pub struct Search<G: Game> {
    pub limit: Limit,
    pub level: Option<Level>,
    pub seed: Option<u64>,
    pub(super) lines: Lines<G::Turn>,
}

impl<G: Game> Search<G> {
    /// Runs the search. The game must not be over, and `player` must already have the level and the
    /// seed.
    pub(super) fn think(
        &self,
        player: &mut dyn Player<G>,
        history: &History<G>,
        stop: &Stop,
        listener: Listener<G>,
    ) -> Result<Analysis<G::Turn>> {
        Ok(self
            .lines
            .think(player, history, self.limit, stop, listener)?)
    }

    /// Runs the search, and returns the fields of `analyze --json`.
    ///
    /// If `stop` cuts the search short, the answer also has `stopped`. So does each report, because
    /// a caller that does not wait for the end uses the last report as its answer.
    pub fn analyze(
        &self,
        player: &mut dyn Player<G>,
        history: &History<G>,
        stop: &Stop,
        report: &mut dyn FnMut(Value),
    ) -> Result<Value> {
        let fields = |analysis: &Analysis<G::Turn>, is_stopped: bool| {
            let mut fields = answers::analysis(history, analysis);
            if is_stopped {
                fields["stopped"] = true.into();
            }
            fields
        };
        // A report would name the search's best turn and not the level's choice. So a weak level,
        // whose search is short anyway, does not report.
        let is_weak = self.level.is_some_and(Level::has_own_limit);
        let mut listener = |found: &Analysis<G::Turn>| {
            if !is_weak {
                report(fields(found, true));
            }
        };
        let analysis = self.think(player, history, stop, &mut listener)?;
        Ok(fields(&analysis, stop.is_requested()))
    }
}
