#!/usr/bin/env bash
# Rebuilds src/export/nutcracker.wasm. That file is committed, so that `export --format web` needs
# no compiler. Run this after any change to the engine.
# With --check, it changes nothing, and fails if the file is out of date.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"
cd "$root"

# The build is reproducible: its bytes depend only on the source and on this compiler.
export RUSTUP_TOOLCHAIN=1.94.0
target=wasm32-unknown-unknown
tools=$(rust_for $target)
export PATH=$tools:$PATH CARGO_INCREMENTAL=0
cargo fetch --quiet --locked --target $target

CARGO_ENCODED_RUSTFLAGS=-Ctarget-feature=+simd128$'\x1f'$(portable_flags) \
  cargo build --locked --package nutcracker-wasm --profile wasm --target $target --target-dir target/wasm

built=target/wasm/$target/wasm/nutcracker_wasm.wasm
kept=src/export/nutcracker.wasm
if [ "${1:-}" != --check ]; then
  install -m 644 $built $kept
elif ! cmp --quiet $built $kept; then
  echo "$kept does not match the source; run scripts/build_wasm.sh and commit it" >&2
  exit 1
fi
