//! The examples' games, for tests that use them through the library. Their own tests run here too.
#![allow(dead_code)]

#[path = "../../examples/go.rs"]
pub mod go;
#[path = "../../examples/hex.rs"]
pub mod hex;
#[path = "../../examples/othello.rs"]
pub mod othello;
#[path = "../../src/cli/new/template/game.rs"]
pub mod template;
