# docker compose up                            one server on SQLite, at http://localhost:8000
# docker compose --profile replicas up nginx   two replicas on PostgreSQL, at http://localhost:8080

x-environment: &environment
  FAIRSLATE_API_KEY: ${FAIRSLATE_API_KEY:-}
  FAIRSLATE_ADMIN_KEY: ${FAIRSLATE_ADMIN_KEY:-}
  # Safe only because the ports are published on 127.0.0.1. Set an admin key before you publish them elsewhere.
  FAIRSLATE_ALLOW_KEYLESS_WRITES: "true"

x-server: &server
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

x-replica: &replica
  <<: *server
  profiles: [replicas]
  environment:
    <<: *environment
    FAIRSLATE_DATABASE_URL: postgresql://fairslate@postgres/fairslate
    PGPASSWORD: ${POSTGRES_PASSWORD:-fairslate}  # not in the URL, where some characters would need escaping
  depends_on:
    postgres: {condition: service_healthy}

services:
  fairslate:
    <<: *server
    environment: *environment
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]

  replica-1: *replica
  replica-2: *replica

  postgres:
    profiles: [replicas]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: fairslate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-fairslate}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fairslate]
      interval: 2s
      retries: 30

  nginx:
    profiles: [replicas]
    image: nginx:1.28
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on:
      replica-1: {condition: service_healthy}
      replica-2: {condition: service_healthy}

volumes:
  data:
  postgres:
