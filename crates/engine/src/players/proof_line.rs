//! A proof is claimed only with a line that bears it out.
//!
//! A search stops where the rules make the result plain, so its line lacks the last turns. It also
//! shares results among paths, on one of which a position may repeat. So the line is finished and
//! played out here, from the game so far.

use super::{Analysis, Proven};
use crate::game::{Game, History, Outcome};

/// The last turns of a win, which are found from the rules alone.
const PLAIN_TURNS: u32 = 2;

impl<T: Copy> Analysis<T> {
    /// Claims `proven` if the analysis's line, once finished, ends the game in that way and in that
    /// many turns.
    #[doc(hidden)]
    pub fn with_proof<G: Game<Turn = T>>(
        mut self,
        history: &History<G>,
        proven: Option<Proven>,
    ) -> Analysis<T> {
        let line = proven.and_then(|proven| proof_line(history, &self.variation, proven));
        self.proven = proven.filter(|_| line.is_some());
        match line {
            Some(line) => self.variation = line,
            // It may go on past a draw by repetition.
            None if proven.is_some() => self.variation.truncate(1),
            None => {}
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
    // Near the end, the search may have gone a longer way round than the one that the proof rests
    // on.
    let trusted = length.map_or(usize::MAX, |turns| {
        turns.saturating_sub(PLAIN_TURNS).max(1) as usize
    });
    let mut game = history.clone();
    for &turn in searched.iter().take(trusted) {
        if game.ending().is_none() {
            game.play(turn);
        }
    }
    let played = (game.turns().len() - history.turns().len()) as u32;
    let missing = length.map_or(Some(0), |turns| turns.checked_sub(played))?;
    let is_finished = missing <= PLAIN_TURNS && finish(&mut game, outcome, missing);
    is_finished.then(|| game.turns()[history.turns().len()..].to_vec())
}

/// Plays exactly so many turns that end the game with `outcome`. If there are none, the game stays
/// as it was.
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
