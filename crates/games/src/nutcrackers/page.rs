//! What the web page needs in addition to the board.

use nutcracker_engine::game::Page;
use serde_json::{Value, json};

use super::{Nutcrackers, Position};

impl Page<Nutcrackers> for Nutcrackers {
    fn reserves(&self, position: &Position) -> [(u32, u32); 2] {
        position.by_colour().map(|pieces| {
            let in_hand = if position.placing {
                self.settings.pieces - pieces.count() as u32
            } else {
                0
            };
            (in_hand, self.lost(position, pieces))
        })
    }

    fn refusal(&self, position: &Position, text: &str) -> Value {
        json!(self.refusal_of(position, text))
    }
}
