#!/usr/bin/env bash
# Installs the committed project outside the checkout, in each way that the README describes, and
# tests the result. The arguments select among git, crate and light.
#
# Three more start from an installed program, and play a turn through each export that it compiles:
# shipped for the shipped games, and game-by-path and game-by-url for a package from `new`.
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

# timed WHAT COMMAND...: runs the command, and prints how long it took.
timed() {
  local start=$SECONDS
  "${@:2}"
  echo "$1 took $((SECONDS - start)) s"
}

# check_exports PROGRAM MODEL: exports the model in four formats, and plays a turn through each.
check_exports() {
  local format out=$work/exports
  for format in web js python c; do
    timed "the export for $format" "$1" export "$2" --format $format --out "$out/$format"
  done
  for format in web js; do
    node --input-type=module --eval "
      const bot = await (await import('$out/$format/nutcracker.js')).load();
      const { best } = await bot.analyze({ sims: 50 });
      if ((await bot.state({ turns: best })).turns.length !== 1) process.exit(1);"
  done
  python3 -m venv "$out/environment"
  "$out/environment/bin/pip" install --quiet --disable-pip-version-check "$out"/python/*.whl pettingzoo
  "$out/environment/bin/python" "$root/tests/python/check_exported_wheel.py"
  cc "$out/c/play.c" -L "$out/c" -l nutcracker_c -o "$out/play"
  LD_LIBRARY_PATH=$out/c "$out/play" builtin | grep -E '^(1-0|0-1|1/2-1/2)$'
  python3 -m zipfile --extract "$out"/python/*.whl "$out/python/unpacked"
  if grep -rlF -e "$work" -e "$root" -e "$HOME/." "$out"/{web,js,python,c}; then
    echo "those files name a folder of this machine" >&2 && exit 1
  fi
  rm -r "$out"
}

# check_own_game SOURCE: goes from an empty folder to every export, as docs/own-game.md does.
check_own_game() (
  local program=$work/$way/target/release/$way
  "$nutcracker" new "$way" --nutcracker "$1"
  cd "$way"
  unset LIBTORCH CARGO_TARGET_DIR
  timed "the first test" cargo test --quiet --release
  timed "the first training" cargo run --quiet --release -- train --iterations 2
  cd ..
  env -i "$program" train --iterations 1 --run "$way-run" >/dev/null
  "$program" export "$way-run" --format bot --out "$way-bot"
  echo 'go nodes 50' | env -i "$way-bot/bot" | grep -c '^bestmove' >/dev/null
  if grep -lF "$work" "$way-bot"/*; then exit 1; fi
  check_exports "$program" "$way/runs/$way"
)

# The variable NUTCRACKER may name a program that is installed already.
nutcracker=${NUTCRACKER:-$work/program/bin/nutcracker}
ways=("$@")
[ $# -gt 0 ] || ways=(git crate light shipped game-by-path game-by-url)
for way in "${ways[@]}"; do
  if [[ $way =~ ^(shipped|game-by-path|game-by-url)$ ]]; then
    [ -x "$nutcracker" ] || way=program install --git "file://$root" nutcracker
    PATH=$(rust_for wasm32-unknown-unknown):$PATH
    case $way in
      shipped) NUTCRACKER_CACHE=$work/cache check_exports "$nutcracker" builtin:connect-four ;;
      game-by-path) check_own_game "$root" ;;
      game-by-url) check_own_game "file://$root" ;;
    esac
    echo "$way: works"
    continue
  fi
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
