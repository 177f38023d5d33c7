//! The program `nutcracker`.

fn main() -> std::process::ExitCode {
    nutcracker::cli::main()
}
