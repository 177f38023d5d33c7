//! The program, with every command of `nutcracker`.

// The rules are compiled here once more, so that the search can inline them.
mod game;

fn main() -> std::process::ExitCode {
    nutcracker::cli::main_for_package(game::MyGame, env!("CARGO_MANIFEST_PATH"))
}
