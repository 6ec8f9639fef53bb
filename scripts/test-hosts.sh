#!/usr/bin/env bash
# Installs the pinned agent hosts, and runs vitest on them with these arguments.
set -euo pipefail
cd "$(dirname "$0")/.."

installed=test/hosts/node_modules/.installed-lock.json
if ! cmp -s test/hosts/package-lock.json "$installed"; then
  npm ci --prefix test/hosts --ignore-scripts --no-audit --no-fund --loglevel=error
  cp test/hosts/package-lock.json "$installed"
fi

# Redis is fetched while there is still a network.
node --input-type=module -e 'await (await import("./test/support/provide-redis.ts")).fetchRedis()'

isolated=(unshare --map-root-user --net sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' sh)
if ! "${isolated[@]}" true 2>/dev/null; then
  echo 'No network namespace can be made here, so the hosts are kept off the network by their settings alone.' >&2
  isolated=(env)
fi
exec "${isolated[@]}" vitest --config test/hosts/vitest.config.ts --run "$@"
