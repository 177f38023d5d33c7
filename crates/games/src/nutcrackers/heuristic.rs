//! The hand-written evaluation of the `alphabeta` baseline, in hundredths of a piece.

use super::bitboard::Bitboard;
use super::{Nutcrackers, Position};

impl Nutcrackers {
    #[inline(always)]
    pub(super) fn evaluate(&self, position: &Position) -> i32 {
        // A threat of the mover's is as good as carried out; the waiter's can often be met.
        self.assets(position, position.own, position.other, 70)
            - self.assets(position, position.other, position.own, 30)
    }

    #[inline(always)]
    fn assets(
        &self,
        position: &Position,
        pieces: Bitboard,
        enemies: Bitboard,
        first_threat: usize,
    ) -> i32 {
        let moves = self.moves(position, pieces);
        let threats = moves.threats();
        let gaps = self.drops(position, pieces).lines;
        let unblockable = threats & !(enemies & !position.fortresses).neighbours();
        let pairs = (pieces & pieces.shift(3)).count() + (pieces & pieces.shift(0)).count();
        let shape = 4 * moves.total()
            + 10 * gaps.count()
            + 3 * pairs
            + 15 * threats.count()
            + 25 * unblockable.count();
        let material = 100 * (pieces & !position.fortresses).count()
            + 40 * (pieces & position.generals).count();
        let pressure = usize::from(threats.any()) * first_threat
            + 30 * usize::from(self.may_build(position, pieces));
        (if position.placing {
            shape
        } else {
            shape + material + pressure
        }) as i32
    }
}
