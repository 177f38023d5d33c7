//! What the page shows beside the board.

use nutcracker_engine::game::Page;
use serde_json::{Value, json};

use super::{Nutcrackers, Position, Refusal};

impl Page<Nutcrackers> for Nutcrackers {
    fn reserves(&self, position: &Position) -> [(u32, u32); 2] {
        Nutcrackers::by_colour(position).map(|pieces| {
            let in_hand = if position.placing {
                self.settings.pieces - pieces.count() as u32
            } else {
                0
            };
            (in_hand, self.lost(position, pieces))
        })
    }

    fn code_of(&self, words: &str) -> Option<Value> {
        Refusal::all()
            .iter()
            .find(|refusal| refusal.to_string() == words)
            .map(|refusal| json!(refusal))
    }
}
