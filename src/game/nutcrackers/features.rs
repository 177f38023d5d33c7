//! Facts of the rules about a position and its turns, as indices. All are seen by the player to move.

use super::bitboard::{Reach, count, neighbours, transpose};
use super::surroundings::{CROSSES, RINGS, Surroundings};
use super::{Nutcrackers, Position, Turn};
use crate::game::FeatureKind::{State, TurnRow, TurnScalar};
use crate::game::{Bits, FeatureGroup, Game, TurnFeatures};

// Places in the list of groups.
const CELLS: usize = 0;
const SPECIALS: usize = 1;
const COUNTS: usize = 2;
const LINES: usize = 3;
const THREATS: usize = 4;
const COMPLETIONS: usize = 5;
const MOBILITY: usize = 6;
const THREAT_COUNTS: usize = 7;
const MODULES: usize = 8;
const PROTECTION: usize = 9;
const CLOCK: usize = 10;
const ARRIVALS: usize = 11;
const VICTIMS: usize = 12;
const RING: usize = 13;
const CROSS: usize = 14;
const OUTLOOK: usize = 15;
const MODULE_OUTLOOK: usize = 16;

/// Longer rows are cut into two overlapping windows, or their tables would grow too large.
const WINDOW: usize = 6;
const MOST_MOBILITY: usize = 23;
const CLOCK_STEPS: usize = 8;

/// What a cell is to a turn.
#[derive(Clone, Copy)]
enum Role {
    Placed,
    Entered,
    EnteredToCapture,
    Left,
    Captured,
    Fortified,
}
const ROLES: usize = 6;

/// Each pattern of bits, read as a number in base three.
const TERNARY: [u16; 1 << WINDOW] = {
    let mut table = [0; 1 << WINDOW];
    let mut bits = 1;
    while bits < table.len() {
        table[bits] = 3 * table[bits >> 1] + (bits & 1) as u16;
        bits += 1;
    }
    table
};

/// How many windows a line of this length has, and how many patterns each can show.
#[inline(always)]
fn windows(length: usize) -> (usize, usize) {
    (1 + usize::from(length > WINDOW), [1, 3, 9, 27, 81, 243, 729][length.min(WINDOW)])
}

impl Nutcrackers {
    #[inline(always)]
    fn line_patterns(&self) -> usize {
        let board = self.board();
        let (row, column) = (windows(board.columns), windows(board.rows));
        board.rows * row.0 * row.1 + board.columns * column.0 * column.1
    }

    #[inline(always)]
    fn has_modules(&self) -> bool {
        self.settings.generals || self.settings.fortress
    }

    pub(super) fn groups(&self) -> Vec<FeatureGroup> {
        let (board, pieces) = (self.board(), self.settings.pieces as usize);
        let (cells, modules) = (board.cells(), usize::from(self.has_modules()));
        let state = |name, size: usize, active| FeatureGroup::new(name, 1, State, 3 * size, active);
        let scalars = |name, size, active| FeatureGroup::new(name, 1, TurnScalar, size, active);
        vec![
            state("cells", 2 * cells, 2 * pieces + 2),
            state("specials", modules * 4 * cells, 4),
            state("counts", (pieces + 1) * (pieces + 1), 1),
            state("lines", self.line_patterns(), 2 * (board.rows + board.columns)).starting_at_zero(),
            state("threats", 2 * cells, 2 * cells),
            state("completions", 4 * cells, 4 * cells),
            state("mobility", 2 * (MOST_MOBILITY + 1), 2),
            state("threat_counts", 32, 2),
            state("modules", modules * 2 * 9, 2),
            state("protection", usize::from(self.settings.protect_lines) * 2 * (pieces + 1), 2),
            FeatureGroup::new("clock", 1, State, CLOCK_STEPS, 1).starting_at_zero(),
            FeatureGroup::new("arrivals", 1, TurnRow, (5 + 6 * modules) * cells, 1),
            FeatureGroup::new("victims", 1, TurnRow, cells, 1),
            scalars("ring", ROLES * RINGS, 3),
            scalars("cross", ROLES * CROSSES, 3),
            scalars("outlook", 4 * 256, 1),
            scalars("module_outlook", modules * 4 * 81, 1),
        ]
    }

