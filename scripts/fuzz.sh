#!/usr/bin/env bash
# Fuzzes the parsers with libFuzzer: scripts/fuzz.sh [SECONDS [PARSER...]]
# It needs a nightly Rust and cargo-fuzz. A failing input is saved in fuzz/artifacts. Once you have
# fixed the fault, copy that input to tests/fixtures/fuzz/PARSER.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-180}
parsers=("${@:2}")
[ ${#parsers[@]} -gt 0 ] || parsers=(turns positions records ugi config shards models)
for parser in "${parsers[@]}"; do
  mkdir -p "fuzz/corpus/$parser"
  # The parsers have no unsafe code, so a sanitizer would only slow them down.
  TARGET_PARSER=$parser cargo +nightly fuzz run --sanitizer none parsers "fuzz/corpus/$parser" "tests/fixtures/fuzz/$parser" \
    -- -max_total_time="$seconds" -timeout=10 -rss_limit_mb=1024 -max_len=32768
done
