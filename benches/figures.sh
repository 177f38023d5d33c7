#!/usr/bin/env bash
# Measures the figures of docs/performance.md again, one section of that page at a time. Keep the
# machine idle.
#
#   benches/figures.sh speed | thought | levels | balance | house-rules | cluster | warm-up
#   benches/figures.sh othello | other-board | carried | solved | accuracy | adjudication
#   benches/figures.sh package | large-data | kalah | own-sites
#   benches/figures.sh learning [ENGINE]        against a UGI engine's command, or else alphabeta
#   benches/figures.sh hours [ENGINE]           the same, or else against the shipped model
#   benches/figures.sh release ENGINE           the shipped models against an older release
#   benches/figures.sh connect-four POSITIONS   solved positions, as `accuracy` reads them
#   benches/figures.sh engines NETWORK CONFIG   Go against GNU Go and KataGo, which takes these two
#                                               files, and Othello against Rhino
#   benches/figures.sh go-hour NETWORK CONFIG   an hour of Go against KataGo, also at equal time
#   benches/figures.sh methods [SETTINGS...]    what Go loses by each of these, or else without each
#                                               method. Commas join the settings of one run
#
# It builds the program, unless the variable NUTCRACKER names one. The variable SEED sets the seed
# of the runs of learning, othello, other-board, kalah, engines, go-hour and methods, which is
# otherwise 1.
#
# For engines, go-hour and own-sites, the variables GO_RUN and OTHELLO_RUN name trained runs, or
# folders in which to train and keep them, and MINUTES replaces their length. For the first two,
# GAMES replaces the length of each match, and EXAMPLES names a folder with built examples. For
# engines, OPPONENTS picks among "gnugo katago rhino". For methods, RUNS names a folder in which to
# keep the runs.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/../scripts/tools.sh"

usage() {
  sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

nutcracker() {
  echo "\$ nutcracker $*"
  "$program" "$@"
}

section_learning() {
  local opponent=${1:+ugi:$1}
  nutcracker train --minutes 1 --seed "$seed" --run "$work/run"
  nutcracker arena "$work/run" "${opponent:-alphabeta}" --movetime 10 --games 200
}

section_hours() {
  local opponent=${1:+ugi:$1} minutes trained=0
  need /usr/bin/time time
  for minutes in 2 4 7 16 29 61 120; do
    /usr/bin/time -f "%M kB" "$program" train --minutes $((minutes - trained)) --run "$work/run"
    trained=$minutes
    cp "$work/run/latest.safetensors" "$work/$minutes.safetensors"
    nutcracker arena "$work/$minutes.safetensors" "${opponent:-builtin}" --movetime 10 --games $((minutes < 120 ? 600 : 1200))
  done
  nutcracker arena "$work/120.safetensors" "$work/61.safetensors" --movetime 10 --games 1200
  against_a_lowered_rate "$work/run"
}

# Goes on with a run twice: as it is, and with a rate that is lowered by hand in two steps.
against_a_lowered_rate() {
  local iterations
  iterations=$(wc -l <"$1/metrics.jsonl")
  cp -r "$1" "$work/lowered"
  nutcracker train --iterations $((iterations + 180)) --run "$1"
  nutcracker train --iterations $((iterations + 100)) --run "$work/lowered" --set training.learning_rate=0.002
  nutcracker train --iterations $((iterations + 180)) --run "$work/lowered" --set training.learning_rate=0.0006
  nutcracker arena "$1" "$work/lowered" --sims 300 --games 8000 --adjudicate
}

section_release() {
  local rules
  nutcracker arena builtin "ugi:$1" --movetime 10 --games 1200
  nutcracker arena builtin "ugi:$1" --movetime 100 --games 200
  for rules in generals fortress full dara connect-four; do
    nutcracker arena builtin "ugi:$1" --rules "$rules" --movetime 10 --games 1200
  done
}

# Trains for so many minutes with each of two lists of flags, and lets the results meet.
contest() {
  local first second
  read -ra first <<<"$2"
  read -ra second <<<"$3"
  nutcracker train --minutes "$1" --seed "$seed" --run "$work/first" "${first[@]}"
  nutcracker train --minutes "$1" --seed "$seed" --run "$work/second" "${second[@]}"
  nutcracker arena "$work/first" "$work/second" --movetime 10 --games 600
}

section_warm-up() {
  local iterations child
  for iterations in 32 240; do
    child=(train --init builtin:base --rules generals --iterations "$iterations" --set evaluation.share=0)
    nutcracker "${child[@]}" --run "$work/slow"
    nutcracker "${child[@]}" --run "$work/fast" --set training.warm_up_steps=300
    nutcracker "${child[@]}" --run "$work/low" --set training.warm_up_steps=300 --set training.learning_rate=0.001
    nutcracker arena "$work/slow" "$work/fast" --sims 100 --games $((iterations < 240 ? 2000 : 4000))
    nutcracker arena "$work/slow" "$work/low" --sims 100 --games $((iterations < 240 ? 2000 : 4000))
  done
}

# Makes an example the program.
use_example() {
  [ -n "${EXAMPLES:-}" ] || (cd "$root" && LIBTORCH=$(scripts/libtorch.sh) cargo build --release --example "$1")
  program=${EXAMPLES:-${CARGO_TARGET_DIR:-$root/target}/release/examples}/$1
}

# Prints the path of KataGo: an installed one, or else conda-forge's build for a CPU.
katago_path() {
  local prefix=$cache/katago
  command -v katago || command -v "$prefix/bin/katago" && return
  if ! command -v micromamba >/dev/null; then
    echo "nutcracker set-up: katago is missing. Install it, or micromamba." >&2
    return 1
  fi
  echo "nutcracker set-up: installing katago into $prefix" >&2
  micromamba create -y -q -p "$prefix" --override-channels -c conda-forge 'katago=*=cpu*' >&2 && echo "$prefix/bin/katago"
}

# train_once RUN FLAG...: trains the run, unless it exists.
train_once() {
  [ -e "$1" ] || nutcracker train --run "$@"
}

# against_engine EXAMPLE RUN LIMIT WORD...: trains the run unless it exists, and plays the GTP engine
# that the words start. One game is played at a time, so that each side's time is its own.
against_engine() {
  local run=$2 limit=$3 engine
  use_example "$1"
  train_once "$run" --minutes "${MINUTES:-5}" --threads 2 --seed "$seed"
  engine=$(printf '%q ' "${@:4}")
  nutcracker arena "$run@$limit" "gtp:${engine% }" --games "${GAMES:-100}" --threads 1 --json
}

section_engines() {
  local opponent katago go_run=${GO_RUN:-$work/go}
  PATH=$PATH:/usr/games
  for opponent in ${OPPONENTS:-gnugo katago rhino}; do
    case $opponent in
    gnugo)
      need gnugo gnugo
      against_engine go "$go_run" sims=2000 gnugo --mode gtp --level 10 --chinese-rules --capture-all-dead --never-resign
      ;;
    katago)
      katago=$(katago_path)
      against_engine go "$go_run" sims=2000 "$katago" gtp -model "$1" -config "$2" -override-config maxVisits=1
      ;;
    rhino)
      need gtp-rhino grhino
      against_engine othello "${OTHELLO_RUN:-$work/othello}" sims=1000 gtp-rhino -m 6 -e 14 -w 16 -b 0
      ;;
    *) usage ;;
    esac
  done
}

