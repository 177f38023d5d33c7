//! Why a turn is not legal.

use nutcracker_engine::game::list_turns;

use super::bitboard::RunLengths;
use super::cell::Cell;
use super::settings::StepBack;
use super::{Nutcrackers, Position, Refusal, Source, Turn, notation};

impl Nutcrackers {
    /// The rule that `text` breaks. It must name no legal turn.
    pub(super) fn refusal_of(&self, position: &Position, text: &str) -> Refusal {
        let Some(turn) = notation::parse_turn(text) else {
            return Refusal::MisspeltTurn;
        };
        let cells = [turn.origin(), Some(turn.to), turn.victim];
        if cells
            .into_iter()
            .flatten()
            .any(|cell| !self.cells.has(cell))
        {
            return Refusal::OffBoard;
        }
        let legal_turns = list_turns(self, position);
        if legal_turns.iter().any(|legal| legal.arrives_like(turn)) {
            return self.refusal_of_capture(position, turn);
        }
        self.refusal_of_source(position, turn)
            .unwrap_or_else(|| self.refusal_of_target(position, turn))
    }

    /// Why the piece cannot be placed or moved at all, if that is so.
    fn refusal_of_source(&self, position: &Position, turn: Turn) -> Option<Refusal> {
        let hand = self.hand(position);
        Some(match turn.from {
            Source::General if !self.settings.generals => Refusal::NoGenerals,
            Source::Piece | Source::General if !position.placing => Refusal::AllPlaced,
            Source::Piece if !hand.has_plain_piece => Refusal::OnlyGeneralLeft,
            Source::General if !hand.has_general => Refusal::GeneralPlaced,
            Source::Fortress if !self.settings.fortress => Refusal::NoFortress,
            Source::Fortress if (position.own & position.fortresses).any() => {
                Refusal::FortressPlaced
            }
            Source::Fortress if !self.may_build(position, position.own) => {
                Refusal::FortressTooEarly
            }
            Source::Board(_) if position.placing => Refusal::StillPlacing,
            Source::Board(from) if !position.own.has(from) => Refusal::NoOwnPiece,
            Source::Board(from) if position.fortresses.has(from) => Refusal::FortressFixed,
            _ => return None,
        })
    }

    /// Why the piece cannot go to that cell.
    fn refusal_of_target(&self, position: &Position, turn: Turn) -> Refusal {
        if !self.empty(position).has(turn.to) {
            return Refusal::CellTaken;
        }
        let Source::Board(from) = turn.from else {
            let is_long = RunLengths::of(position.own).placed().long.has(turn.to);
            return if is_long {
                Refusal::RunTooLong
            } else {
                Refusal::LineInPlacement
            };
        };
        if position.is_step_back(turn) && self.settings.step_back == StepBack::Forbidden {
            return Refusal::StepBackForbidden;
        }
        let distance = from.straight_distance(turn.to);
        if distance == Some(1) {
            return Refusal::RunTooLong;
        }
        if !position.generals.has(from) {
            return Refusal::NotAStep;
        }
        let between = Cell::at((from as usize + turn.to as usize) / 2);
        if distance != Some(2) || self.empty(position).has(between) {
            Refusal::NotAJump
        } else if position.fortresses.has(between) {
            Refusal::JumpsFortress
        } else {
            Refusal::RunTooLong
        }
    }

    /// What is wrong with the capture of a turn that is otherwise legal.
    fn refusal_of_capture(&self, position: &Position, turn: Turn) -> Refusal {
        let Some(victim) = turn.victim else {
            return Refusal::MustCapture;
        };
        let without_capture = Turn {
            victim: None,
            ..turn
        };
        let moved_pieces = self.apply(position, without_capture).other;
        if position.placing {
            Refusal::CaptureInPlacement
        } else if !RunLengths::of(moved_pieces).placed().three.has(turn.to) {
            Refusal::NoLine
        } else if position.is_step_back(turn) {
            Refusal::StepBackCaptures
        } else if !position.other.has(victim) {
            Refusal::NoEnemy
        } else if position.fortresses.has(victim) {
            Refusal::FortressSafe
        } else if self.settings.protect_lines
            && RunLengths::of(position.other).placed().three.has(victim)
        {
            Refusal::LineProtected
        } else {
            Refusal::GeneralShielded
        }
    }
}
