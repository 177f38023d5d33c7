#!/usr/bin/env bash
# Tests the bot for Arm Linux under QEMU, and the bot for Windows under Wine. Also checks that the
# program compiles for macOS, and the static C library for Android and iOS.
# It is too slow for CI. Run it on x86-64 Linux after a change to the kernels, or to code that is
# specific to one system.
#
#   scripts/check_systems.sh PROGRAM [arm|windows|macos|android|ios]...
#
# PROGRAM is a nutcracker for this machine, built from the same source. With PROFILE=release, the
# bots are built as they are for users.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"

program=$(realpath -e "${1:?usage: $0 PROGRAM [arm|windows|macos|android|ios]...}")
systems=("${@:2}")
[ ${#systems[@]} -gt 0 ] || systems=(arm windows macos android ios)
cd "$root"
export CARGO_PROFILE_DEV_OPT_LEVEL=1

check_arm() {
  need qemu-aarch64 qemu-user
  bot=$(scripts/build_bot.sh arm "${PROFILE:-dev}")
  QEMU_LD_PREFIX=/usr/aarch64-linux-gnu tests/python/check_bot.py arm "$program" "$bot"
}

check_windows() {
  need wine wine wine64
  bot=$(scripts/build_bot.sh windows "${PROFILE:-dev}")
  export WINEPREFIX=$root/target/cross/wine WINEDEBUG=-all
  [ -d "$WINEPREFIX" ] || wineboot --init
  # Rust gets random numbers from a library that Windows 10 has, and Wine 8 lacks.
  local library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [ -e "$library" ] || x86_64-w64-mingw32-gcc -shared -x c - -o "$library" <<'C'
#include <windows.h>
#include <ntsecapi.h>
BOOL ProcessPrng(BYTE *bytes, SIZE_T length) { return RtlGenRandom(bytes, length); }
C
  tests/python/check_bot.py windows "$program" "$bot"
}

# Some dependencies compile C even for `cargo check`, and Zig provides the headers of macOS. The
# feature `doc-only` removes the need for LibTorch.
check_macos() {
  python=$(python_with zig cargo-zigbuild==0.24.1 ziglang==0.15.2)
  tools=$(rust_for aarch64-apple-darwin)
  PATH=$tools:$(dirname "$python"):$PATH cargo-zigbuild check --locked --bins --features tch/doc-only \
    --target aarch64-apple-darwin --target-dir target/cross
  echo "macos: passes cargo check"
}

# Without the system's own SDK, zstd's C is left out, and nothing is linked or run.
check_phone() {
  tools=$(rust_for "$1")
  PATH=$tools:$PATH cargo rustc --locked --package nutcracker-c --no-default-features --crate-type staticlib \
    --target "$1" --target-dir target/cross --config "target.$1.zstd.rustc-link-lib=[]"
  echo "$1: the static library's Rust compiles"
}

for system in "${systems[@]}"; do
  case $system in
    arm) check_arm ;;
    windows) check_windows ;;
    macos) check_macos ;;
    android) check_phone aarch64-linux-android ;;
    ios) check_phone aarch64-apple-ios ;;
    *) echo "no such system: $system" >&2 && exit 2 ;;
  esac
done
