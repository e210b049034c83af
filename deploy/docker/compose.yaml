# One host: Temporal on PostgreSQL, its UI, and a Toban worker.
# Beside this file, put toban.toml, readable by all, and toban.env with the tokens. Then:
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" > .env
#   docker compose up -d
#   docker compose exec worker toban doctor
name: toban

services:
  # Temporal, its UI and the worker share this container's network. It does nothing, so it never
  # restarts, which would cut the others off for good.
  network:
    image: busybox:1.37
    command: [sleep, infinity]
    init: true
    user: nobody
    # For webhooks, add "127.0.0.1:8790:8790", and set operations.listen to "0.0.0.0:8790".
    ports: ["127.0.0.1:8233:8080"]
    restart: unless-stopped

  postgres:
    image: postgres:16
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put one in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -U, temporal]
      interval: 5s
      retries: 20
    restart: unless-stopped

  temporal:
    image: temporalio/auto-setup:1.29.1
    network_mode: service:network
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?put one in .env}
      # On loopback, where no sandboxed command can send it an approval.
      BIND_ON_IP: 127.0.0.1
      DEFAULT_NAMESPACE_RETENTION: 2160h
      SKIP_ADD_CUSTOM_SEARCH_ATTRIBUTES: "true"
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, -n, default, --address, "127.0.0.1:7233"]
      interval: 5s
      retries: 60
    restart: unless-stopped

  ui:
    image: temporalio/ui:2.42.1
    network_mode: service:network
    environment:
      TEMPORAL_ADDRESS: 127.0.0.1:7233
      TEMPORAL_DISABLE_WRITE_ACTIONS: "true"
    depends_on:
      temporal: { condition: service_healthy }
    restart: unless-stopped

  worker:
    build: { context: ../.., dockerfile: deploy/docker/Dockerfile }
    network_mode: service:network
    env_file: [{ path: toban.env, required: false }]
    environment:
      TEMPORAL_ADDRESS: 127.0.0.1:7233
    volumes:
      - toban:/var/lib/toban
      - type: bind
        source: ./toban.toml
        target: /etc/toban/toban.toml
        read_only: true
        bind: { create_host_path: false }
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
