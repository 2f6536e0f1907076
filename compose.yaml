# A lab's server. It needs two secrets in .env: see docs/operations.md.
name: lstmtd

x-node: &node
  build: .
  init: true
  restart: unless-stopped
  volumes: ["certificates:/certificates:ro"]
  environment: &cluster
    LSTMTD_SCHEDULER: tls://scheduler:8786
    LSTMTD_CERTIFICATES: /certificates
  depends_on: &certified
    certificates: {condition: service_completed_successfully}
  healthcheck: {disable: true}

services:
  api:
    build: .
    init: true
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["certificates:/certificates:ro", "data:/data"]
    environment:
      <<: *cluster
      LSTMTD_API_KEY: ${LSTMTD_API_KEY:?set it in .env}
      LSTMTD_DATABASE_URL: postgresql://lstmtd@database/lstmtd
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    depends_on:
      <<: *certified
      database: {condition: service_healthy}
    stop_grace_period: 30s

  database:
    image: postgres:17
    restart: unless-stopped
    volumes: ["database:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: lstmtd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, lstmtd]
      interval: 2s
      retries: 30

  certificates:
    build: .
    volumes: ["certificates:/certificates"]
    entrypoint: [sh, -c, "test -s /certificates/member.pem || lstmtd cluster certificates /certificates"]
    healthcheck: {disable: true}

  scheduler:
    <<: *node
    command: [cluster, scheduler, --host, scheduler]

  worker:
    <<: *node
    command: [cluster, worker]
    cpus: ${WORKER_CPUS:-1}  # it starts a process for each

volumes:
  certificates:
  data:
  database:
