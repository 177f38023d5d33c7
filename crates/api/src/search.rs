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
    /// The game is not over, and `player` has been given the level and the seed.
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

    /// The same, as the fields of `analyze --json`. A search that `stop` has cut short also has
    /// `stopped`, and so has each report, which is the answer for a caller that does not wait for
    /// the end.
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
        // A report has the search's best turn and not the level's. A weak level's search is short,
        // and worth the wait.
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
