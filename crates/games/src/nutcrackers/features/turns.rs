//! The features of each turn of a position, from which the policy head gets its logits.

use nutcracker_engine::game::{Game, TurnFeatures};

use super::Group;
use super::outlook::{LANES, MODULE_STATES, OUTLOOKS, SpecialPieces, Successors};
use super::surroundings::{CROSSES, Classes, RINGS, Surroundings};
use crate::nutcrackers::{Nutcrackers, Position, Source, Turn};

/// What a turn does with a cell.
#[derive(Clone, Copy)]
enum Role {
    Placed,
    Entered,
    EnteredToCapture,
    Left,
    Captured,
    Fortified,
}

pub const ROLES: usize = 6;

/// A turn that captures is of this kind. The kind of any other is its phase.
const CAPTURE: usize = 3;
pub const TURN_KINDS: usize = CAPTURE + 1;

// The ways in which a piece arrives. A placement has one for each colour, and a step or a jump one
// for each direction.
const PLACEMENT: usize = 0;
const STEP: usize = PLACEMENT + 2;
const GENERAL_PLACEMENT: usize = STEP + 4;
const FORTRESS_PLACEMENT: usize = GENERAL_PLACEMENT + 2;
const JUMP: usize = FORTRESS_PLACEMENT + 1;
pub const ARRIVAL_KINDS: usize = GENERAL_PLACEMENT;
pub const ARRIVAL_KINDS_WITH_MODULES: usize = JUMP + 4;

#[inline(always)]
fn arrival_kind(position: &Position, turn: Turn) -> usize {
    match turn.from {
        Source::Piece => PLACEMENT + position.mover as usize,
        Source::General => GENERAL_PLACEMENT + position.mover as usize,
        Source::Fortress => FORTRESS_PLACEMENT,
        Source::Board(from) => {
            // The cells' numbers differ by 1 or 8 for a step, and by 2 or 16 for a jump.
            let distance = (from as u8).abs_diff(turn.to as u8);
            let is_step = distance & (2 | 16) == 0;
            let is_vertical = distance >= 8;
            let is_backwards = (turn.to as u8) < from as u8;
            let direction = 2 * usize::from(is_vertical) + usize::from(is_backwards);
            direction + if is_step { STEP } else { JUMP }
        }
    }
}

/// Adds what lies around each cell that a turn touches.
#[inline(always)]
fn add_surroundings(features: &mut impl TurnFeatures, board: &Surroundings, turn: Turn) {
    if let Source::Board(from) = turn.from {
        let role = if turn.victim.is_some() {
            Role::EnteredToCapture
        } else {
            Role::Entered
        };
        add_classes(features, Role::Left, board.around(from));
        add_classes(features, role, board.after_leaving(from, turn.to));
    } else {
        let role = if turn.from == Source::Fortress {
            Role::Fortified
        } else {
            Role::Placed
        };
        add_classes(features, role, board.around(turn.to));
    }
    if let Some(victim) = turn.victim {
        add_classes(features, Role::Captured, board.around(victim));
    }
}

#[inline(always)]
fn add_classes(features: &mut impl TurnFeatures, role: Role, Classes { ring, cross }: Classes) {
    features.scalar(Group::Ring as usize, role as usize * RINGS + ring);
    features.scalar(Group::Cross as usize, role as usize * CROSSES + cross);
}

impl Nutcrackers {
    /// Describes each of `turns`, in order.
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
        // The scalars take most of the time, and a network may have none of them.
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
                // After the turn, `other` is the side that made it.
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
                add_surroundings(features, &surroundings, turn);
                let kind = if turn.victim.is_some() {
                    CAPTURE
                } else {
                    phase
                };
                features.scalar(Group::Outlook as usize, kind * OUTLOOKS + outlooks[lane]);
                if self.has_modules() {
                    let index = kind * MODULE_STATES.pow(2) + module_states[lane];
                    features.scalar(Group::ModuleOutlook as usize, index);
                }
                features.end_turn();
            }
        }
    }

    #[inline(always)]
    fn add_rows(&self, position: &Position, turn: Turn, features: &mut impl TurnFeatures) {
        let table = arrival_kind(position, turn);
        let arrival = table * self.board().cells() + self.cell_index(turn.to);
        features.row(Group::Arrivals as usize, arrival);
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
        let mut previous: Option<Turn> = None;
        let unharmed = SpecialPieces::of(self, position, position.other);
        for (lane, &turn) in turns.iter().enumerate() {
            let after = self.apply(position, turn);
            // Turns that differ only in their victim follow each other, and share the mover's part.
            if !previous.is_some_and(|previous| previous.arrives_like(turn)) {
                own = SpecialPieces::of(self, &after, after.other);
            }
            previous = Some(turn);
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
                    for &turn in &turns {
                        game.turn_features(&mapped, &[game.map_turn(turn, symmetry)], &mut apart);
                    }
                    assert_eq!(apart.0, together.0);
                }
            }
        }
    }
}
