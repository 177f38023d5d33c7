//! The hand-written evaluation of the `alphabeta` baseline. No network sees it.

use super::bitboard::{Bitboard, DOWN, RIGHT};
use super::{Nutcrackers, Position};

// The weights, in hundredths of a piece.
const PIECE: usize = 100;
/// In addition to its worth as a piece.
const GENERAL: usize = 40;
const FORTRESS_AT_HAND: usize = 30;
const LEGAL_MOVE: usize = 4;
/// Two pieces next to each other.
const PAIR: usize = 3;
/// An empty cell that would complete a line.
const GAP: usize = 10;
const THREAT: usize = 15;
/// In addition, for a threat that no enemy piece stands next to.
const UNBLOCKABLE_THREAT: usize = 25;
/// For having any threat. The mover can carry it out, while the opponent's can often be met.
const MOVER_THREATENS: usize = 70;
const OPPONENT_THREATENS: usize = 30;

impl Nutcrackers {
    /// The value of a position for the player to move.
    #[inline(always)]
    pub(super) fn evaluate(&self, position: &Position) -> i32 {
        self.score(position, position.own, position.other, MOVER_THREATENS)
            - self.score(position, position.other, position.own, OPPONENT_THREATENS)
    }

    #[inline(always)]
    fn score(
        &self,
        position: &Position,
        pieces: Bitboard,
        enemies: Bitboard,
        bonus_for_any_threat: usize,
    ) -> i32 {
        let moves = self.moves(position, pieces);
        let threats = moves.threats();
        let gaps = self.drops(position, pieces).lines;
        let unblockable = threats & !(enemies & !position.fortresses).neighbours();
        let pairs = (pieces & pieces.shift(DOWN)).count() + (pieces & pieces.shift(RIGHT)).count();
        let shape = LEGAL_MOVE * moves.total()
            + GAP * gaps.count()
            + PAIR * pairs
            + THREAT * threats.count()
            + UNBLOCKABLE_THREAT * unblockable.count();
        let material = PIECE * (pieces & !position.fortresses).count()
            + GENERAL * (pieces & position.generals).count();
        let pressure = bonus_for_any_threat * usize::from(threats.any())
            + FORTRESS_AT_HAND * usize::from(self.may_build(position, pieces));
        if position.placing {
            shape as i32
        } else {
            (shape + material + pressure) as i32
        }
    }
}
