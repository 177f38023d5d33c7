//! The features of a position.
//!
//! An index combines several small numbers as its digits, as in `phase * STATES + state`. In every
//! pair of values, the mover's comes first.

use nutcracker_engine::game::{Game, Side};

use super::outlook::{COUNT_STATES, GENERAL_STATES, MODULE_STATES, SpecialPieces, ThreatCounts};
use super::patterns::{Patterns, Triples, Windows};
use super::{Group, SIDES};
use crate::nutcrackers::bitboard::{Bitboard, RunLengths, opposite};
use crate::nutcrackers::cell::Cell;
use crate::nutcrackers::{Nutcrackers, Position};

/// More moves than this count as this many.
pub const MOST_MOBILITY: usize = 23;
/// The way to `quiet_limit` is divided into this many parts. The first has no feature.
pub const CLOCK_STEPS: usize = 8;
/// What an empty cell can be to one side, as listed in [`Tactics::of`].
pub const GAP_STATES: usize = 8;
/// A piece is an opener, an attacker or both, and has an enemy next to it or not.
pub const MOVER_STATES: usize = 3 * 2;
/// A count from 0 to 3 for each side.
const COUNT_PAIRS: usize = COUNT_STATES * COUNT_STATES;
/// A pair of counts of all threats, or one of unblockable threats.
pub const THREAT_STATES: usize = 2 * COUNT_PAIRS;
/// One side's mills and its openers with no enemy next to them, each counted from 0 to 2.
const SIDE_MILL_STATES: usize = 3 * 3;
const MILL_PAIRS: usize = SIDE_MILL_STATES * SIDE_MILL_STATES;
/// A pair of those states, or a pair of counts of all openers.
pub const MILL_STATES: usize = MILL_PAIRS + COUNT_PAIRS;

/// What one side could do, as if it were to move and placement were over.
struct Tactics {
    /// The number of its moves.
    mobility: usize,
    threats: Bitboard,
    /// The threats made by a piece that leaves a line, and so can capture by going back and forth.
    mills: Bitboard,
    /// The pieces that stand in a line and can step out of it.
    openers: Bitboard,
    /// The pieces that can step to capture.
    attackers: Bitboard,
    /// Each cell's gap state, as one set for each of its three bits.
    gap_bits: [Bitboard; 3],
    /// The cells whose gap state is above 1. Only those get a feature.
    notable_gaps: Bitboard,
}

impl Tactics {
    #[inline(always)]
    fn of(game: &Nutcrackers, position: &Position, pieces: Bitboard) -> Tactics {
        let moves = game.moves(position, pieces);
        let runs = RunLengths::of(pieces).placed();
        let in_lines = runs.three & pieces;
        let threats = moves.threats();
        let mut mills = Bitboard::EMPTY;
        let mut attackers = Bitboard::EMPTY;
        let mut steppers = Bitboard::EMPTY;
        for (direction, step) in moves.steps.into_iter().enumerate() {
            mills |= step.lines & in_lines.shift(direction);
            attackers |= step.lines.shift(opposite(direction));
            steppers |= step.cells.shift(opposite(direction));
        }
        let only_fortress_captures = game.fortress_sites(position, pieces).lines & !threats;
        // These are the gap states 1 to 7.
        let gap_bits = number_cells([
            pieces.neighbours(),
            runs.three,
            runs.long,
            threats,
            threats & runs.long,
            mills,
            only_fortress_captures,
        ]);
        Tactics {
            mobility: moves.total(),
            threats,
            mills,
            openers: in_lines & steppers,
            attackers,
            gap_bits,
            notable_gaps: gap_bits[1] | gap_bits[2],
        }
    }

    #[inline(always)]
    fn gap_state(&self, cell: Cell) -> usize {
        bit(self.gap_bits[0], cell)
            + 2 * bit(self.gap_bits[1], cell)
            + 4 * bit(self.gap_bits[2], cell)
    }
}

/// Gives each cell the number, from 1, of the last set that it is in, or 0 if it is in none. The
/// result has one set for each bit of those numbers, so all cells are numbered at once.
#[inline(always)]
fn number_cells(sets: [Bitboard; GAP_STATES - 1]) -> [Bitboard; 3] {
    let mut planes = [Bitboard::EMPTY; 3];
    for (index, cells) in sets.into_iter().enumerate() {
        let number = index + 1;
        for (bit, plane) in planes.iter_mut().enumerate() {
            if (number >> bit) & 1 == 1 {
                *plane |= cells;
            } else {
                *plane &= !cells;
            }
        }
    }
    planes
}

