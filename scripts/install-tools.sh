#!/usr/bin/env bash
# Takes pairs of program:package, and installs with apt-get those whose program is missing.
# With none, it takes what `npm run test:system` needs.
set -euo pipefail

(($# > 0)) || set -- bwrap:bubblewrap cargo:cargo chromium:chromium curl:curl gcc:gcc gcc:libc6-dev inotifywait:inotify-tools openssl:openssl pytest-3:python3-pytest python3:python3 socat:socat tmux:tmux

packages=()
for pair in "$@"; do
  command -v "${pair%:*}" >/dev/null || packages+=("${pair#*:}")
done
((${#packages[@]} > 0)) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --no-install-recommends "${packages[@]}"
