#!/usr/bin/env bash
# Installs, with apt-get, whichever of the programs that `npm run test:system` needs are missing.
set -euo pipefail

packages=()
for pair in bwrap:bubblewrap curl:curl inotifywait:inotify-tools python3:python3 script:bsdutils tmux:tmux; do
  command -v "${pair%:*}" >/dev/null || packages+=("${pair#*:}")
done
((${#packages[@]} > 0)) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --no-install-recommends "${packages[@]}"
