//! Facts of the rules about a position, as indices. Those about its turns are in `turn_features`.

use nutcracker_engine::game::{Game, Side};

use super::outlook::{MODULE_STATES, SpecialPieces, threat_counts};
use super::patterns::{Patterns, Triples, Windows};
use super::{CLOCK_STEPS, GAP_STATES, Group, MILL_STATES, MOST_MOBILITY, MOVER_STATES};
use crate::nutcrackers::bitboard::{Bitboard, RunLengths};
use crate::nutcrackers::cell::Cell;
use crate::nutcrackers::{Nutcrackers, Position};

/// What one side could do, as if it were to move and placement were over.
struct Tactics {
    mobility: usize,
    threats: Bitboard,
    /// The threats made by a piece that leaves a three, and so can go back and forth.
    mills: Bitboard,
    /// Pieces that stand in a three and can step, and pieces that can step to capture.
    openers: Bitboard,
    attackers: Bitboard,
    /// The bits of each cell's state as a gap, and the cells whose state is above 1.
    gap_bits: [Bitboard; 3],
    notable: Bitboard,
}

impl Tactics {
    #[inline(always)]
    fn of(game: &Nutcrackers, position: &Position, pieces: Bitboard) -> Tactics {
        let moves = game.moves(position, pieces);
        let runs = RunLengths::of(pieces).placed();
        let standing = runs.three & pieces;
        let threats = moves.threats();
        let mut mills = Bitboard::EMPTY;
        let mut attackers = Bitboard::EMPTY;
        let mut steppers = Bitboard::EMPTY;
        for (direction, step) in moves.steps.into_iter().enumerate() {
            mills |= step.lines & standing.shift(direction);
            attackers |= step.lines.shift(direction ^ 1);
            steppers |= step.cells.shift(direction ^ 1);
        }
        // A gap's state is the last of these that it is in, or 0.
        let fortifiable = game.fortress_sites(position, pieces).lines & !threats;
        let states = [
            pieces.neighbours(),
            runs.three,
            runs.long,
            threats,
            threats & runs.long,
            mills,
            fortifiable,
        ];
        let mut gap_bits = [Bitboard::EMPTY; 3];
        for (index, cells) in states.into_iter().enumerate() {
            for (bit, bits) in gap_bits.iter_mut().enumerate() {
                *bits = if (index + 1) >> bit & 1 == 1 {
                    *bits | cells
                } else {
                    *bits & !cells
                };
            }
        }
        let mobility = moves.total();
        let openers = standing & steppers;
        let notable = gap_bits[1] | gap_bits[2];
        Tactics {
            mobility,
            threats,
            mills,
            openers,
            attackers,
            gap_bits,
            notable,
        }
    }

    #[inline(always)]
    fn gap_state(&self, cell: Cell) -> usize {
        bit(self.gap_bits[0], cell)
            + 2 * bit(self.gap_bits[1], cell)
            + 4 * bit(self.gap_bits[2], cell)
    }
}

#[inline(always)]
fn bit(cells: Bitboard, cell: Cell) -> usize {
    cells.has(cell).into()
}