    /// The cells where the side that has `pieces` would capture, and those of them that no enemy stands beside.
    #[inline(always)]
    fn threat_counts(position: &Position, threats: u64, enemies: u64) -> (usize, usize) {
        (count(threats).min(3), count(threats & !neighbours(enemies & !position.fortresses)).min(3))
    }

    /// One of nine: the General is absent, safe or exposed; the Fortress is out of reach, at hand, or would capture.
    #[inline(always)]
    fn module_state(&self, position: &Position, pieces: u64) -> usize {
        let general = pieces & position.generals;
        let general = if general == 0 { 0 } else { 1 + usize::from(self.victims(position, pieces) & general != 0) };
        let sites = self.fortress_sites(position, pieces);
        3 * general + usize::from(sites.cells != 0) + usize::from(sites.lines != 0)
    }

    #[inline(always)]
    pub(super) fn describe_state(&self, position: &Position, mut add: impl FnMut(usize, usize)) {
        let (phase, cells, empty) = (self.phase(position), self.board().cells(), self.empty(position));
        let counts = self.settings.pieces as usize + 1;
        let mut threat_counts = [(0, 0); 2];
        for (side, pieces, enemies) in [(0, position.own, position.other), (1, position.other, position.own)] {
            let (slot, moves, runs) = (2 * phase + side, self.moves(position, pieces), Reach::of(pieces).placed());
            self.add_cells(&mut add, CELLS, slot * cells, pieces);
            self.add_cells(&mut add, THREATS, slot * cells, moves.threats());
            self.add_cells(&mut add, COMPLETIONS, 2 * slot * cells, runs.three & empty);
            self.add_cells(&mut add, COMPLETIONS, (2 * slot + 1) * cells, runs.long & empty);
            add(MOBILITY, slot * (MOST_MOBILITY + 1) + moves.total().min(MOST_MOBILITY));
            threat_counts[side] = Nutcrackers::threat_counts(position, moves.threats(), enemies);
            if self.has_modules() {
                self.add_cells(&mut add, SPECIALS, 2 * slot * cells, pieces & position.generals);
                self.add_cells(&mut add, SPECIALS, (2 * slot + 1) * cells, pieces & position.fortresses);
                add(MODULES, slot * 9 + self.module_state(position, pieces));
            }
            if self.settings.protect_lines {
                add(PROTECTION, slot * counts + count(self.victims(position, pieces)));
            }
        }
        let (own, other) = (count(position.own & !position.fortresses), count(position.other & !position.fortresses));
        add(COUNTS, (phase * counts + own) * counts + other);
        add(THREAT_COUNTS, phase * 32 + threat_counts[0].0 * 4 + threat_counts[1].0);
        add(THREAT_COUNTS, phase * 32 + 16 + threat_counts[0].1 * 4 + threat_counts[1].1);
        let elapsed = u32::from(position.quiet) * CLOCK_STEPS as u32;
        if elapsed >= self.settings.quiet_limit {
            add(CLOCK, ((elapsed / self.settings.quiet_limit) as usize).min(CLOCK_STEPS - 1));
        }
        self.add_lines(&mut add, position, phase * self.line_patterns());
    }

    #[inline(always)]
    fn add_cells(&self, add: &mut impl FnMut(usize, usize), group: usize, first: usize, cells: u64) {
        for cell in Bits(cells) {
            add(group, first + self.dense(cell));
        }
    }

