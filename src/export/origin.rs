//! What kind of program this is, which decides what it can export.

use std::path::Path;

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// `nutcracker` itself, which was built from this checkout. Its bots are copies of the
    /// `nutcracker-bot` beside it.
    Nutcracker { checkout: &'a Path },
    /// The program of a package that `new` has written, with the path of its manifest.
    Package { manifest: &'a str },
    /// Any other program with a game of its own. Nothing can be compiled from its rules.
    Program,
}

impl Origin<'_> {
    /// Whether no other program has its game. Its bots are then copies of itself, and a label tells
    /// the copy that it is a bot.
    pub fn has_own_game(self) -> bool {
        !matches!(self, Origin::Nutcracker { .. })
    }

    /// What a README says about the licence of an export.
    pub(super) fn terms(self) -> &'static str {
        if self.has_own_game() {
            "The game's own code is on its author's terms. \
             It is built with nutcracker, which is under MIT or Apache-2.0."
        } else {
            "The licence is MIT or Apache-2.0, as you choose."
        }
    }
}
