# shellcheck shell=bash
# Sourced by the other scripts. Sets `root` and `cache`, and defines the functions that install
# tools on first use.
# shellcheck disable=SC2034 # Those scripts use it.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${NUTCRACKER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/nutcracker}

if ! command -v cargo >/dev/null 2>&1; then
  echo "nutcracker set-up: cargo is missing. Install Rust 1.89 or newer with rustup." >&2
  exit 1
fi

# python_with NAME PACKAGE...: prints the path of the Python of a cached virtual environment that
# has these packages.
python_with() {
  local folder=$cache/$1
  shift
  if [ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ]; then
    echo "nutcracker set-up: installing $* into $folder" >&2
    python3 -m venv --clear "$folder" >&2 && "$folder/bin/pip" install --quiet --disable-pip-version-check "$@" >&2 || return 1
    echo "$*" >"$folder/packages"
  fi
  echo "$folder/bin/python"
}

# need PROGRAM PACKAGE...: fails unless the program is installed. As root on Debian, it installs the
# packages instead.
need() {
  command -v "$1" >/dev/null 2>&1 && return
  if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null 2>&1; then
    echo "nutcracker set-up: $1 is missing. Install ${*:2}." >&2
    return 1
  fi
  echo "nutcracker set-up: installing ${*:2}" >&2
  apt-get update -qq >&2 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${@:2}" >/dev/null
}

# Installs Chromium and the npm packages of tests/browser if they are missing, and exports CHROMIUM.
need_browser_tools() {
  need npm npm
  [ -n "${CHROMIUM:-}" ] || { need chromium chromium && CHROMIUM=$(command -v chromium); }
  export CHROMIUM
  npm install --prefix "$root/tests/browser" --silent --no-package-lock --no-audit --no-fund
}

# rust_for TARGET: prints the folder of a cargo that can build for TARGET. If rustup cannot add the
# target, Rust is installed from conda-forge.
rust_for() {
  local folder=$cache/rust-1.94.0-${1%%32-*}
  if [ ! -d "$folder/lib/rustlib/$1" ]; then
    if [ -d "$(rustc --print target-libdir --target "$1")" ] || rustup target add "$1" >&2; then
      dirname "$(command -v cargo)"
      return
    fi
    if ! command -v micromamba >/dev/null 2>&1; then
      echo "nutcracker set-up: Rust's target $1 is missing. Add it with rustup, or install micromamba." >&2
      return 1
    fi
    micromamba create -y -q -p "$folder" --override-channels -c conda-forge rust=1.94.0 "rust-std-$1=1.94.0" >&2 || return 1
  fi
  echo "$folder/bin"
}

# Prints the CARGO_ENCODED_RUSTFLAGS that keep this machine's paths out of panic messages.
portable_flags() {
  local flags commit registry IFS=$'\x1f'
  commit=$(rustc -vV | sed -n 's/^commit-hash: //p')
  flags=("--remap-path-prefix=$(rustc --print sysroot)/lib/rustlib/src/rust=/rustc/$commit")
  for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do flags+=("--remap-path-prefix=$registry=crates"); done
  echo "${flags[*]}"
}