    #[inline(always)]
    fn add_lines(&self, add: &mut impl FnMut(usize, usize), position: &Position, mut first: usize) {
        let board = self.board();
        let rows = (position.own, position.other, board.rows, board.columns);
        let columns = (transpose(position.own), transpose(position.other), board.columns, board.rows);
        for (own, other, lines, length) in [rows, columns] {
            let (windows, patterns) = windows(length);
            for window in 0..windows {
                for line in 0..lines {
                    let start = 8 * line + window * length.saturating_sub(WINDOW);
                    let digits = |cells: u64| usize::from(TERNARY[(cells >> start) as usize & ((1 << WINDOW) - 1)]);
                    add(LINES, first + digits(own) + 2 * digits(other));
                    first += patterns;
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn describe_turns(&self, position: &Position, turns: &[Turn], features: &mut impl TurnFeatures) {
        #[inline(always)]
        fn add_around(features: &mut impl TurnFeatures, role: Role, (ring, cross): (usize, usize)) {
            features.scalar(RING, role as usize * RINGS + ring);
            features.scalar(CROSS, role as usize * CROSSES + cross);
        }
        let (mut surroundings, cells) = (Surroundings::of(self, position), self.board().cells());
        for &turn in turns {
            features.row(ARRIVALS, arrival_kind(turn) * cells + self.dense(turn.to.into()));
            if turn.is_move() {
                add_around(features, Role::Left, surroundings.around(turn.from));
                surroundings.toggle(turn.from);
                let role = if turn.captures() { Role::EnteredToCapture } else { Role::Entered };
                add_around(features, role, surroundings.around(turn.to));
                surroundings.toggle(turn.from);
            } else {
                let role = if turn.from == Turn::FORTRESS { Role::Fortified } else { Role::Placed };
                add_around(features, role, surroundings.around(turn.to));
            }
            if turn.captures() {
                features.row(VICTIMS, self.dense(turn.victim.into()));
                add_around(features, Role::Captured, surroundings.around(turn.victim));
            }
            self.add_outlook(position, turn, features);
            features.end_turn();
        }
    }

    /// Both sides' threats after the turn.
    #[inline(always)]
    fn add_outlook(&self, position: &Position, turn: Turn, features: &mut impl TurnFeatures) {
        let after = self.apply(position, turn);
        let (own, other) = (after.other, after.own);
        let made = Nutcrackers::threat_counts(&after, self.moves(&after, own).threats(), other);
        let faced = Nutcrackers::threat_counts(&after, self.moves(&after, other).threats(), own);
        let kind = self.phase(position) + usize::from(turn.captures());
        features.scalar(OUTLOOK, kind * 256 + made.0 * 64 + made.1 * 16 + faced.0 * 4 + faced.1);
        if self.has_modules() {
            features.scalar(
                MODULE_OUTLOOK,
                kind * 81 + self.module_state(&after, own) * 9 + self.module_state(&after, other),
            );
        }
    }
}

/// A placement and four steps; then, with modules, the General, the Fortress and four jumps.
#[inline(always)]
fn arrival_kind(turn: Turn) -> usize {
    match turn.from {
        Turn::PIECE => 0,
        Turn::GENERAL => 5,
        Turn::FORTRESS => 6,
        from => {
            let distance = from.abs_diff(turn.to);
            let direction = 2 * usize::from(distance >= 8) + usize::from(turn.to < from);
            direction + if distance & (2 | 16) == 0 { 1 } else { 7 }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{histories, setup};

    /// Sorted features, with each cell in an index replaced by its image.
    struct Seen<'a> {
        images: &'a [usize],
        features: Vec<(usize, usize)>,
    }

    impl TurnFeatures for Seen<'_> {
        fn row(&mut self, group: usize, index: usize) {
            let (slot, cell) = (index / self.images.len(), self.images[index % self.images.len()]);
            self.features.push(match group {
                CELLS | SPECIALS | THREATS | COMPLETIONS | VICTIMS => (group, slot * self.images.len() + cell),
                // Directions turn with the board, and patterns are read backwards.
                ARRIVALS => (group, cell),
                LINES => (group, 0),
                _ => (group, index),
            });
            self.features.sort_unstable();
        }

        fn scalar(&mut self, group: usize, index: usize) {
            self.row(group, index);
        }

        fn end_turn(&mut self) {}
    }

    #[test]
    fn features_map_along_with_the_position_and_the_turn() {
        for settings in ["rules.preset=full", "rules.preset=dara rules.columns=7 rules.rows=7"] {
            let game = setup(settings).0;
            let describe = |position: &Position, turn: Turn, images: &[usize]| {
                let mut seen = Seen { images, features: Vec::new() };
                game.state_features(position, |group, index| seen.row(group, index));
                game.turn_features(position, &[turn], &mut seen);
                seen.features
            };
            let unchanged: Vec<usize> = (0..game.board().cells()).collect();
            for symmetry in 1..game.symmetries() {
                let image = |cell: usize| game.dense(game.map_cells(1u64 << cell, symmetry).trailing_zeros() as usize);
                let images: Vec<usize> = Bits(game.cells).map(image).collect();
                for history in histories(&game, 22) {
                    let mapped = game.map_position(history.position(), symmetry);
                    for turn in history.legal_turns() {
                        let expected = describe(history.position(), turn, &images);
                        assert_eq!(describe(&mapped, game.map_turn(turn, symmetry), &unchanged), expected);
                    }
                }
            }
        }
    }
}
