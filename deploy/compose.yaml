# One registry with its private PostgreSQL, reachable from this machine only.
name: carded

services:
  carded:
    image: carded
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      CARDED_PUBLIC_URL: ${CARDED_PUBLIC_URL:-http://127.0.0.1:8420}
      # At least 16 random characters: openssl rand -hex 32. Without one, a token is made and shown once in the log.
      CARDED_OPERATOR_TOKEN: ${CARDED_OPERATOR_TOKEN:-}
    ports:
      - 127.0.0.1:8420:8420
    volumes:
      - data:/var/lib/carded
    tmpfs:
      - /tmp
    shm_size: 256m
    read_only: true
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    # Requests get 10 seconds to finish, and PostgreSQL a minute.
    stop_grace_period: 90s
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:8420/readyz"]
      interval: 10s
      timeout: 3s
      start_period: 2m

volumes:
  data:
