#!/usr/bin/env bash
# Builds nutcracker-bot for another system and prints its path, which you can then pass to `export
# --format bot --executable`.
#
#   scripts/build_bot.sh arm|windows [PROFILE]     PROFILE is `release` by default
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"
cd "$root"

case ${1:-} in
  arm)
    target=aarch64-unknown-linux-gnu
    need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    ;;
  windows)
    target=x86_64-pc-windows-gnu
    suffix=.exe
    need x86_64-w64-mingw32-gcc gcc-mingw-w64-x86-64-win32
    ;;
  *) echo "usage: $0 arm|windows [PROFILE]" >&2 && exit 2 ;;
esac
profile=${2:-release}
tools=$(rust_for "$target")
export PATH=$tools:$PATH
cargo fetch --quiet --locked --target "$target"
CARGO_ENCODED_RUSTFLAGS=$(portable_flags) \
  cargo build --locked --no-default-features --bins --profile "$profile" --target "$target" --target-dir target/cross
echo "$root/target/cross/$target/${profile/#dev/debug}/nutcracker-bot${suffix:-}"
