//! Fuzzes the parser that the variable `TARGET_PARSER` names. `scripts/fuzz.sh` runs it.

#![no_main]

mod targets;

use std::sync::LazyLock;

use targets::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("TARGET_PARSER").unwrap_or_default();
    let named = TARGETS.into_iter().find(|&(own, _)| own == name);
    let (_, target) = named.expect("TARGET_PARSER names a parser");
    target
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(TARGET(bytes)));
