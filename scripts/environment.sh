# shellcheck shell=bash
# Sourced by the other scripts: checks the tools, sets `root` and exports LIBTORCH.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

if ! command -v cargo >/dev/null 2>&1; then
  echo "nutcracker set-up: cargo is missing. Install Rust 1.89 or newer with rustup." >&2
  exit 1
fi
if ! command -v "${CXX:-c++}" >/dev/null 2>&1; then
  echo "nutcracker set-up: a C++ compiler is missing. Install g++ or clang." >&2
  exit 1
fi
LIBTORCH=$("$root/scripts/libtorch.sh")
export LIBTORCH
