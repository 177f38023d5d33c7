//! The rule against taking one's own last step or jump straight back.

use super::bitboard::{Bitboard, OFFSETS};
use super::cell::Cell;
use super::rules::Moves;
use super::settings::StepBack;
use super::{Nutcrackers, Position, Source, Turn};

/// The cell that a piece has left, and the one that it has reached.
pub type Move = [Cell; 2];

/// A number that tells both sides' last moves from any others. No move stays on its cell, so 0 is
/// none.
#[inline(always)]
pub fn code(last_moves: [Option<Move>; 2]) -> u64 {
    let [own, other] =
        last_moves.map(|last| last.map_or(0, |[from, to]| 64 * from as u64 + to as u64));
    own << 12 | other
}

impl Nutcrackers {
    #[inline(always)]
    pub(super) fn restricts_step_back(&self) -> bool {
        self.settings.step_back != StepBack::Allowed
    }

    #[inline(always)]
    pub(super) fn last_moves_after(&self, position: &Position, turn: Turn) -> [Option<Move>; 2] {
        if !self.restricts_step_back() {
            return [None; 2];
        }
        let made = if let Source::Board(from) = turn.from {
            Some([from, turn.to])
        } else {
            None
        };
        [position.last_moves[1], made]
    }

    /// Takes from the moves of the side that has `pieces` what its step back may not do.
    #[inline(always)]
    pub(super) fn restrict_step_back(
        &self,
        position: &Position,
        pieces: Bitboard,
        moves: &mut Moves,
    ) {
        let last_move = position.last_moves[usize::from(pieces != position.own)];
        let Some([from, to]) = last_move.filter(|&[_, to]| pieces.has(to)) else {
            return;
        };
        let back = from as isize - to as isize;
        let is_forbidden = self.settings.step_back == StepBack::Forbidden;
        // Fixed indices let the moves stay in registers.
        for (direction, offset) in OFFSETS.into_iter().enumerate() {
            moves.steps[direction]
                .restrict(Bitboard::of(from).only_if(offset == back), is_forbidden);
        }
        moves.jumps.restrict(
            Bitboard::of(from).only_if(!OFFSETS.contains(&back)),
            is_forbidden,
        );
    }
}

impl Position {
    pub(super) fn is_step_back(&self, turn: Turn) -> bool {
        self.last_moves[0]
            .is_some_and(|[from, to]| (turn.from, turn.to) == (Source::Board(to), from))
    }
}
