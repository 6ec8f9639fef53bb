#!/usr/bin/env bash
# Imports Debian images as $WAKEFUL_NODE_IMAGE and $WAKEFUL_REDIS_IMAGE, for an engine that has no network.
# They hold all that the Dockerfile would download, so that it can be built as it stands.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$1

debootstrap --variant=minbase --include=ca-certificates,curl,tini,redis-server,libatomic1 bookworm "$root" >/dev/null
rm -rf "$root"/var/cache/apt/archives/*.deb "$root/etc/apt/sources.list"
install --directory "$root/data"
chroot "$root" chown redis /data
tar -C "$root" -c . | docker import --change 'USER redis' --change 'WORKDIR /data' - "$WAKEFUL_REDIS_IMAGE" >/dev/null

chroot "$root" useradd --uid 1000 --create-home node
# The pinned Node, unlike one from a distribution, needs no libraries of this machine.
node scripts/set-up.js scripts/newer-node
cp --dereference scripts/newer-node/node_modules/.bin/node "$root/usr/local/bin/"
cp --recursive "$(dirname "$(readlink -f "$(command -v npm)")")/.." "$root/usr/local/lib/npm"
ln --symbolic ../lib/npm/bin/npm-cli.js "$root/usr/local/bin/npm"

mkdir "$root/fill"
cp package.json package-lock.json "$root/fill"
npm ci --prefix "$root/fill" --cache "$root/root/.npm" --ignore-scripts --no-audit --no-fund --loglevel=error
rm -rf "$root/fill"
printf 'offline=true\nregistry=%s\n' "$(npm config get registry)" >"$root/root/.npmrc"
tar -C "$root" -c . | docker import --change 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin' - "$WAKEFUL_NODE_IMAGE" >/dev/null
