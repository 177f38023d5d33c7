#!/usr/bin/env bash
# Sets up LibTorch, builds the program and runs it: scripts/run.sh train --minutes 3
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

cargo build --release --locked --manifest-path "$root/Cargo.toml" >&2
exec "$release/nutcracker" "$@"
