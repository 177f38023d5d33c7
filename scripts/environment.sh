# shellcheck shell=bash
# Sourced by the scripts that build with LibTorch. Does everything that tools.sh does, and also sets
# up LibTorch and exports LIBTORCH.
# shellcheck source=scripts/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

if ! command -v "${CXX:-c++}" >/dev/null 2>&1; then
  echo "nutcracker set-up: a C++ compiler is missing. Install g++ or clang." >&2
  exit 1
fi
LIBTORCH=$("$root/scripts/libtorch.sh")
release=${CARGO_TARGET_DIR:-$root/target}/release
export LIBTORCH release
