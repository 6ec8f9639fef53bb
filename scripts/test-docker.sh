#!/usr/bin/env bash
# Runs the integration tests on a Redis from testcontainers, and then the compose file. Arguments go to vitest.
# Where no Docker engine answers, it tries to start one of its own.
set -euo pipefail
cd "$(dirname "$0")/.."

tests=(env WAKEFUL_TEST_REDIS=container vitest run --config test/docker/vitest.config.ts "$@")
if docker info >/dev/null 2>&1; then exec "${tests[@]}"; fi

skip() {
  echo "SKIPPED: testcontainers and the compose file, since no Docker engine answers, and $1"
  exit 0
}

((EUID == 0)) || skip 'only root could start one.'
unshare --net true || skip 'no network namespace can be made for one.'
export PATH=$PATH:/usr/sbin:/sbin
bash scripts/install-tools.sh dockerd:docker.io debootstrap:debootstrap ip:iproute2 docker-compose:docker-compose

folder=$(mktemp -d)
export DOCKER_HOST=unix://$folder/docker.sock

# In a network of its own, its bridges and firewall rules touch nothing else.
unshare --net sh -c 'ip link set lo up && exec "$@"' sh dockerd --host "$DOCKER_HOST" --pidfile "$folder/pid" \
  --data-root "$folder/data" --exec-root "$folder/run" >"$folder/log" 2>&1 &
engine=$!

# Whatever is already gone here, the tests' exit code stands.
clean_up() {
  set +e
  kill $engine 2>/dev/null && wait $engine
  umount "$folder/run/netns/"* 2>/dev/null
  rm -rf --one-file-system "$folder"
}
trap clean_up EXIT

waited=0
until docker info >/dev/null 2>&1; do
  kill -0 $engine 2>/dev/null && ((++waited < 60)) || skip "dockerd did not start: $(tail -n 1 "$folder/log")"
  sleep 1
done

# That engine can pull nothing.
export WAKEFUL_NODE_IMAGE=wakeful-stand-in/node WAKEFUL_REDIS_IMAGE=wakeful-stand-in/redis
bash scripts/make-stand-in-images.sh "$folder/root"
said=$(docker run --rm "$WAKEFUL_REDIS_IMAGE" true 2>&1) || skip "the one that was started runs no container: $said"

node --input-type=module -e 'await (await import("./test/support/provide-redis.ts")).fetchRedis()'
echo 'Docker: a private engine, with stand-ins for the images of Node and Redis.'
TESTCONTAINERS_RYUK_DISABLED=true TESTCONTAINERS_HOST_OVERRIDE=127.0.0.1 nsenter --target $engine --net "${tests[@]}"
