# A fleet on one computer. docs/fleet.md says how to start it, and what to change.
x-environment: &environment
  WAKEFUL_SECRET: ${WAKEFUL_SECRET:?make one with openssl rand -hex 32, and put it in .env}
  REDIS_URL: redis://:${REDIS_PASSWORD:?make one with openssl rand -hex 32, and put it in .env}@redis:6379
  WAKEFUL_URL: http://127.0.0.1:7438
  WAKEFUL_LOG_LEVEL: ${WAKEFUL_LOG_LEVEL:-info}

x-config: &config ./docker/config.json:/etc/wakeful.json:ro

x-role: &role
  build:
    context: .
    args:
      NODE_IMAGE: ${WAKEFUL_NODE_IMAGE:-node:24-bookworm-slim}
  environment: *environment
  volumes: [*config]
  depends_on:
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD, curl, --fail, --silent, --output, /dev/null, "http://127.0.0.1:7438/readyz"]
    interval: 5s
    timeout: 5s
    start_period: 30s
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  redis:
    image: ${WAKEFUL_REDIS_IMAGE:-redis:8}
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      timeout: 5s
      start_period: 60s
    restart: unless-stopped

  api:
    <<: *role
    command: run api --port 7438 --config /etc/wakeful.json
    ports: ["127.0.0.1:${WAKEFUL_PORT:-7438}:7438"]

  # A machine has one watcher, so do not scale this one.
  watcher-worker:
    <<: *role
    command: run watcher --machine docker --port 7438 --config /etc/wakeful.json
    volumes: [*config, "ledger:/var/lib/wakeful"]

  wake-worker:
    <<: *role
    command: run wake --port 7438 --config /etc/wakeful.json

  tree-monitor-worker:
    <<: *role
    command: run tree-monitor --port 7438 --config /etc/wakeful.json
    environment:
      <<: *environment
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}

volumes:
  redis:
  ledger:
