//! Runs Cargo, rustc and pip for an export, with a progress bar. A tool that is missing is an error
//! that says how to install it.

use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use nutcracker_arena::process_group::ProcessGroup;
use nutcracker_cli::output::Progress;
use nutcracker_engine::{Error, Result, Stop, ensure};
use nutcracker_store::output::expect_not_stopped;

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";
const INSTALL_RUST: &str = "install Rust with: curl -sSf https://sh.rustup.rs | sh";
const INSTALL_PIP: &str = "install it with: sudo apt install python3-pip, or python3 -m ensurepip";
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// The error of a build that has failed ends with so many of its last lines.
const SHOWN_LINES: usize = 40;

/// The tool that Cargo's variable names, as it does under `cargo run`, or else the one in `PATH`.
fn rust_tool(name: &str) -> Command {
    Command::new(std::env::var_os(name.to_uppercase()).unwrap_or(name.into()))
}

pub fn cargo() -> Command {
    rust_tool("cargo")
}

pub fn pip() -> Command {
    let mut python = Command::new(if cfg!(windows) { "python" } else { "python3" });
    python.args(["-m", "pip", "--disable-pip-version-check"]);
    python
}

/// What a quick command prints.
pub fn output_of(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command
        .output()
        .map_err(|cause| Error::failure(format!("cannot run {name}: {cause}")))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(Error::failure(format!("{name}: {}", complaint.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub fn expect_rust() -> Result<()> {
    ensure!(
        output_of(cargo().arg("--version")).is_ok(),
        "this export is compiled, and cargo is missing; {INSTALL_RUST}"
    );
    Ok(())
}

pub fn expect_wasm_target() -> Result<()> {
    let libraries = ask_rustc(&["--print", "target-libdir", "--target", WASM_TARGET])?;
    ensure!(
        std::path::Path::new(&libraries).is_dir(),
        "Rust's target for WebAssembly is missing; install it with: rustup target add {WASM_TARGET}"
    );
    Ok(())
}

pub fn expect_pip() -> Result<()> {
    ensure!(
        output_of(pip().arg("--version")).is_ok(),
        "a wheel is built by Python's pip, which is missing; {INSTALL_PIP}"
    );
    Ok(())
}

pub fn ask_rustc(arguments: &[&str]) -> Result<String> {
    output_of(rust_tool("rustc").args(arguments))
}

/// Runs a command that builds with Cargo, and shows how many crates are done. A stop ends the build
/// with an error.
pub fn build(command: &mut Command, stop: &Stop) -> Result<()> {
    let failed = |cause: io::Error| Error::failure(format!("cannot run the build: {cause}"));
    let (reader, writer) = io::pipe().map_err(failed)?;
    command
        .env("CARGO_TERM_COLOR", "never")
        .env("CARGO_TERM_PROGRESS_WHEN", "always")
        .env("CARGO_TERM_PROGRESS_WIDTH", "80")
        .stdin(Stdio::null())
        .stdout(writer.try_clone().map_err(failed)?)
        .stderr(writer);
    let mut child = ProcessGroup::spawn(command).map_err(failed)?;
    // The pipe ends only once this process has closed its own copies.
    command.stdout(Stdio::null()).stderr(Stdio::null());

    let (sender, parts) = mpsc::channel();
    std::thread::spawn(move || {
        // Cargo ends each state of its own bar with a carriage return, and pip with a line feed.
        let mut reader = BufReader::new(reader);
        while let Ok(bytes @ [_, ..]) = reader.fill_buf() {
            let (length, text) = (bytes.len(), String::from_utf8_lossy(bytes).into_owned());
            reader.consume(length);
            sender.send(text).ok();
        }
    });
    let progress = Progress::new(0, "crates");
    let mut log = String::new();
    loop {
        expect_not_stopped(stop)?;
        match parts.recv_timeout(STOP_CHECK_INTERVAL) {
            Ok(part) => log += &part,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if let Some((done, all)) = log.rsplit(['\r', '\n']).find_map(crates_done) {
            progress.bar.set_length(all);
            progress.bar.set_position(done);
            progress.advance(0, "compiled");
        }
    }
    if child.wait().map_err(failed)?.success() {
        return Ok(());
    }
    let is_message = |line: &&str| !line.trim().is_empty() && crates_done(line).is_none();
    let lines = Vec::from_iter(log.split(['\r', '\n']).filter(is_message));
    let last_lines = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
    drop(progress);
    last_lines.iter().for_each(nutcracker_cli::output::note);
    Err(Error::failure("the build failed, and nothing was written"))
}

/// Reads a state of Cargo's bar, such as `Building [==>  ] 12/80: serde`.
fn crates_done(line: &str) -> Option<(u64, u64)> {
    let (_, counts) = line
        .trim_start()
        .strip_prefix("Building [")?
        .split_once("] ")?;
    let (done, rest) = counts.split_once('/')?;
    let (all, _) = rest.split_once(':')?;
    Some((done.parse().ok()?, all.parse().ok()?))
}
