#!/usr/bin/env bash
# Tests a device against the CPU, measures the speed-up from more cores, and prints a table for a
# bug report. It takes under ten minutes, and needs only bash and a built program: no Rust and no
# network.
#
#   scripts/check_machine.sh [PROGRAM [DEVICE]]
#
# By default, PROGRAM is the release build or the installed nutcracker, and DEVICE is whichever of
# cuda, mps and cpu suits the machine. CHECK_SECONDS (default 20) is the length of each timed run.
# shellcheck disable=SC2317 # `check` calls the functions that it is given.
set -uo pipefail

program=${1:-$(command -v "$(dirname "$0")/../target/release/nutcracker" || command -v nutcracker)}
if ! version=$("$program" --version); then
  echo "usage: $0 [PROGRAM [cuda|mps|cpu]], where PROGRAM is a built nutcracker" >&2
  exit 2
fi
gpu=$(nvidia-smi --query-gpu=name,driver_version,compute_cap --format=csv,noheader 2>/dev/null | head -n 1)
device=cpu
[ -z "$gpu" ] || device=cuda
[ "$(uname -sm)" != "Darwin arm64" ] || device=mps
device=${2:-$device}
cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
seconds=${CHECK_SECONDS:-20}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
status=0

row() { echo "| $1 | $2 |"; }
field() { grep -o "\"$1\":[^,}]*" | tail -n 1 | cut -d : -f 2; }
calculate() { LC_ALL=C awk "BEGIN { printf \"$1\", $2 }"; }

# check NAME COMMAND...: adds a row that says whether the command succeeded, with the end of its
# error output if it did not.
check() {
  local name=$1
  shift
  if "$@" >"$work/out" 2>"$work/errors"; then
    row "$name" passed
  else
    row "$name" "FAILED: $(tail -n 1 "$work/errors")"
    status=1
  fi
}

# train ARCHITECTURE RUN ARGUMENT...: trains a run with small iterations.
train() {
  local architecture=$1 run=$2
  shift 2
  "$program" train --run "$work/$run" --threads 1 --set "network.architecture=$architecture" --set network.blocks=2 \
    --set network.channels=8 --set self_play.games=8 --set self_play.rounds=2 --set search.simulations=4 \
    --set self_play.backend=libtorch --set training.batch_size=128 --set evaluation.share=0 "$@"
}

# Checks that a resume with nothing to do changes no file, and that the run then continues, first on
# the device and then on the CPU.
resumes() {
  cp -R "$work/$1" "$work/$1-before" &&
    train "$1" "$1" --iterations 1 &&
    diff -r "$work/$1-before/state" "$work/$1/state" >&2 &&
    diff -r "$work/$1-before/checkpoints" "$work/$1/checkpoints" >&2 &&
    train "$1" "$1" --iterations 2 &&
    train "$1" "$1" --iterations 3 --device cpu &&
    "$program" inspect "$work/$1"
}

# speed RUN ARGUMENT...: prints the games per second of a timed run, up to its last saved iteration.
speed() {
  local run=$1 summary
  shift
  summary=$("$program" train --run "$work/$run" --minutes "$(calculate %f "$seconds / 60")" --json "$@" 2>/dev/null)
  [ "$(field games <<<"$summary")" -gt 0 ] 2>/dev/null || return 1
  calculate %.0f "$(field games <<<"$summary") / $(field seconds <<<"$summary")"
}

row what result
row --- ---
row program "$version"
row system "$(uname -srm)"
row processor "$({ grep -m 1 'model name' /proc/cpuinfo || sysctl -n machdep.cpu.brand_string; } 2>/dev/null | sed 's/.*: //'), $cores cores"
row device "$device${gpu:+: $gpu}"

for architecture in sparse residual; do
  check "$architecture: an iteration on $device" train "$architecture" "$architecture" --iterations 1 --device "$device"
  check "$architecture: against the CPU" "$program" bench "$work/$architecture" --check-device "$device" --seconds 0.2
  while IFS= read -r line; do row "$architecture: ${line%%: *}" "${line#*: }"; done <"$work/out"
  check "$architecture: resume" resumes "$architecture"
done

# Start from a trained network, whose games have the usual length and the full simulations.
ordinary=(--init builtin)
counts=()
for ((threads = 1; threads < cores; threads *= 2)); do counts+=("$threads"); done
one=
for threads in ${counts[@]+"${counts[@]}"} "$cores"; do
  if rate=$(speed "threads-$threads" --threads "$threads" "${ordinary[@]}"); then
    [ "$threads" != 1 ] || one=$rate
    row "training, threads: $threads" "$rate games a second${one:+, $(calculate %.2f "$rate / $one") times one}"
  else
    row "training, threads: $threads" "no iteration in $seconds s"
  fi
done
predictions=$("$program" bench --json --seconds "$(calculate %f "$seconds / 20 + 0.01")" 2>/dev/null | grep -o '"cores":[^}]*')
for line in $predictions; do
  row "predicted, cores: $(field cores <<<"$line")" "$(calculate %.2f "$(field speedup <<<"$line")") times one"
done
if [ "$device" != cpu ]; then
  for where in cpu "$device"; do
    rate=$(speed "residual-$where" --device "$where" --set network.architecture=residual --set search.simulations=8 \
      --set self_play.games=256 --set self_play.rounds=1 --set evaluation.share=0)
    row "residual training on $where" "${rate:-under 256 games in $seconds s}${rate:+ games a second}"
  done
fi
exit "$status"