/// 1 if the cell is in the set, and 0 if not.
#[inline(always)]
fn bit(cells: Bitboard, cell: Cell) -> usize {
    cells.has(cell).into()
}

/// One side's part of the features that combine both sides.
#[derive(Clone, Copy, Default)]
struct SideCounts {
    pieces: usize,
    threats: ThreatCounts,
    mill_state: usize,
    openers: usize,
}

impl Nutcrackers {
    /// Calls `add(group, index)` for each feature of the position.
    #[inline(always)]
    pub(crate) fn describe_state(&self, position: &Position, mut add: impl FnMut(Group, usize)) {
        let patterns = Patterns::of(self);
        let phase = self.phase(position);
        let empty = self.empty(position);
        add_windows(&mut add, patterns, position);
        let sides = [position.own, position.other];
        let tactics = [
            Tactics::of(self, position, sides[0]),
            Tactics::of(self, position, sides[1]),
        ];
        // The cells next to each side's pieces that can move.
        let near = [
            (sides[0] & !position.fortresses).neighbours(),
            (sides[1] & !position.fortresses).neighbours(),
        ];

        let gaps = (tactics[0].notable_gaps | tactics[1].notable_gaps) & empty;
        for cell in gaps.cells() {
            let own_state = tactics[0].gap_state(cell);
            let other_state = tactics[1].gap_state(cell);
            let table = (phase * GAP_STATES + own_state) * GAP_STATES + other_state;
            add(Group::Gaps, patterns.cell(table, cell));
        }

        let openers = tactics[0].openers | tactics[1].openers;
        let attackers = tactics[0].attackers | tactics[1].attackers;
        let next_to_enemy = (sides[0] & near[1]) | (sides[1] & near[0]);
        for cell in (openers | attackers).cells() {
            let role = bit(openers, cell) + 2 * bit(attackers, cell) - 1;
            let state = role + 3 * bit(next_to_enemy, cell);
            let side = bit(sides[1], cell);
            let table = (SIDES * phase + side) * MOVER_STATES + state;
            add(Group::Movers, patterns.cell(table, cell));
        }

        let mut counts = [SideCounts::default(); SIDES];
        for side in 0..SIDES {
            let table = SIDES * phase + side;
            let pieces = sides[side];
            let tactics = &tactics[side];
            // The constant bound lets the compiler drop the loop where the group is off.
            for cell in pieces.cells().take(64) {
                add(Group::Cells, patterns.cell(table, cell));
            }
            let mobility = MOST_MOBILITY.min(tactics.mobility);
            add(Group::Mobility, table * (MOST_MOBILITY + 1) + mobility);
            if self.has_modules() {
                let specials = SpecialPieces::of(self, position, pieces);
                for cell in (pieces & (position.generals | position.fortresses)).cells() {
                    // The state 0, which means no General, stands for a Fortress.
                    let is_general = position.generals.has(cell);
                    let state = if is_general {
                        specials.general_state
                    } else {
                        0
                    };
                    add(
                        Group::Specials,
                        patterns.cell(table * GENERAL_STATES + state, cell),
                    );
                }
                add(
                    Group::Modules,
                    table * MODULE_STATES + specials.module_state(empty),
                );
            }
            if self.settings.protect_lines {
                let exposed = self.victims(position, pieces).count();
                add(Group::Protection, table * self.piece_counts() + exposed);
            }
            let free_openers = tactics.openers & !next_to_enemy;
            counts[side] = SideCounts {
                pieces: (pieces & !position.fortresses).count(),
                threats: ThreatCounts::of(tactics.threats, near[1 - side]),
                mill_state: 3 * tactics.mills.count().min(2) + free_openers.count().min(2),
                openers: tactics.openers.count().min(COUNT_STATES - 1),
            };
        }
        self.add_counts(&mut add, phase, counts);

        let elapsed = u32::from(position.quiet) * CLOCK_STEPS as u32;
        if elapsed >= self.settings.quiet_limit {
            let step = (elapsed / self.settings.quiet_limit) as usize;
            add(Group::Clock, step.min(CLOCK_STEPS - 1));
        }
    }

