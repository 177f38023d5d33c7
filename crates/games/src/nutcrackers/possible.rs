//! Which written positions a game can have.

use nutcracker_engine::Result;

use super::bitboard::{Bitboard, RunLengths};
use super::settings::Permission;
use super::step_back::Move;
use super::{Nutcrackers, Position, Refusal};

impl Nutcrackers {
    /// What any position must keep to, for the rules to apply at all.
    pub(super) fn check_possible(&self, position: &Position) -> Result<()> {
        let settings = &self.settings;
        let [white, black] = Nutcrackers::by_colour(position);
        Refusal::HasGeneral.unless(settings.generals || !position.generals.any())?;
        Refusal::HasFortress.unless(settings.fortress || !position.fortresses.any())?;
        for (side, pieces) in [("White", white), ("Black", black)] {
            Refusal::TwoGenerals { side }.unless((pieces & position.generals).count() <= 1)?;
            Refusal::TwoFortresses { side }.unless((pieces & position.fortresses).count() <= 1)?;
            let count = (pieces & !position.fortresses).count() as u32;
            let most = settings.pieces;
            Refusal::TooManyPieces { side, count, most }.unless(count <= most)?;
            let lacks_general = settings.generals && !(pieces & position.generals).any();
            Refusal::GeneralMissing { side }.unless(count < most || !lacks_general)?;
            let lost = settings.fortress_after;
            let earned = !position.placing && self.lost(position, pieces) >= lost;
            Refusal::UnearnedFortress { side, lost }
                .unless(earned || !(pieces & position.fortresses).any())?;
        }
        let mover = position.mover;
        if position.placing {
            let white = white.count() as u32;
            let black = black.count() as u32;
            Refusal::PlacementCounts {
                side: mover.name(),
                white,
                black,
            }
            .unless(white == black + mover as u32)?;
            Refusal::PlacementOver.unless(black < settings.pieces)?;
            Refusal::PlacementQuiet.unless(position.quiet == 0)?;
        }
        let sides = [(mover, position.own), (mover.other(), position.other)];
        for ((side, pieces), last_move) in sides.into_iter().zip(position.last_moves) {
            let fits =
                last_move.is_none_or(|last_move| self.may_have_moved(position, pieces, last_move));
            Refusal::ImpossibleLastMove { side: side.name() }.unless(fits)?;
        }
        let was_open = self.lost(position, position.other) < settings.captures_to_win;
        Refusal::TooFewPieces {
            side: mover.other().name(),
        }
        .unless(was_open)
    }

    fn may_have_moved(&self, position: &Position, pieces: Bitboard, [from, to]: Move) -> bool {
        let may_be_captured = pieces == position.own && self.empty(position).has(to);
        let movers = match (
            from.column().abs_diff(to.column()),
            from.row().abs_diff(to.row()),
        ) {
            (1, 0) | (0, 1) => pieces & !position.fortresses,
            (2, 0) | (0, 2) if self.settings.generals => pieces & position.generals,
            _ => return false,
        };
        !position.placing && (self.cells & !pieces).has(from) && (movers.has(to) || may_be_captured)
    }

    /// What play from the start keeps to as well.
    pub(super) fn check_reachable(&self, position: &Position) -> Result<()> {
        let lost = self.lost(position, position.own);
        let most = self.settings.captures_to_win;
        Refusal::LostTooMany {
            side: position.mover.name(),
            lost,
            most,
        }
        .unless(lost <= most)?;
        let bans_lines = self.settings.placement_lines == Permission::Forbidden;
        for (side, pieces) in ["White", "Black"]
            .into_iter()
            .zip(Nutcrackers::by_colour(position))
        {
            let runs = RunLengths::of(pieces).placed();
            let banned = (runs.long | runs.three.only_if(bans_lines)).only_if(position.placing);
            Refusal::RunInPlacement {
                side,
                length: 4 - u32::from(bans_lines),
            }
            .unless(!(banned & pieces).any())?;
        }
        Ok(())
    }
}
