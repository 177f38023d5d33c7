//! The C library for the shipped games. `export` writes a root like this one for other games
//! and models.

mod interface;

use nutcracker_engine::{GameList, Games};

const NOTICES: &str = include_str!("../../THIRD-PARTY-NOTICES.txt");

/// The games of `nutcracker`, and its models unless they are left out.
fn games() -> Games<impl GameList> {
    #[cfg(feature = "models")]
    return nutcracker_models::games();
    #[cfg(not(feature = "models"))]
    return nutcracker_games::all();
}
