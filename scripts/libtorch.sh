#!/usr/bin/env bash
# Prints the folder of a LibTorch that this project can build against. If there is none, it installs
# one first.
#
#   LIBTORCH                 a LibTorch of your own
#   NUTCRACKER_CACHE         where to install (default: the user's cache folder)
#   NUTCRACKER_TORCH         cpu or cuda (default: cuda where there is an NVIDIA GPU)
#   NUTCRACKER_TORCH_ROUTE   conda or pip, to try that route alone
set -euo pipefail

version=${NUTCRACKER_TORCH_VERSION:-2.13.0}
cache=${NUTCRACKER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/nutcracker}
route=${NUTCRACKER_TORCH_ROUTE:-}

say() { echo "nutcracker set-up: $*" >&2; }
have() { command -v "$1" >/dev/null 2>&1; }

usable() {
  local header=$1/include/torch/headeronly/version.h
  [ -f "$header" ] && grep -qF "\"${version%.*}." "$header" && compgen -G "$1/lib/libtorch_cpu.*" >/dev/null
}

pytorch_folder() {
  "$1" -c 'import os, torch; print(os.path.dirname(torch.__file__))' 2>/dev/null
}

has_gpu() { have nvidia-smi && nvidia-smi -L >/dev/null 2>&1; }

# fits FOLDER [PYTHON]: whether that LibTorch supports the wanted flavour, cpu or cuda. If it has a
# Python, that is used to test the GPU and its driver.
fits() {
  [ "$flavour" = cuda ] || return 0
  if [ ! -e "$1/lib/libtorch_cuda.so" ]; then
    say "$1 has no CUDA"
    return 1
  fi
  if [ $# = 2 ] && has_gpu && ! "$2" -c 'import torch; torch.ones(1, device="cuda").add(1).item()' >/dev/null 2>&1; then
    say "$1 does not run on this card with this driver; update the driver, or install micromamba"
    return 1
  fi
}

# CUDA 13 does not support GPUs before Turing. Conda's solver cannot tell, because it sees only the
# driver's version.
has_old_card() {
  local capability
  has_gpu && capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | sort -n | head -n 1) &&
    [ "${capability/./}" -lt 75 ] 2>/dev/null
}

with_conda() {
  local tool build size limit=
  for tool in micromamba mamba conda ""; do have "$tool" && break; done
  [ -n "$tool" ] || return 1
  if [ "$flavour" = cuda ]; then
    build='cuda*' size="several GB"
    if has_old_card; then limit='cuda-version<13'; fi
  elif [ "$(uname -sm)" = "Linux x86_64" ]; then
    build='cpu_mkl*' size="1.3 GB"
  else
    build='cpu_generic*' size="0.6 GB"
  fi
  say "installing LibTorch $version ($flavour, $size) with $tool into $prefix"
  "$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "libtorch=$version=$build" ${limit:+"$limit"} >&2 || return 1
  found=$prefix
}

with_pip() {
  if ! have python3 || ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
    say "pip needs Python 3.10 or newer for PyTorch $version"
    return 1
  fi
  say "installing PyTorch $version (about 5 GB on Linux, where it brings CUDA) with pip into $prefix"
  python3 -m venv "$prefix" >&2 || return 1
  "$prefix/bin/python" -m pip install --quiet --no-cache-dir "torch==$version" >&2 || return 1
  found=$(pytorch_folder "$prefix/bin/python") && fits "$found" "$prefix/bin/python"
}

flavour=${NUTCRACKER_TORCH:-}
if [ -z "$flavour" ]; then
  if has_gpu; then flavour=cuda; else flavour=cpu; fi
fi
case $flavour in cpu | cuda) ;; *) say "NUTCRACKER_TORCH is '$flavour'; use cpu or cuda" && exit 2 ;; esac
case $route in "" | conda | pip) ;; *) say "NUTCRACKER_TORCH_ROUTE is '$route'; use conda or pip" && exit 2 ;; esac

if [ -n "${LIBTORCH:-}" ]; then
  # The user's own LibTorch is checked against the flavour only if they asked for one.
  usable "$LIBTORCH" && { [ -z "${NUTCRACKER_TORCH:-}" ] || fits "$LIBTORCH"; } && echo "$LIBTORCH" && exit
  say "LIBTORCH=$LIBTORCH holds no fitting LibTorch ${version%.*}; looking for another"
fi

prefix=$cache/libtorch-$version-$flavour${route:+-$route}
# The marker is written last, so an interrupted installation lacks it and is repeated.
marker=$prefix/installed
installed() { [ -f "$marker" ] && usable "$(cat "$marker")" && cat "$marker"; }
installed && exit

if [ -z "$route" ] && have python3 && found=$(pytorch_folder python3) && usable "$found" && fits "$found" python3; then
  echo "$found"
  exit
fi

mkdir -p "$cache"
if have flock; then
  exec 9>"$cache/lock"
  flock 9
  installed && exit
fi
for attempt in ${route:-conda pip}; do
  rm -rf "$prefix"
  if case $attempt in conda) with_conda ;; *) with_pip ;; esac && usable "$found"; then
    echo "$found" | tee "$marker"
    exit
  fi
  say "the $attempt route is not available or failed"
done
say "found no way to LibTorch $version. Install micromamba, or Python 3.10 or newer with venv, or set LIBTORCH."
exit 1
