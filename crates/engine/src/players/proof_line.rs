//! Checks a proof by playing its line out, before it is reported.
//!
//! A search stops at a foregone position, so its line lacks the last turns. It also shares results
//! between paths, and a position may repeat on one of them. So the line is completed and played
//! here, from the actual game.

use super::{Analysis, Proven};
use crate::game::{Game, History, Outcome};

/// The last turns of a win, which are found from the rules alone.
const FINAL_TURNS: u32 = 2;

impl<T: Copy> Analysis<T> {
    /// Sets `proven`, if the analysis's line can be completed to end the game with that result in
    /// that many turns.
    #[doc(hidden)]
    pub fn with_proof<G: Game<Turn = T>>(
        mut self,
        history: &History<G>,
        proven: Option<Proven>,
    ) -> Analysis<T> {
        self.proven = None;
        let Some(proven) = proven else {
            return self;
        };
        match proof_line(history, &self.variation, proven) {
            Some(line) => {
                self.proven = Some(proven);
                self.variation = line;
            }
            // The line may run on past a draw by repetition, so only its first turn is safe.
            None => self.variation.truncate(1),
        }
        self
    }
}

/// The whole line of a proof that begins as `searched` does, if there is one.
fn proof_line<G: Game>(
    history: &History<G>,
    searched: &[G::Turn],
    proven: Proven,
) -> Option<Vec<G::Turn>> {
    let mover = history.mover();
    let (outcome, length) = match proven {
        Proven::Win(turns) => (Outcome::won_by(mover), Some(turns)),
        Proven::Loss(turns) => (Outcome::won_by(mover.other()), Some(turns)),
        Proven::Draw => (Outcome::Draw, None),
    };
    // Near its end, the search's line may be longer than the one that the proof rests on.
    let trusted = match length {
        Some(turns) => turns.saturating_sub(FINAL_TURNS).max(1) as usize,
        None => searched.len(),
    };
    let mut game = history.clone();
    for &turn in searched.iter().take(trusted) {
        if game.ending().is_none() {
            game.play(turn);
        }
    }
    let played = (game.turns().len() - history.turns().len()) as u32;
    let missing = match length {
        Some(turns) => turns.checked_sub(played)?,
        None => 0,
    };
    let is_finished = missing <= FINAL_TURNS && finish(&mut game, outcome, missing);
    is_finished.then(|| game.turns()[history.turns().len()..].to_vec())
}

/// Looks for exactly `turns` turns that end the game with `outcome`, and plays them. If there are
/// none, it returns false and leaves the game as it was.
pub(super) fn finish<G: Game>(game: &mut History<G>, outcome: Outcome, turns: u32) -> bool {
    if turns == 0 {
        return game
            .ending()
            .is_some_and(|ending| ending.outcome == outcome);
    }
    for turn in game.legal_turns() {
        game.play(turn);
        if finish(game, outcome, turns - 1) {
            return true;
        }
        game.undo();
    }
    false
}
