#!/usr/bin/env bash
# Installs the committed project outside the checkout, in each way that the README describes, and
# tests the result. The arguments select among git, crate and light.
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# The installations share the builds of their dependencies. Our own crates are cleaned each time, or
# Cargo would reuse their builds too.
builds=$(dirname "$release")/install
crates=(nutcracker nutcracker-{api,arena,cli,cluster,engine,games,models,notices,parallel,selfplay,solver,store,web})
packages=("${crates[@]/#/--package=}")
install() {
  cargo clean --quiet --release "${packages[@]}" --manifest-path "$root/Cargo.toml" --target-dir "$builds"
  cargo install --quiet --locked --target-dir "$builds" --root "$work/$way" "$@"
}
installed() { env -i "$work/$way/bin/nutcracker" "$@"; }

ways=("$@")
[ $# -gt 0 ] || ways=(git crate light)
for way in "${ways[@]}"; do
  case $way in
    git) install --git "file://$root" nutcracker ;;
    light) LIBTORCH=/absent install --git "file://$root" --no-default-features nutcracker ;;
    crate)
      cargo package --quiet --no-verify "${packages[@]}" --manifest-path "$root/Cargo.toml" --target-dir "$work/packed"
      # The crates are not in a registry yet, so each is patched in from its unpacked package.
      patches=()
      for crate in "${crates[@]}"; do
        file=("$work/packed/package/$crate"-[0-9]*.crate)
        size=$(wc -c <"${file[0]}")
        echo "$crate has $size bytes"
        [ "$size" -lt 10000000 ]
        mkdir -p "unpacked/$crate"
        tar -xzf "${file[0]}" -C "unpacked/$crate" --strip-components 1
        [ "$crate" = nutcracker ] || patches+=(--config "patch.crates-io.$crate.path='$work/unpacked/$crate'")
      done
      cargo update --quiet --workspace --manifest-path unpacked/nutcracker/Cargo.toml "${patches[@]}"
      install --path unpacked/nutcracker "${patches[@]}"
      ;;
    *) echo "no such way: $way" >&2 && exit 2 ;;
  esac
  player=builtin
  if [ "$way" = light ]; then
    if installed train --iterations 1 2>refusal; then exit 1; fi
    grep -q LibTorch refusal
  else
    player=$way-run
    installed train --run "$player" --iterations 1 --set self_play.games=32 >/dev/null
  fi
  printf 'c3\nquit\n' | installed play builtin --sims 50 | grep -c 'Black plays' >/dev/null
  installed export "$player" --format bot --out "$way-bot" >/dev/null
  rm -r "${work:?}/$way"
  echo 'go nodes 50' | env -i "$way-bot/bot" | grep -c '^bestmove' >/dev/null
  echo "$way: works"
done
