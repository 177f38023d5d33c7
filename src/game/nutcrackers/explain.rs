//! Why a turn is not legal.

use super::bitboard::{Reach, neighbours};
use super::{Nutcrackers, Position, Turn, notation};
use crate::game::list_turns;

const TOO_LONG: &str = "it would make a run of four or more";

impl Nutcrackers {
    /// The rule that `text` breaks. It must name no legal turn.
    pub(super) fn objection(&self, position: &Position, text: &str) -> &'static str {
        let Some(turn) = notation::spell_turn(text) else {
            return "write a placement as c3, G@c3 or F@c3, a move as c3d3, and a capture as c3d3xe4";
        };
        if [turn.from, turn.to, turn.victim].into_iter().any(|cell| cell < 64 && self.cells >> cell & 1 == 0) {
            return "that cell is not on the board";
        }
        let same_arrival: Vec<Turn> = list_turns(self, position)
            .into_iter()
            .filter(|legal| (legal.from, legal.to) == (turn.from, turn.to))
            .collect();
        if same_arrival.is_empty() {
            self.objection_to_source(position, turn).unwrap_or_else(|| self.objection_to_target(position, turn))
        } else {
            self.objection_to_capture(position, turn)
        }
    }

    fn objection_to_source(&self, position: &Position, turn: Turn) -> Option<&'static str> {
        let (plain, general) = self.in_hand(position);
        Some(match turn.from {
            Turn::GENERAL if !self.settings.generals => "these rules have no Generals",
            Turn::PIECE | Turn::GENERAL if !position.placing => "every piece is placed; move one, as in c3d3",
            Turn::PIECE if !plain => "only the General is left to place, as in G@c3",
            Turn::GENERAL if !general => "the General is already placed",
            Turn::FORTRESS if !self.settings.fortress => "these rules have no Fortress",
            Turn::FORTRESS if position.own & position.fortresses != 0 => "the Fortress is already placed",
            Turn::FORTRESS if !self.may_build(position, position.own) => "too few pieces are lost for the Fortress",
            Turn::PIECE.. => return None,
            _ if position.placing => "nothing moves until every piece is placed",
            from if position.own >> from & 1 == 0 => "the player to move has no piece on the first cell",
            from if position.fortresses >> from & 1 != 0 => "a Fortress never moves",
            _ => return None,
        })
    }

    fn objection_to_target(&self, position: &Position, turn: Turn) -> &'static str {
        if self.empty(position) >> turn.to & 1 == 0 {
            return "that cell is taken";
        }
        if !turn.is_move() || neighbours(1 << turn.from) >> turn.to & 1 != 0 {
            return TOO_LONG;
        }
        if position.generals >> turn.from & 1 == 0 {
            return "a piece moves one cell up, down, left or right";
        }
        let distance = ((turn.from % 8).abs_diff(turn.to % 8), (turn.from / 8).abs_diff(turn.to / 8));
        let between = 1 << ((turn.from + turn.to) / 2);
        if !matches!(distance, (2, 0) | (0, 2)) || self.empty(position) & between != 0 {
            "a General steps one cell, or jumps straight over one piece"
        } else if position.fortresses & between != 0 {
            "no General jumps a Fortress"
        } else {
            TOO_LONG
        }
    }

    fn objection_to_capture(&self, position: &Position, turn: Turn) -> &'static str {
        if !turn.captures() {
            return "this turn makes a line and must capture, as in c3d3xe4";
        }
        let (victim, after) = (1 << turn.victim, self.apply(position, Turn { victim: Turn::NOBODY, ..turn }));
        if position.placing {
            "nothing is captured during placement"
        } else if Reach::of(after.other).placed().three >> turn.to & 1 == 0 {
            "only a line of exactly three captures"
        } else if position.other & victim == 0 {
            "no enemy piece stands on the cell to capture"
        } else if position.fortresses & victim != 0 {
            "a Fortress cannot be captured"
        } else if self.settings.protect_lines && Reach::of(position.other).placed().three & victim != 0 {
            "a piece that stands in a line is protected"
        } else {
            "the General is shielded by a piece in its row or column"
        }
    }
}
