#!/usr/bin/env bash
# Runs the page's main tests on an exported site, in Firefox and in WebKit. CI runs them only in
# Chromium.
#
#   scripts/check_browsers.sh PROGRAM [firefox|webkit]...
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"

NUTCRACKER=$(realpath -e "${1:?usage: $0 PROGRAM [firefox|webkit]...}")
browsers=("${@:2}")
[ ${#browsers[@]} -gt 0 ] || browsers=(firefox webkit)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export NUTCRACKER SITE=$work/site
"$NUTCRACKER" export builtin --format web --out "$SITE"
need npm npm
npm install --prefix "$root/tests/browser" --silent --no-package-lock --no-audit --no-fund
tests=(node --test --test-reporter=spec "$root/tests/browser/page.test.js")

check_firefox() {
  [ -n "${FIREFOX:-}" ] || { need firefox-esr firefox-esr && FIREFOX=$(realpath "$(command -v firefox-esr)"); }
  PATH=$PATH:$cache/geckodriver/bin
  command -v geckodriver >/dev/null ||
    micromamba create -y -q -p "$cache/geckodriver" --override-channels -c conda-forge geckodriver
  FIREFOX=$FIREFOX BROWSER=firefox "${tests[@]}"
}

check_webkit() {
  need WebKitWebDriver webkit2gtk-driver
  need xvfb-run xvfb xauth
  BROWSER=webkit xvfb-run --auto-servernum --server-args="-screen 0 1600x1200x24" "${tests[@]}"
}

for browser in "${browsers[@]}"; do
  case $browser in
    firefox) check_firefox ;;
    webkit) check_webkit ;;
    *) echo "no such browser: $browser" >&2 && exit 2 ;;
  esac
done
