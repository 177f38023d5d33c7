//! The executable of an exported bot.

fn main() -> std::process::ExitCode {
    nutcracker::cli::bot_main()
}
