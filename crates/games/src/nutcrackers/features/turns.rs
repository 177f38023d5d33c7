//! Facts of the rules about each turn of a position, as indices.

use nutcracker_engine::game::{Game, TurnFeatures};

use super::outlook::{LANES, MODULE_STATES, OUTLOOKS, SpecialPieces, Successors};
use super::surroundings::{CROSSES, RINGS, Surroundings};
use super::{Group, TURN_KINDS};
use crate::nutcrackers::{Nutcrackers, Position, Source, Turn};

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

/// Either colour's placement and four steps; then either colour's General, the Fortress and four
/// jumps.
#[inline(always)]
fn arrival_kind(position: &Position, turn: Turn) -> usize {
    match turn.from {
        Source::Piece => position.mover as usize,
        Source::General => 6 + position.mover as usize,
        Source::Fortress => 8,
        Source::Board(from) => {
            let distance = (from as u8).abs_diff(turn.to as u8);
            let direction =
                2 * usize::from(distance >= 8) + usize::from((turn.to as u8) < from as u8);
            direction + if distance & (2 | 16) == 0 { 2 } else { 9 }
        }
    }
}

#[inline(always)]
fn add_around(features: &mut impl TurnFeatures, role: Role, (ring, cross): (usize, usize)) {
    features.scalar(Group::Ring as usize, role as usize * RINGS + ring);
    features.scalar(Group::Cross as usize, role as usize * CROSSES + cross);
}

/// Whether two turns differ in their victim at most.
#[inline(always)]
fn arrive_alike(left: Option<Turn>, right: Turn) -> bool {
    left.is_some_and(|left| (left.from, left.to) == (right.from, right.to))
}

impl Nutcrackers {
    #[inline(always)]
    pub(crate) fn describe_turns(
        &self,
        position: &Position,
        turns: &[Turn],
        features: &mut impl TurnFeatures,
    ) {
        let scalars = [
            Group::Ring,
            Group::Cross,
            Group::Outlook,
            Group::ModuleOutlook,
        ];
        if !scalars.iter().any(|&group| features.wants(group as usize)) {
            for &turn in turns {
                self.add_rows(position, turn, features);
                features.end_turn();
            }
            return;
        }
        let surroundings = Surroundings::of(self, position);
        let phase = self.phase(position);
        let mut successors = Successors::default();
        let mut module_states = [0; LANES];
        for turns in turns.chunks(LANES) {
            for (lane, &turn) in turns.iter().enumerate() {
                let after = self.apply(position, turn);
                successors.pieces[0][lane] = after.other;
                successors.pieces[1][lane] = after.own;
            }
            if self.has_modules() {
                self.fill_in_modules(position, turns, &mut successors, &mut module_states);
            }
            let outlooks = successors.outlooks(self);
            for (lane, &turn) in turns.iter().enumerate() {
                self.add_rows(position, turn, features);
                if let Source::Board(from) = turn.from {
                    let role = if turn.victim.is_some() {
                        Role::EnteredToCapture
                    } else {
                        Role::Entered
                    };
                    add_around(features, Role::Left, surroundings.around(from));
                    add_around(features, role, surroundings.after_leaving(from, turn.to));
                } else {
                    let role = if turn.from == Source::Fortress {
                        Role::Fortified
                    } else {
                        Role::Placed
                    };
                    add_around(features, role, surroundings.around(turn.to));
                }
                if let Some(victim) = turn.victim {
                    add_around(features, Role::Captured, surroundings.around(victim));
                }
                let kind = if turn.victim.is_some() {
                    TURN_KINDS - 1
                } else {
                    phase
                };
                features.scalar(Group::Outlook as usize, kind * OUTLOOKS + outlooks[lane]);
                if self.has_modules() {
                    features.scalar(
                        Group::ModuleOutlook as usize,
                        kind * MODULE_STATES.pow(2) + module_states[lane],
                    );
                }
                features.end_turn();
            }
        }
    }

    #[inline(always)]
    fn add_rows(&self, position: &Position, turn: Turn, features: &mut impl TurnFeatures) {
        features.row(
            Group::Arrivals as usize,
            arrival_kind(position, turn) * self.board().cells() + self.cell_index(turn.to),
        );
        if let Some(victim) = turn.victim {
            features.row(Group::Victims as usize, self.cell_index(victim));
        }
    }

    /// Fills in the jumps, the Fortresses and both sides' module states after each turn.
    #[inline(always)]
    fn fill_in_modules(
        &self,
        position: &Position,
        turns: &[Turn],
        successors: &mut Successors,
        module_states: &mut [usize; LANES],
    ) {
        let mut own = SpecialPieces::default();
        let mut last = None;
        let unharmed = SpecialPieces::of(self, position, position.other);
        for (lane, &turn) in turns.iter().enumerate() {
            let after = self.apply(position, turn);
            if !arrive_alike(last.replace(turn), turn) {
                own = SpecialPieces::of(self, &after, after.other);
            }
            let other = if turn.victim.is_some() {
                SpecialPieces::of(self, &after, after.own)
            } else {
                unharmed
            };
            successors.fortresses[lane] = after.fortresses;
            successors.jump_threats[0][lane] = own.jump_threats(&after);
            successors.jump_threats[1][lane] = other.jump_threats(&after);
            let empty = self.empty(&after);
            module_states[lane] =
                own.module_state(empty) * MODULE_STATES + other.module_state(empty);
        }
    }
}

#[cfg(test)]
mod tests {
    use nutcracker_testing::{histories, rules};

    use super::*;

    /// Each turn's scalars. Its rows name cells, which move with the board.
    struct Scalars(Vec<Vec<(usize, usize)>>);

    impl TurnFeatures for Scalars {
        fn row(&mut self, _: usize, _: usize) {}

        fn scalar(&mut self, group: usize, index: usize) {
            self.0.last_mut().unwrap().push((group, index));
        }

        fn end_turn(&mut self) {
            self.0.push(Vec::new());
        }
    }

    #[test]
    fn a_turns_scalars_depend_neither_on_the_symmetry_nor_on_the_other_turns() {
        for settings in [
            "rules.preset=full",
            "rules.preset=dara rules.columns=7 rules.rows=7",
        ] {
            let game = Nutcrackers::from_rules(&rules(settings)).unwrap();
            for history in histories(&game, 22) {
                let turns = history.legal_turns();
                let mut together = Scalars(vec![Vec::new()]);
                game.turn_features(history.position(), &turns, &mut together);
                for symmetry in 0..game.symmetries() {
                    let mapped = game.map_position(history.position(), symmetry);
                    let mut apart = Scalars(vec![Vec::new()]);
                    turns.iter().for_each(|&turn| {
                        game.turn_features(&mapped, &[game.map_turn(turn, symmetry)], &mut apart)
                    });
                    assert_eq!(apart.0, together.0);
                }
            }
        }
    }
}
