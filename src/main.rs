//! The program `nutcracker`.

/// The loader calls this before any library starts.
#[cfg(target_os = "linux")]
#[used]
// SAFETY: the section holds pointers to C functions, and this one needs nothing to be set up.
#[unsafe(link_section = ".preinit_array")]
static REMEMBER_CORES: extern "C" fn() = nutcracker::cli::remember_cores;

fn main() -> std::process::ExitCode {
    nutcracker::cli::main_with(
        nutcracker_models::games(),
        env!("CARGO_MANIFEST_DIR").as_ref(),
    )
}
