#!/usr/bin/env bash
# Runs a command with a Node that suits vitest, pi and the chat host: the user's own if it will do, else a pinned one.
# Wakeful itself never needs this.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)

suits() {
  "$1" -e 'const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit((major === 24 && minor >= 9) || major >= 26 ? 0 : 1)' 2>/dev/null
}

if ! suits node; then
  pinned=$scripts/newer-node/node_modules/.bin
  node "$scripts/set-up.js" scripts/newer-node
  if ! suits "$pinned/node"; then
    echo "This needs Node 24.9 or later, but not 25, and none could be fetched that runs here. Install one." >&2
    exit 1
  fi
  export PATH=$pinned:$PATH
fi
exec "$@"
