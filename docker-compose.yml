# docker compose up --build, then http://127.0.0.1:8000/docs. See docs/deployment.md.
name: icer

x-icer: &icer
  build: .
  init: true
  environment:
    ICER_DATABASE_URL: postgresql://icer:${POSTGRES_PASSWORD:-icer}@postgres:5432/icer
    ICER_BROKER_URL: redis://redis:6379/0
    ICER_DATA_DIR: /data
    # With no value here, each is passed on from the shell or from .env, if it is set there.
    ICER_STORAGE_URL:
    ICER_DEVICE:
    ICER_API_KEYS:
    ICER_OPERATORS:
    ICER_KEYLESS_HOSTS:
    ICER_ROOT_PATH:
    ICER_CLIENT_SECONDS:
    ICER_LEASE_SECONDS:
    ICER_CHECKPOINT_SECONDS:
    ICER_RETENTION_DAYS:
    ICER_ORPHAN_SECONDS:
    ICER_MAX_UPLOAD_BYTES:
    ICER_MAX_DECODED_BYTES:
    ICER_MAX_SAMPLES:
    ICER_MAX_FEATURES:
    ICER_MAX_VIEWS:
    ICER_MAX_CLUSTERS:
    ICER_MAX_QUEUED_JOBS:
    ICER_MAX_RUNNING_JOBS:
    ICER_MAX_STORED_BYTES:
    ICER_MAX_TRAINING_SECONDS:
    ICER_MAX_TRAINING_MEMORY_BYTES:
    ICER_HELPER_PROCESSES:
    ICER_HELPER_BACKLOG:
    ICER_HELPER_SECONDS:
    ICER_HELPER_MEMORY_BYTES:
    AWS_ENDPOINT_URL:
    AWS_DEFAULT_REGION:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_REQUEST_CHECKSUM_CALCULATION:
    AWS_RESPONSE_CHECKSUM_VALIDATION:

x-server: &server
  <<: *icer
  restart: unless-stopped
  stop_grace_period: 30s
  volumes:
    - data:/data
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: icer
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-icer}
      POSTGRES_DB: icer
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, icer]
      interval: 2s
      timeout: 5s
      retries: 30

  redis:
    image: redis:8
    restart: unless-stopped
    # Nothing is saved: the gateway repeats any wake-up that is lost.
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      timeout: 5s
      retries: 30

  migrate:
    <<: *icer
    command: [icer, migrate]
    depends_on:
      postgres:
        condition: service_healthy

  gateway:
    <<: *server
    # With no keys, it refuses to start unless it is published on a loopback address.
    command:
      [icer, serve, --host, 0.0.0.0, --port, "8000", "--published-on=${ICER_ADDRESS:-127.0.0.1}"]
    ports:
      - ${ICER_ADDRESS:-127.0.0.1}:${ICER_PORT:-8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get("http://127.0.0.1:8000/healthz", trust_env=False).raise_for_status()
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *server
    command: [icer, worker]
    healthcheck:
      test: [CMD, icer, worker, --ping]
      interval: 30s
      timeout: 20s
      start_period: 60s

volumes:
  postgres:
  data:
