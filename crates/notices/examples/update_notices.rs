//! Writes the notices of this project's own binaries. `scripts/notices.sh` runs it from the root of
//! the checkout.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use nutcracker_notices::Component;

/// The systems that a bot or a binding may be built for.
const NATIVE: &[&str] = &[
    "aarch64-apple-darwin",
    "aarch64-apple-ios",
    "aarch64-linux-android",
    "aarch64-pc-windows-msvc",
    "aarch64-unknown-linux-gnu",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-gnu",
    "x86_64-pc-windows-msvc",
    "x86_64-unknown-linux-gnu",
];

/// Each file, with the packages and the systems that it is for.
const FILES: [(&str, &[&str], &[&str]); 3] = [
    ("src/export/notices/program.txt", &["nutcracker"], NATIVE),
    (
        "src/export/notices/web.txt",
        &["nutcracker-wasm"],
        &["wasm32-unknown-unknown"],
    ),
    (
        "bindings/THIRD-PARTY-NOTICES.txt",
        &["nutcracker-c", "nutcracker-python"],
        NATIVE,
    ),
];

/// The licences that a notice satisfies. Any other needs a decision.
const PERMISSIVE: &[&str] = &[
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "ISC",
    "MIT",
    "Unicode-3.0",
    "Unlicense",
    "ZPL-2.1",
    "Zlib",
];

fn main() -> ExitCode {
    let only_checks = std::env::args().any(|argument| argument == "--check");
    for (file, packages, targets) in FILES {
        if let Err(error) = update(file, packages, targets, only_checks) {
            eprintln!("{file}: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn update(
    file: &str,
    packages: &[&str],
    targets: &[&str],
    only_checks: bool,
) -> Result<(), Box<dyn Error>> {
    let components = nutcracker_notices::of_packages(Path::new("."), packages, targets)?;
    for Component {
        name,
        licence,
        texts,
    } in &components
    {
        if !is_permissive(licence) {
            return Err(format!(
                "{name} is under `{licence}`, which may ask for more than a notice"
            )
            .into());
        }
        if texts.is_empty() {
            return Err(format!("{name} does not bring the text of `{licence}`").into());
        }
    }

    let notices = nutcracker_notices::render(&components);
    if std::fs::read_to_string(file).is_ok_and(|kept| kept == notices) {
        return Ok(());
    }
    if only_checks {
        return Err(
            "it does not match Cargo.lock; run scripts/notices.sh and commit the result".into(),
        );
    }
    Ok(std::fs::write(file, notices)?)
}

/// Whether each part between the `AND`s of an SPDX expression offers such a licence.
fn is_permissive(expression: &str) -> bool {
    let plain = expression.replace(['(', ')'], "").replace('/', " OR ");
    plain.split(" AND ").all(|part| {
        part.split(" OR ")
            .any(|name| PERMISSIVE.contains(&name.trim()))
    })
}
