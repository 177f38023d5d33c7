//! What each side could do after a turn.

use crate::nutcrackers::bitboard::{Bitboard, RunLengths};
use crate::nutcrackers::rules::{Arrivals, landings};
use crate::nutcrackers::{Nutcrackers, Position};

/// So many positions are judged at once, one in each lane of a vector.
pub const LANES: usize = 8;
pub const OUTLOOKS: usize = 256;
pub const MODULE_STATES: usize = 9;

/// What follows for the modules from one side's pieces alone, so that turns which leave those as
/// they are can share it. Its sets of cells do not yet leave out the occupied ones.
#[derive(Clone, Copy, Default)]
pub struct SpecialPieces {
    general: Bitboard,
    jump_lines: Bitboard,
    sites: Arrivals,
    /// 0 without a General, 1 if it is safe, 2 if it could be captured.
    pub general_state: usize,
}

impl SpecialPieces {
    #[inline(always)]
    pub fn of(game: &Nutcrackers, position: &Position, pieces: Bitboard) -> SpecialPieces {
        let mut specials = SpecialPieces {
            general: pieces & position.generals,
            ..SpecialPieces::default()
        };
        if specials.general.any() {
            let runs = RunLengths::of(pieces ^ specials.general).placed();
            specials.jump_lines = runs.three & !(runs.long & game.banned_if_long());
            specials.general_state =
                1 + usize::from((game.victims(position, pieces) & specials.general).any());
        }
        if game.may_build(position, pieces) {
            let runs = RunLengths::of(pieces).placed();
            specials.sites = Arrivals {
                cells: !runs.long,
                lines: runs.three & !runs.long,
            };
        }
        specials
    }

    /// The cells where the General's jump would make a line.
    #[inline(always)]
    pub fn jump_threats(&self, position: &Position) -> Bitboard {
        if self.general.any() {
            landings(position, self.general) & self.jump_lines
        } else {
            Bitboard::EMPTY
        }
    }

    /// The General's state, and whether the Fortress is out of reach, at hand, or would capture.
    #[inline(always)]
    pub fn module_state(&self, empty: Bitboard) -> usize {
        3 * self.general_state
            + usize::from((self.sites.cells & empty).any())
            + usize::from((self.sites.lines & empty).any())
    }
}

/// The positions after several turns, the side that has just moved first.
#[derive(Default)]
pub struct Successors {
    pub pieces: [[Bitboard; LANES]; 2],
    pub jump_threats: [[Bitboard; LANES]; 2],
    pub fortresses: [Bitboard; LANES],
}

impl Successors {
    /// Both sides' [`threat_counts`] as one number. The loop has no branch, so that it is
    /// vectorised.
    #[inline(always)]
    pub fn outlooks(&self, game: &Nutcrackers) -> [usize; LANES] {
        let mut outlooks = [0; LANES];
        let cells = game.cells;
        let banned = game.banned_if_long();
        for (lane, outlook) in outlooks.iter_mut().enumerate() {
            let own = self.pieces[0][lane];
            let other = self.pieces[1][lane];
            let free = !self.fortresses[lane];
            let empty = cells & !(own | other);
            let made = (step_threats(own, own & free, banned) | self.jump_threats[0][lane]) & empty;
            let faced =
                (step_threats(other, other & free, banned) | self.jump_threats[1][lane]) & empty;
            let made = threat_counts(made, (other & free).neighbours());
            let faced = threat_counts(faced, (own & free).neighbours());
            *outlook = made.0 * 64 + made.1 * 16 + faced.0 * 4 + faced.1;
        }
        outlooks
    }
}

/// The cells, empty or not, where a step would make a line.
#[inline(always)]
fn step_threats(pieces: Bitboard, movers: Bitboard, banned_if_long: Bitboard) -> Bitboard {
    let reach = RunLengths::of(pieces);
    let mut threats = Bitboard::EMPTY;
    for direction in 0..4 {
        let runs = reach.stepped(direction);
        threats |= movers.shift(direction) & runs.three & !(runs.long & banned_if_long);
    }
    threats
}

/// How many threats there are, and how many of them no enemy stands beside, each up to three.
#[inline(always)]
pub fn threat_counts(threats: Bitboard, near_enemies: Bitboard) -> (usize, usize) {
    (
        threats.count().min(3),
        (threats & !near_enemies).count().min(3),
    )
}

#[cfg(test)]
mod tests {
    use nutcracker_testing::{histories, rules};

    use super::*;

    #[test]
    fn threats_and_fortress_sites_agree_with_the_rules() {
        for settings in [
            "",
            "rules.preset=full",
            "rules.preset=dara rules.generals=true rules.fortress=true",
        ] {
            let game = Nutcrackers::from_rules(&rules(settings)).unwrap();
            for position in histories(&game, 40)
                .iter()
                .flat_map(|history| history.positions())
            {
                let own = position.own;
                let empty = game.empty(position);
                let specials = SpecialPieces::of(&game, position, own);
                let sites = game.fortress_sites(position, own);
                let steps = step_threats(own, own & !position.fortresses, game.banned_if_long());
                assert_eq!(
                    (steps | specials.jump_threats(position)) & empty,
                    game.moves(position, own).threats()
                );
                assert_eq!(
                    (specials.sites.cells & empty, specials.sites.lines & empty),
                    (sites.cells, sites.lines)
                );
            }
        }
    }
}