impl Nutcrackers {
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
        let near = [
            (sides[0] & !position.fortresses).neighbours(),
            (sides[1] & !position.fortresses).neighbours(),
        ];
        for cell in ((tactics[0].notable | tactics[1].notable) & empty).cells() {
            let set = (phase * GAP_STATES + tactics[0].gap_state(cell)) * GAP_STATES
                + tactics[1].gap_state(cell);
            add(Group::Gaps, patterns.cell(set, cell));
        }
        let openers = tactics[0].openers | tactics[1].openers;
        let attackers = tactics[0].attackers | tactics[1].attackers;
        let watched = sides[0] & near[1] | sides[1] & near[0];
        for cell in (openers | attackers).cells() {
            let state = bit(openers, cell) + 2 * bit(attackers, cell) - 1 + 3 * bit(watched, cell);
            add(
                Group::Movers,
                patterns.cell(
                    (2 * phase + bit(sides[1], cell)) * MOVER_STATES + state,
                    cell,
                ),
            );
        }
        let counts = self.settings.pieces as usize + 1;
        let mut tallies = [[0; 5]; 2];
        for side in 0..2 {
            let slot = 2 * phase + side;
            let pieces = sides[side];
            let Tactics {
                mobility,
                threats,
                mills,
                openers,
                ..
            } = tactics[side];
            // The plain bound lets the compiler drop the loop where the group is off.
            for cell in pieces.cells().take(64) {
                add(Group::Cells, patterns.cell(slot, cell));
            }
            add(
                Group::Mobility,
                slot * (MOST_MOBILITY + 1) + MOST_MOBILITY.min(mobility),
            );
            if self.has_modules() {
                let specials = SpecialPieces::of(self, position, pieces);
                for cell in (pieces & (position.generals | position.fortresses)).cells() {
                    let state = if position.generals.has(cell) {
                        specials.general_state
                    } else {
                        0
                    };
                    add(Group::Specials, patterns.cell(3 * slot + state, cell));
                }
                add(
                    Group::Modules,
                    slot * MODULE_STATES + specials.module_state(empty),
                );
            }
            if self.settings.protect_lines {
                add(
                    Group::Protection,
                    slot * counts + self.victims(position, pieces).count(),
                );
            }
            let (all_threats, safe_threats) = threat_counts(threats, near[1 - side]);
            let mill_state = 3 * mills.count().min(2) + (openers & !watched).count().min(2);
            tallies[side] = [
                (pieces & !position.fortresses).count(),
                all_threats,
                safe_threats,
                mill_state,
                openers.count().min(3),
            ];
        }
        let both = |tally: usize, values: usize| tallies[0][tally] * values + tallies[1][tally];
        add(Group::Counts, phase * counts * counts + both(0, counts));
        add(Group::ThreatCounts, phase * 32 + both(1, 4));
        add(Group::ThreatCounts, phase * 32 + 16 + both(2, 4));
        add(Group::Mills, phase * MILL_STATES + both(3, 9));
        add(Group::Mills, phase * MILL_STATES + 9 * 9 + both(4, 4));
        let elapsed = u32::from(position.quiet) * CLOCK_STEPS as u32;
        if elapsed >= self.settings.quiet_limit {
            add(
                Group::Clock,
                ((elapsed / self.settings.quiet_limit) as usize).min(CLOCK_STEPS - 1),
            );
        }
    }
}

/// Placement is seen by colour, so that both players' turns share one of these large tables.
#[inline(always)]
fn add_windows(add: &mut impl FnMut(Group, usize), patterns: &Patterns, position: &Position) {
    #[inline(always)]
    fn read(
        add: &mut impl FnMut(Group, usize),
        group: Group,
        first: usize,
        windows: &Windows,
        triples: &Triples,
    ) {
        windows.read(
            triples,
            #[inline(always)]
            |index| add(group, first + index),
        );
    }
    let Patterns {
        rows,
        wide_patches,
        columns,
        tall_patches,
        ..
    } = patterns;
    let is_swapped = position.placing && position.mover == Side::Black;
    let sides = if is_swapped {
        [position.other, position.own]
    } else {
        [position.own, position.other]
    };
    let triples = &Triples::of(sides);
    let table = usize::from(!position.placing);
    read(add, Group::Lines, table * rows.size, rows, triples);
    read(
        add,
        Group::Lines,
        2 * rows.size + table * columns.size,
        columns,
        triples,
    );
    read(
        add,
        Group::WidePatches,
        table * wide_patches.size,
        wide_patches,
        triples,
    );
    read(
        add,
        Group::TallPatches,
        table * tall_patches.size,
        tall_patches,
        triples,
    );
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use nutcracker_engine::game::MIRRORS;
    use nutcracker_testing::{histories, rules};

    use super::*;

    #[test]
    fn mirroring_a_position_keeps_each_row_and_turns_its_mirror() {
        for settings in [
            "rules.preset=full",
            "rules.preset=dara rules.columns=8 rules.rows=7",
        ] {
            let game = Nutcrackers::from_rules(&rules(settings)).unwrap();
            let describe = |history: &nutcracker_engine::game::History<Nutcrackers>,
                            symmetry: usize| {
                let mut features = Vec::new();
                let position = game.map_position(history.position(), symmetry);
                game.state_features(&position, |group, index| features.push((group, index)));
                features
            };
            let groups = game.groups();
            let mut turned = 0;
            for history in histories(&game, 40) {
                let images = [0, 1, 2, 3].map(|symmetry| describe(&history, symmetry));
                let seen: BTreeSet<_> = images.iter().flatten().collect();
                let mut unmirrored = |symmetry: usize| {
                    let undo = |&(group, index): &(usize, usize)| match groups[group].is_mirrored {
                        false => (group, index),
                        true if (0..MIRRORS)
                            .all(|mirror| seen.contains(&(group, index ^ mirror))) =>
                        {
                            turned += 1;
                            (group, index ^ symmetry)
                        }
                        // A pattern that is its own image has fewer than four indices.
                        true => (group, index / MIRRORS * MIRRORS),
                    };
                    let mut features: Vec<_> = images[symmetry].iter().map(undo).collect();
                    features.sort_unstable();
                    features
                };
                let plain = unmirrored(0);
                (1..MIRRORS).for_each(|symmetry| assert_eq!(unmirrored(symmetry), plain));
            }
            assert!(turned > 4000, "{turned}");
        }
    }
}