section_go-hour() {
  local katago limit MINUTES=${MINUTES:-60} GAMES=${GAMES:-40}
  katago=$(katago_path)
  for limit in maxVisits=1 maxTime=0.1,lagBuffer=0; do
    against_engine go "${GO_RUN:-$work/go}" movetime=100 "$katago" gtp -model "$1" -config "$2" -override-config "$limit"
  done
}

# Each of these turns off one of the methods in docs/training.md.
methods_off=(
  training.td_turns=0
  training.td_lambda=1
  replay.sibling_share=0
  training.muon=false
  training.first_batch_size=1024
  replay.first_share=1
  self_play.first_simulations=80
  growth.mixing_layers=0
  network.auxiliary_heads=false
  search.root=puct
  search.value_scale=3
  search.prior_floor=0
  search.merge_mirrors=false
  self_play.restart_draws=1
  self_play.resign_threshold=1
  "self_play.opening_turns=0,self_play.restart_share=0"
  "search.settled_share=1,replay.settled_share=1"
  training.table_decay=0
  training.averaging=0
  replay.window_share=1
  training.reuse=12
  network.squares=false
  network.width=128
)

# Seeds differ much in Go, so each run meets two runs of the defaults.
section_methods() {
  local runs=${RUNS:-$work} joined settings default_seed effort=(--minutes 2.5 --threads 1)
  use_example go
  for joined in "${@:-${methods_off[@]}}"; do
    IFS=, read -ra settings <<<"$joined"
    train_once "$runs/$joined" "${effort[@]}" --seed "$seed" "${settings[@]/#/--set=}"
    for default_seed in 1 2; do
      train_once "$runs/default-$default_seed" "${effort[@]}" --seed $default_seed
      nutcracker arena "$runs/default-$default_seed" "$runs/$joined" --movetime 1 --games 200 --threads 1 --json
    done
  done
}

