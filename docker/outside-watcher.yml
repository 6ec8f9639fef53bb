# Opens Redis to this computer alone, for a watcher that runs outside Docker.
services:
  redis:
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
