//! Fuzzes the parser that the variable `TARGET_PARSER` names. `scripts/fuzz.sh` runs it.

#![no_main]

mod targets;

use std::sync::LazyLock;

use targets::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("TARGET_PARSER").unwrap_or_default();
    TARGETS
        .iter()
        .find(|target| target.0 == name)
        .expect("TARGET_PARSER names a parser")
        .1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(TARGET(bytes)));