section_kalah() {
  local position simulations
  use_example kalah
  nutcracker train --minutes "${MINUTES:-2}" --threads 2 --seed "$seed" --run "$work/run"
  nutcracker analyze "$work/run" --sims 800
  # Each gives 100 of the positions that follow it, in which a mistake is possible.
  while read -r position; do
    NUTCRACKER_CACHE=$work/cache "$program" solve --position "$position" --sample 100 --out "$work/sample.jsonl" >/dev/null
    cat "$work/sample.jsonl" >>"$work/late.jsonl"
    rm -rf "$work/cache" "$work/sample.jsonl"
  done < <(grep -v '^#' "$root/benches/kalah-positions.txt")
  for simulations in 0 100 800; do
    nutcracker accuracy "$work/run" --positions "$work/late.jsonl" --sims "$simulations"
  done
}

section_othello() {
  use_example othello
  contest 2 "" "--set network.cells=off"
}

section_other-board() {
  contest 2 "--set rules.rows=6 --init builtin:base" "--set rules.rows=6"
}

section_carried() {
  local side simulations
  for simulations in 0 100 800; do
    nutcracker arena "builtin@sims=$simulations" alphabeta@sims=2000 --games 200
  done
  for side in 6 7 8; do
    nutcracker train --init builtin:base --set rules.columns=$side --set rules.rows=$side --iterations 1 --set self_play.games=1 --run "$work/$side"
    for simulations in 0 100 800; do
      nutcracker arena "$work/$side@iteration=0@sims=$simulations" alphabeta@sims=2000 --games 200
    done
  done
}

