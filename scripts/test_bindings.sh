#!/usr/bin/env bash
# Builds the C library and the Python wheel, and tests both against the program. The wheel is
# installed in a fresh environment outside the checkout. No LibTorch is needed. Arguments go to
# pytest.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"
cd "$root"

need python3 python3-venv
need cbindgen cbindgen-web
need mcs mono-mcs
maturin=$(dirname "$(python_with maturin maturin==1.17.0)")/maturin
# To keep the environment, set NUTCRACKER_BINDINGS_FOLDER to an empty folder.
work=${NUTCRACKER_BINDINGS_FOLDER:-$(mktemp -d)}
[ -n "${NUTCRACKER_BINDINGS_FOLDER:-}" ] || trap 'rm -rf "$work"' EXIT

cbindgen --quiet bindings/c/src/lib.rs --config bindings/c/cbindgen.toml | diff bindings/c/nutcracker.h - ||
  { echo "bindings/c/nutcracker.h does not match the source; see docs/bindings.md" >&2 && exit 1; }

# The tests search very little, so nothing is optimised. Every cargo call includes the Python
# package, so that all enable the same features and the engine is compiled only once.
export CARGO_TARGET_DIR=$root/target/bindings CARGO_PROFILE_DEV_OPT_LEVEL=0 PYO3_BUILD_EXTENSION_MODULE=1
cargo build --locked --workspace --no-default-features --features nutcracker-c/models
cargo test --locked --package nutcracker-c --package nutcracker-python
"$maturin" build --profile dev --manifest-path bindings/python/Cargo.toml --out "$work"

cd "$work"
python3 -m venv environment
wheels=(nutcracker_rl-*-abi3-*.whl)
environment/bin/pip install --quiet --disable-pip-version-check --no-compile "${wheels[0]}[pettingzoo]" \
  onnxruntime safetensors 'pytest>=9' mypy==2.5.0
environment/bin/python -m mypy --config-file "$root/scripts/pyproject.toml" --package nutcracker
environment/bin/python -m mypy --config-file "$root/scripts/pyproject.toml" "$root/examples"
environment/bin/python -m mypy.stubtest --concise nutcracker._engine
# The time limit ends the tests if a search cannot be stopped.
NUTCRACKER_BUILD=$CARGO_TARGET_DIR/debug environment/bin/python -m pytest "$root/tests/bindings" --quiet \
  -p no:cacheprovider -o faulthandler_timeout=900 -o faulthandler_exit_on_timeout=true "$@"
