#!/usr/bin/env bash
# Exports the npm package, installs it, and tests it under Vite 7 and 8, esbuild and webpack, in
# Node and in Chromium. CI runs only the quick variants.
#
#   scripts/check_bundlers.sh PROGRAM
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"

NUTCRACKER=$(realpath -e "${1:?usage: $0 PROGRAM}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
need_browser_tools
NUTCRACKER=$NUTCRACKER SITE=$work/site ALL_WAYS=1 node --test --test-reporter=spec "$root/tests/browser/bundlers.js"
