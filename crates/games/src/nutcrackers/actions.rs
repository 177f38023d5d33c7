//! A fixed action space, for reinforcement learning libraries that need one.

use super::notation::format_turn;
use super::{Nutcrackers, Source, Turn};

impl Nutcrackers {
    /// Every turn that could be legal in some position, and some that never are, in a fixed order.
    pub(super) fn action_space(&self) -> Vec<String> {
        let mut turns = Vec::new();
        let mut add = |from, to, may_capture: bool| {
            let victims = self.cells.only_if(may_capture).cells().map(Some);
            for victim in [None].into_iter().chain(victims) {
                turns.push(format_turn(Turn { from, to, victim }));
            }
        };
        for to in self.cells.cells() {
            add(Source::Piece, to, false);
        }
        for to in self.cells.only_if(self.settings.generals).cells() {
            add(Source::General, to, false);
        }
        for to in self.cells.only_if(self.settings.fortress).cells() {
            add(Source::Fortress, to, true);
        }
        for from in self.cells.cells() {
            for to in self.cells.cells() {
                let distance = from.straight_distance(to);
                if distance == Some(1) || (distance == Some(2) && self.settings.generals) {
                    add(Source::Board(from), to, true);
                }
            }
        }
        turns
    }
}
