//! The executable of an exported bot.

fn main() -> std::process::ExitCode {
    // `export --executable` looks for this label, to learn what it is given.
    std::hint::black_box(concat!(
        "nutcracker-bot ",
        env!("CARGO_PKG_VERSION"),
        " for ",
        env!("NUTCRACKER_TARGET"),
        ";"
    ));
    nutcracker::cli::bot_main()
}
