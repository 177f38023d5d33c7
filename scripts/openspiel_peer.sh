#!/usr/bin/env bash
# Installs OpenSpiel, and measures this project beside it on Connect Four: scripts/openspiel_peer.sh POSITIONS
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

python=$(python_with openspiel open_spiel==2.0.2 jax==0.10.2 flax==0.12.8 chex optax orbax-checkpoint)
cargo build --release --locked --manifest-path "$root/Cargo.toml" >&2
exec "$python" "$root/scripts/openspiel_peer.py" --program "$release/nutcracker" "$@"
