//! The rules alone, which `export` builds into a site, an npm package, a wheel or a C library.

// Those are built without the toolkit. Its engine has all that the rules need, by the same names.
#[cfg(not(feature = "toolkit"))]
extern crate nutcracker_engine as nutcracker;

mod game;

/// The game under its default rules.
pub fn game() -> game::MyGame {
    game::MyGame
}
