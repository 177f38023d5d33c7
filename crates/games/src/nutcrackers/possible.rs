//! Refuses written positions that no game can have.

use nutcracker_engine::Result;

use super::bitboard::{Bitboard, RunLengths};
use super::settings::Permission;
use super::{Move, Nutcrackers, Position, Refusal};

impl Nutcrackers {
    /// Checks what every position must satisfy for the rules to apply to it at all.
    pub(super) fn check_possible(&self, position: &Position) -> Result<()> {
        Refusal::HasGeneral.unless(self.settings.generals || !position.generals.any())?;
        Refusal::HasFortress.unless(self.settings.fortress || !position.fortresses.any())?;
        let [white, black] = position.by_colour();
        self.check_pieces(position, "White", white)?;
        self.check_pieces(position, "Black", black)?;
        if position.placing {
            self.check_placement(position)?;
        }

        let opponent = position.mover.other();
        let sides = [(position.mover, position.own), (opponent, position.other)];
        for ((side, pieces), last_move) in sides.into_iter().zip(position.last_moves) {
            if let Some(last_move) = last_move {
                let fits = self.may_have_moved(position, pieces, last_move);
                Refusal::ImpossibleLastMove { side: side.name() }.unless(fits)?;
            }
        }

        let side = opponent.name();
        let had_not_lost = self.lost(position, position.other) < self.settings.captures_to_win;
        Refusal::TooFewPieces { side }.unless(had_not_lost)
    }

    /// Checks the numbers of one side's pieces.
    fn check_pieces(
        &self,
        position: &Position,
        side: &'static str,
        pieces: Bitboard,
    ) -> Result<()> {
        let generals = pieces & position.generals;
        let fortresses = pieces & position.fortresses;
        Refusal::TwoGenerals { side }.unless(generals.count() <= 1)?;
        Refusal::TwoFortresses { side }.unless(fortresses.count() <= 1)?;

        let count = (pieces & !fortresses).count() as u32;
        let most = self.settings.pieces;
        Refusal::TooManyPieces { side, count, most }.unless(count <= most)?;
        if self.settings.generals && count == most {
            Refusal::GeneralMissing { side }.unless(generals.any())?;
        }
        if fortresses.any() {
            let lost = self.settings.fortress_after;
            let is_earned = !position.placing && self.lost(position, pieces) >= lost;
            Refusal::UnearnedFortress { side, lost }.unless(is_earned)?;
        }
        Ok(())
    }

    fn check_placement(&self, position: &Position) -> Result<()> {
        let [white, black] = position.by_colour().map(|pieces| pieces.count() as u32);
        let side = position.mover.name();
        // White is one piece ahead when Black is to move.
        let counts_fit = white == black + position.mover as u32;
        Refusal::PlacementCounts { side, white, black }.unless(counts_fit)?;
        Refusal::PlacementOver.unless(black < self.settings.pieces)?;
        Refusal::PlacementQuiet.unless(position.quiet == 0)
    }

    /// Whether this can have been the last move of the side that has `pieces`.
    fn may_have_moved(&self, position: &Position, pieces: Bitboard, [from, to]: Move) -> bool {
        let able_to_move_so = match from.straight_distance(to) {
            Some(1) => pieces & !position.fortresses,
            Some(2) if self.settings.generals => pieces & position.generals,
            _ => return false,
        };
        let has_left = (self.cells & !pieces).has(from);
        // The opponent has had a turn since the mover's last move.
        let may_be_captured = pieces == position.own && self.empty(position).has(to);
        !position.placing && has_left && (able_to_move_so.has(to) || may_be_captured)
    }

    /// Checks what else holds for every position that play from the start can reach.
    pub(super) fn check_reachable(&self, position: &Position) -> Result<()> {
        let side = position.mover.name();
        let lost = self.lost(position, position.own);
        let most = self.settings.captures_to_win;
        Refusal::LostTooMany { side, lost, most }.unless(lost <= most)?;
        if !position.placing {
            return Ok(());
        }
        for (side, pieces) in ["White", "Black"].into_iter().zip(position.by_colour()) {
            let runs = RunLengths::of(pieces).placed();
            let (length, banned) = match self.settings.placement_lines {
                Permission::Allowed => (4, runs.long),
                Permission::Forbidden => (3, runs.long | runs.three),
            };
            Refusal::RunInPlacement { side, length }.unless(!(banned & pieces).any())?;
        }
        Ok(())
    }
}