section_large-data() {
  local seed
  need /usr/bin/time time
  for seed in 11 12 13; do
    nutcracker selfplay builtin --games 8000 --sims 16 --seed $seed --records "$work/small.jsonl"
  done
  for _ in {1..9}; do cat "$work/small.jsonl"; done >"$work/large.jsonl"
  wc -c "$work"/*.jsonl
  /usr/bin/time -f "%M kB" "$program" train --data "$work/small.jsonl" --run "$work/small" --threads 1
  /usr/bin/time -f "%M kB" "$program" train --data "$work/large.jsonl" --run "$work/large" --threads 1
  /usr/bin/time -f "%M kB" "$program" train --data "$work/large.jsonl" --run "$work/capped" --threads 1 \
    --set replay.megabytes=200 --set growth.games=100000
}

section_thought() {
  nutcracker arena builtin@sims=10000 builtin@sims=100000 --opening-turns 2 --games 100
  nutcracker arena builtin@threads=2@movetime=10 builtin@movetime=20 --threads 1 --games 600
}

section_levels() {
  local rules below player
  for rules in base full; do
    below=random
    for player in builtin@level={1..4} builtin@level=5@sims=800; do
      nutcracker arena "$player" "$below" --rules "$rules" --games 400 --opening-turns 0
      below=$player
    done
    nutcracker arena builtin@level=5 builtin --rules "$rules" --sims 400 --opening-turns 0 --games 2000
  done
}

section_balance() {
  nutcracker balance base generals fortress full dara --games 400 --sims 200 --out "$work/balance.html"
}

section_house-rules() {
  local rule
  nutcracker balance base --games 1000 --sims 200 --out "$work/balance.html"
  for rule in 'step_back = "no_capture"' 'step_back = "forbidden"' 'placement_lines = "forbidden"'; do
    printf '[rules]\n%s\n' "$rule" >"$work/house.toml"
    nutcracker train --init builtin:base --rules "$work/house.toml" --iterations 32 --run "$work/run"
    nutcracker balance "$work/house.toml" --player "$work/run" --games 1000 --sims 200 --out "$work/balance.html"
    rm -r "$work/run"
  done
}

# Writes small.toml, for these columns, rows, pieces and captures to win.
small_rules() {
  printf '[rules]\ncolumns = %s\nrows = %s\npieces = %s\ncaptures_to_win = %s\n' "$@" >"$work/small.toml"
}

section_solved() {
  local size numbers
  need /usr/bin/time time
  for size in "3 3 3 1" "4 3 4 2" "4 3 5 3" "5 3 5 3" "5 3 6 4" "4 4 5 3" "4 4 6 4" "4 4 7 5" "5 4 4 2" "5 4 5 3" "5 5 4 2" "6 5 3 1"; do
    read -ra numbers <<<"$size"
    small_rules "${numbers[@]}"
    NUTCRACKER_CACHE=$work/cache /usr/bin/time -f "$size: %e s, %M kB" "$program" solve --rules "$work/small.toml" --memory 16000 | sed -n 2p
  done
}

section_accuracy() {
  local checkpoint
  small_rules 4 4 6 4
  nutcracker train --rules "$work/small.toml" --minutes 5 --run "$work/run"
  nutcracker solve --rules "$work/small.toml" --sample 20000 --out "$work/solved.jsonl"
  for checkpoint in "$work"/run/checkpoints/*; do
    nutcracker accuracy "$checkpoint" --positions "$work/solved.jsonl" --sims 200
  done
  nutcracker arena "$work/run" perfect --sims 200 --opening-turns 0 --games 2000
}

section_adjudication() {
  time nutcracker arena builtin@sims=800 builtin@sims=400 --games 2000 --records "$work/whole.jsonl"
  time nutcracker arena builtin@sims=800 builtin@sims=400 --games 2000 --records "$work/short.jsonl" --adjudicate
  echo "results that differ:"
  paste <(grep -o '"result":"[^"]*"' "$work/whole.jsonl") <(grep -o '"result":"[^"]*"' "$work/short.jsonl") | awk '$1 != $2' | wc -l
}

section_package() {
  nutcracker export builtin --format js --out "$work/bot"
  (cd "$work" && wc -c "$(npm pack --silent ./bot)")
  node --expose-gc "$root/benches/package.mjs" "$work/bot"
}

section_connect-four() {
  local python run
  python=$(python_with openspiel open_spiel==2.0.2 jax==0.10.2 flax==0.12.8 chex optax orbax-checkpoint)
  nutcracker train --rules connect-four --minutes 1 --run "$work/minute"
  nutcracker train --rules connect-four --minutes 1 --run "$work/bare" \
    --set network.features_off=discs,columns,open_fours,threats,column_threats,safe_columns,tactics
  for run in minute bare; do
    nutcracker accuracy "$work/$run" --positions "$1" --movetime 10
  done
  "$python" "$root/benches/openspiel_peer.py" "$1"
}

section_speed() {
  nutcracker bench builtin
  nutcracker perft 7
  nutcracker perft 7 --rules full --position "g1nnNn/Nn1N2/nNNnNn/N1nn1G/NNnnNN w m 0"
  nutcracker export builtin --format web --out "$work/site"
  "$root/benches/wasm_speed.mjs" "$program" builtin "$work/site" "c3 d3 c2 c4 b3 d2"
}

# own_site EXAMPLE VALUE TYPE RUN TURNS: makes the example the game of a package from `new`, exports
# its site, and measures that. VALUE and TYPE are the game's, in Rust.
own_site() {
  local package=$work/own-game own=${CARGO_TARGET_DIR:-$work/own-game/target}/release/own-game
  [ -e "$package" ] || nutcracker new "$package" --nutcracker "$root"
  sed '/^fn main/,/^}/d' "$root/examples/$1.rs" >"$package/src/game.rs"
  printf 'pub type MyGame = %s;\n#[allow(non_upper_case_globals)]\npub const MyGame: MyGame = %s;\n' "$3" "$2" >>"$package/src/game.rs"
  (cd "$package" && cargo build --release)
  program=$own train_once "$4" --minutes "${MINUTES:-5}" --threads 2 --seed "$seed"
  "$own" export "$4" --format web --out "$work/$1-site"
  echo "$1: the site has $(tar -czf - -C "$work" "$1-site" | wc -c) bytes, compressed"
  NUTCRACKER_SIMD=avx2 "$root/benches/wasm_speed.mjs" "$own" "$4" "$work/$1-site" "$5"
}

section_own-sites() {
  PATH=$(rust_for wasm32-unknown-unknown):$PATH
  own_site othello Othello Othello "${OTHELLO_RUN:-$work/othello}" "d3 c5 e6 f5 f6 e3"
  own_site go Go "Go<9>" "${GO_RUN:-$work/go}" "e5 c4 g4 d7 f7 e3"
}

section_cluster() {
  # scripts/test.sh may have installed a server there.
  PATH=$PATH:$cache/valkey/bin "$root/benches/cluster.py" --minutes 0.4 --program "$program"
}

declare -F "section_${1:-}" >/dev/null || usage
[ "$1" != release ] || [ -n "${2:-}" ] || usage
[ "$1" != connect-four ] || [ -f "${2:-}" ] || usage
[[ ! $1 =~ ^(engines|go-hour)$ ]] || { [ -f "${2:-}" ] && [ -f "${3:-}" ]; } || usage
program=${NUTCRACKER:-${CARGO_TARGET_DIR:-$root/target}/release/nutcracker}
[ -n "${NUTCRACKER:-}" ] || [[ $1 =~ ^(engines|go-hour|kalah|methods|othello)$ ]] || "$root/scripts/run.sh" --version
seed=${SEED:-1}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"section_$1" "${@:2}"