    #[inline(always)]
    fn add_counts(
        &self,
        add: &mut impl FnMut(Group, usize),
        phase: usize,
        [own, other]: [SideCounts; SIDES],
    ) {
        let piece_counts = self.piece_counts();
        let pieces = own.pieces * piece_counts + other.pieces;
        add(Group::Counts, phase * piece_counts * piece_counts + pieces);

        let all = own.threats.all * COUNT_STATES + other.threats.all;
        let unblockable = own.threats.unblockable * COUNT_STATES + other.threats.unblockable;
        add(Group::ThreatCounts, phase * THREAT_STATES + all);
        add(
            Group::ThreatCounts,
            phase * THREAT_STATES + COUNT_PAIRS + unblockable,
        );

        let mills = own.mill_state * SIDE_MILL_STATES + other.mill_state;
        let openers = own.openers * COUNT_STATES + other.openers;
        add(Group::Mills, phase * MILL_STATES + mills);
        add(Group::Mills, phase * MILL_STATES + MILL_PAIRS + openers);
    }
}

/// Adds the contents of every window. In placement the pieces are told apart by colour, and not by
/// who is to move, so that both players share one of these large tables.
#[inline(always)]
fn add_windows(add: &mut impl FnMut(Group, usize), patterns: &Patterns, position: &Position) {
    /// `start` is where the tables of these windows begin in their group.
    #[inline(always)]
    fn add_shape(
        add: &mut impl FnMut(Group, usize),
        group: Group,
        start: usize,
        windows: &Windows,
        triples: &Triples,
        table: usize,
    ) {
        let first = start + table * windows.size;
        windows.read(
            triples,
            #[inline(always)]
            |index| add(group, first + index),
        );
    }
    let sides = if position.placing && position.mover == Side::Black {
        [position.other, position.own]
    } else {
        [position.own, position.other]
    };
    let triples = &Triples::of(sides);
    let table = usize::from(!position.placing);
    let Patterns {
        rows,
        wide_patches,
        columns,
        tall_patches,
        ..
    } = patterns;
    let after_rows = 2 * rows.size;
    add_shape(add, Group::Lines, 0, rows, triples, table);
    add_shape(add, Group::Lines, after_rows, columns, triples, table);
    add_shape(add, Group::WidePatches, 0, wide_patches, triples, table);
    add_shape(add, Group::TallPatches, 0, tall_patches, triples, table);
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use nutcracker_engine::game::MIRRORS;
    use nutcracker_testing::{histories, rules};

    use super::*;

    /// Each group and index of a position under a symmetry.
    fn features_of(
        game: &Nutcrackers,
        position: &Position,
        symmetry: usize,
    ) -> Vec<(usize, usize)> {
        let mut features = Vec::new();
        let image = game.map_position(position, symmetry);
        game.state_features(&image, |group, index| features.push((group, index)));
        features
    }

    #[test]
    fn mirroring_a_position_keeps_each_row_and_turns_its_mirror() {
        for settings in [
            "rules.preset=full",
            "rules.preset=dara rules.columns=8 rules.rows=7",
        ] {
            let game = Nutcrackers::from_rules(&rules(settings)).unwrap();
            let groups = game.groups();
            let mut turned = 0;
            for history in histories(&game, 40) {
                let mut images =
                    [0, 1, 2, 3].map(|symmetry| features_of(&game, history.position(), symmetry));
                let seen: BTreeSet<_> = images.iter().flatten().copied().collect();
                // Undoing each image's symmetry must give the same features.
                for (symmetry, features) in images.iter_mut().enumerate() {
                    for (group, index) in features.iter_mut() {
                        if !groups[*group].is_mirrored {
                            continue;
                        }
                        if (0..MIRRORS).all(|mirror| seen.contains(&(*group, *index ^ mirror))) {
                            turned += 1;
                            *index ^= symmetry;
                        } else {
                            // A pattern that is its own image has fewer than four indices.
                            *index -= *index % MIRRORS;
                        }
                    }
                    features.sort_unstable();
                }
                for image in &images[1..] {
                    assert_eq!(*image, images[0]);
                }
            }
            assert!(turned > 4000, "{turned}");
        }
    }
}
