#!/usr/bin/env bash
# Writes the third parties' notices that the exports and the bindings carry. Run it after any change to Cargo.lock.
# With --check it changes nothing, and fails if they are out of date.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo run --quiet --locked --package nutcracker-notices --example update_notices -- "$@"
