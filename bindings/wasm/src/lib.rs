//! The engine as WebAssembly, for the shipped games. `scripts/build_wasm.sh` builds it, and
//! `export` writes a root like this one for another game.

#![cfg(target_family = "wasm")]

mod interface;

use nutcracker_games::all as games;
