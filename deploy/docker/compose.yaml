# One host: Temporal on PostgreSQL, its UI, and a Toban worker.
# Beside this file, put toban.toml, and toban.env with the tokens. Then:
#   POSTGRES_PASSWORD=... docker compose up -d
#   docker compose exec worker toban list
name: toban

services:
  postgres:
    image: postgres:16
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -U, temporal]
      interval: 5s
      retries: 20
    restart: unless-stopped

  temporal:
    image: temporalio/auto-setup:1.29.1
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?choose a password}
      # On loopback, where no sandboxed command can send it an approval. The worker and the UI
      # share this container's network.
      BIND_ON_IP: 127.0.0.1
      DEFAULT_NAMESPACE_RETENTION: 2160h
      SKIP_ADD_CUSTOM_SEARCH_ATTRIBUTES: "true"
    ports: ["127.0.0.1:8233:8080"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, -n, default, --address, "127.0.0.1:7233"]
      interval: 5s
      retries: 60
    restart: unless-stopped

  ui:
    image: temporalio/ui:2.42.1
    network_mode: service:temporal
    environment:
      TEMPORAL_ADDRESS: 127.0.0.1:7233
      TEMPORAL_DISABLE_WRITE_ACTIONS: "true"
    depends_on:
      temporal: { condition: service_healthy }
    restart: unless-stopped

  worker:
    build: { context: ../.., dockerfile: deploy/docker/Dockerfile }
    network_mode: service:temporal
    env_file: [{ path: toban.env, required: false }]
    environment:
      TEMPORAL_ADDRESS: 127.0.0.1:7233
    volumes:
      - toban:/var/lib/toban
      - ./toban.toml:/etc/toban/toban.toml:ro
    # What bubblewrap and pasta need to make their namespaces, as an ordinary user.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    cap_drop: [ALL]
    devices: [/dev/net/tun]
    stop_grace_period: 40s
    depends_on:
      temporal: { condition: service_healthy }
    restart: unless-stopped

volumes:
  postgres:
  toban:
