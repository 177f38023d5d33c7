#!/usr/bin/env bash
# Writes the third-party notices for the exports and the bindings. Run it after any change to
# Cargo.lock. With --check, it changes nothing, and fails if the notices are out of date.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo run --quiet --locked --package nutcracker-notices --example update_notices -- "$@"
