//! The outlook after a turn: both sides' threats, and the state of their Generals and Fortresses.

use crate::nutcrackers::bitboard::{Bitboard, DIRECTIONS, RunLengths};
use crate::nutcrackers::rules::{Arrivals, landings};
use crate::nutcrackers::{Nutcrackers, Position};

/// The number of positions that are worked on at once, one in each lane of a SIMD vector.
pub const LANES: usize = 8;
/// Threats are counted from 0 to 3.
pub const COUNT_STATES: usize = 4;
/// Two such counts for each side.
pub const OUTLOOKS: usize = COUNT_STATES.pow(4);
/// A General is absent, safe, or could be captured.
pub const GENERAL_STATES: usize = 3;
/// A Fortress cannot be placed, can be placed, or can be placed so that it captures.
const FORTRESS_STATES: usize = 3;
pub const MODULE_STATES: usize = GENERAL_STATES * FORTRESS_STATES;

/// What one side's General and Fortress can do, as far as it follows from that side's pieces alone.
/// Turns that leave those pieces as they are can share it. Its sets still include occupied cells.
#[derive(Clone, Copy, Default)]
pub struct SpecialPieces {
    general: Bitboard,
    /// The cells on which the General would make a line, if it could jump there.
    jump_lines: Bitboard,
    /// Where the Fortress could go.
    sites: Arrivals,
    /// 0 without a General, 1 if it is safe, and 2 if it could be captured.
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
            let is_exposed = (game.victims(position, pieces) & specials.general).any();
            specials.general_state = 1 + usize::from(is_exposed);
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

    /// The states of the General and the Fortress as one number.
    #[inline(always)]
    pub fn module_state(&self, empty: Bitboard) -> usize {
        let can_build = (self.sites.cells & empty).any();
        let can_capture = (self.sites.lines & empty).any();
        FORTRESS_STATES * self.general_state + usize::from(can_build) + usize::from(can_capture)
    }
}

/// The positions after several turns, one in each lane. In each pair, the side that made the turn
/// comes first.
#[derive(Default)]
pub struct Successors {
    pub pieces: [[Bitboard; LANES]; 2],
    pub jump_threats: [[Bitboard; LANES]; 2],
    pub fortresses: [Bitboard; LANES],
}

impl Successors {
    /// Both sides' [`ThreatCounts`] in each position, as one number. The loop has no branch, so
    /// that the compiler vectorises it.
    #[inline(always)]
    pub fn outlooks(&self, game: &Nutcrackers) -> [usize; LANES] {
        let mut outlooks = [0; LANES];
        let cells = game.cells;
        let banned = game.banned_if_long();
        for (lane, outlook) in outlooks.iter_mut().enumerate() {
            let own = self.pieces[0][lane];
            let other = self.pieces[1][lane];
            let movable = !self.fortresses[lane];
            let empty = cells & !(own | other);
            let made = step_threats(own, own & movable, banned) | self.jump_threats[0][lane];
            let faced = step_threats(other, other & movable, banned) | self.jump_threats[1][lane];
            let made = ThreatCounts::of(made & empty, (other & movable).neighbours());
            let faced = ThreatCounts::of(faced & empty, (own & movable).neighbours());
            *outlook = made.all * const { COUNT_STATES.pow(3) }
                + made.unblockable * const { COUNT_STATES.pow(2) }
                + faced.all * COUNT_STATES
                + faced.unblockable;
        }
        outlooks
    }
}

/// The cells, empty or not, where a step would make a line.
#[inline(always)]
fn step_threats(pieces: Bitboard, movers: Bitboard, banned_if_long: Bitboard) -> Bitboard {
    let run_lengths = RunLengths::of(pieces);
    let mut threats = Bitboard::EMPTY;
    for direction in 0..DIRECTIONS {
        let runs = run_lengths.stepped(direction);
        threats |= movers.shift(direction) & runs.three & !(runs.long & banned_if_long);
    }
    threats
}

/// The numbers of one side's threats, each counted up to three.
#[derive(Clone, Copy, Default)]
pub struct ThreatCounts {
    pub all: usize,
    /// Those that no enemy piece stands next to.
    pub unblockable: usize,
}

impl ThreatCounts {
    #[inline(always)]
    pub fn of(threats: Bitboard, near_enemies: Bitboard) -> ThreatCounts {
        ThreatCounts {
            all: threats.count().min(COUNT_STATES - 1),
            unblockable: (threats & !near_enemies).count().min(COUNT_STATES - 1),
        }
    }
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
