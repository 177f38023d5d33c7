#!/usr/bin/env bash
# Sets up what the tests need and runs them. Arguments go to `cargo test`.
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

cd "$root"
cargo test --locked "$@"
