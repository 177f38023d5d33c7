//! The rule against taking one's own last step or jump straight back.

use super::bitboard::{Bitboard, OFFSETS};
use super::rules::Moves;
use super::settings::StepBack;
use super::{Move, Nutcrackers, Position, Source, Turn};

/// Both sides' last moves as one number, for a position's key. Each takes 12 bits, and is 0 if
/// there is none: no real move goes from cell 0 to cell 0.
#[inline(always)]
pub fn code(last_moves: [Option<Move>; 2]) -> u64 {
    let [own, other] = last_moves.map(|last| match last {
        Some([from, to]) => (from as u64) << 6 | to as u64,
        None => 0,
    });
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
        let made = turn.origin().map(|from| [from, turn.to]);
        [position.last_moves[1], made]
    }

    /// Applies the rule to the moves of the side that has `pieces`.
    #[inline(always)]
    pub(super) fn restrict_step_back(
        &self,
        position: &Position,
        pieces: Bitboard,
        moves: &mut Moves,
    ) {
        let last_move = position.last_moves[usize::from(pieces != position.own)];
        let Some([from, to]) = last_move else {
            return;
        };
        // The piece may have been captured since.
        if !pieces.has(to) {
            return;
        }
        let origin = Bitboard::of(from);
        let way_back = from as isize - to as isize;
        let is_forbidden = self.settings.step_back == StepBack::Forbidden;
        // Every direction is visited, since a computed index would keep `moves` out of registers.
        for (direction, offset) in OFFSETS.into_iter().enumerate() {
            moves.steps[direction].restrict(origin.only_if(offset == way_back), is_forbidden);
        }
        let was_jump = !OFFSETS.contains(&way_back);
        moves.jumps.restrict(origin.only_if(was_jump), is_forbidden);
    }
}

impl Position {
    /// Whether a turn reverses the mover's last move.
    pub(super) fn is_step_back(&self, turn: Turn) -> bool {
        self.last_moves[0]
            .is_some_and(|[from, to]| (turn.from, turn.to) == (Source::Board(to), from))
    }
}
