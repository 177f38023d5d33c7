#!/usr/bin/env bash
# Runs cargo against LibTorch or PyTorch 2.11: scripts/with_torch_2.11.sh build --release
# That needs another version of `tch`, and two versions cannot share a lock file. So the script
# changes the version in a copy of the project.
# The results are in target/torch-2.11, unless CARGO_TARGET_DIR names another folder.
set -euo pipefail
export NUTCRACKER_TORCH_VERSION=2.11.0
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target/torch-2.11}
copy=$root/target/torch-2.11/source
rm -rf "$copy"
mkdir -p "$copy"
tar -C "$root" --exclude=./target --exclude=./.git --exclude=./runs --exclude=node_modules -cf - . | tar -C "$copy" -xf -
sed -E 's/^((tch|torch-sys) = \{ version = )"[^"]*"/\1"0.24"/' "$root/Cargo.toml" >"$copy/Cargo.toml"
cd "$copy"
exec cargo "$@"
