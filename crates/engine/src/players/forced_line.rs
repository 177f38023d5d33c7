//! A search stops where the rules make the result plain, and so leaves the last turns of a forced win unsaid.

use super::Analysis;
use crate::game::{Game, History, Outcome, list_turns};

impl<T: Copy> Analysis<T> {
    /// Plays the line of a proven win or loss out to the end of the game.
    pub fn with_whole_line<G: Game<Turn = T>>(mut self, history: &History<G>) -> Analysis<T> {
        if self.value.abs() >= 1.0 {
            let game = history.game();
            let last = self.variation.iter().fold(*history.position(), |position, &turn| game.play(&position, turn));
            let winner = if self.value > 0.0 { history.mover() } else { history.mover().other() };
            self.variation.extend(plain_end(game, &last, Outcome::won_by(winner), 2).unwrap_or_default());
        }
        self
    }
}

/// The turns that force `outcome` within `depth` turns, if there are such.
fn plain_end<G: Game>(game: &G, position: &G::Position, outcome: Outcome, depth: u32) -> Option<Vec<G::Turn>> {
    if let Some(ending) = game.ending(position) {
        return (ending.outcome == outcome).then(Vec::new);
    }
    let depth = depth.checked_sub(1)?;
    let line = |turn| Some([vec![turn], plain_end(game, &game.play(position, turn), outcome, depth)?].concat());
    let lines = list_turns(game, position).into_iter().map(line);
    if outcome == Outcome::won_by(game.mover(position)) {
        lines.flatten().min_by_key(Vec::len)
    } else {
        lines.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(Vec::len)
    }
}
