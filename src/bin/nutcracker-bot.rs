//! The executable of an exported bot. It stands in this package so that one `cargo install` gives
//! both programs. It does not use the crate `nutcracker`, and so links no LibTorch.

fn main() -> std::process::ExitCode {
    // `export --executable` looks for this label, to learn what it is given.
    std::hint::black_box(concat!(
        "nutcracker-bot ",
        env!("CARGO_PKG_VERSION"),
        " for ",
        env!("NUTCRACKER_TARGET"),
        ";"
    ));
    nutcracker_cli::bot::main(nutcracker_games::all())
}
