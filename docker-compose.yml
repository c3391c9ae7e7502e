# One machine's whole installation. docs/deploy.md says how to make `.env` and start it.
name: leafscout

x-s3-credentials: &s3-credentials
  AWS_ACCESS_KEY_ID: leafscout
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set it in .env}

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging: {driver: local}

x-leafscout: &leafscout
  <<: *service
  build: .
  init: true
  # Any further LEAFSCOUT_* settings.
  env_file: .env
  environment: &settings
    <<: *s3-credentials
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_DEFAULT_REGION: us-east-1
    LEAFSCOUT_DATABASE_URL: postgresql://leafscout:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/leafscout
    LEAFSCOUT_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    LEAFSCOUT_TOKEN: ${LEAFSCOUT_TOKEN:?set it in .env}
    # Where the links from `POST /uploads` lead.
    LEAFSCOUT_PUBLIC_S3_URL: ${LEAFSCOUT_PUBLIC_S3_URL:-http://127.0.0.1:8333}
  volumes: [cache:/home/leafscout/.cache]
  depends_on:
    migrate: {condition: service_completed_successfully}

# A first start downloads the DINOv2 backbones.
x-patient: &patient {interval: 30s, timeout: 20s, retries: 5, start_period: 15m, start_interval: 5s}

x-worker: &worker
  <<: *leafscout
  command: [worker]
  stop_grace_period: 15s
  healthcheck:
    <<: *patient
    test: [CMD, leafscout, alive, worker]

services:
  postgres:
    <<: *service
    image: postgres:18.6-alpine
    user: postgres
    shm_size: 1g
    command: [postgres, --shared_buffers=1GB, --work_mem=32MB, --max_wal_size=8GB]
    environment:
      POSTGRES_USER: leafscout
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:5432:5432"]
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      # Over TCP, which the image's first-run server does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=leafscout]
      interval: 5s
      retries: 24

  redis:
    <<: *service
    image: redis:8.8.0-alpine
    user: redis
    # It saves nothing: the ledger in Postgres sends lost messages again.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  seaweedfs:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    user: seaweed
    working_dir: /data
    entrypoint: [weed]
    # Only its S3 port asks for credentials, and opening that would open a gRPC port too. So it
    # listens on loopback alone, and the service `s3` reaches it through a socket in the volume.
    command:
      - server
      - -dir=.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.localSocket=s3.sock
      - -s3.port.iceberg=0
    environment:
      <<: *s3-credentials
      WEED_NOTIFICATION_WEBHOOK_ENABLED: "true"
      WEED_NOTIFICATION_WEBHOOK_ENDPOINT: http://ingest:8040/events
      WEED_NOTIFICATION_WEBHOOK_BEARER_TOKEN: ${LEAFSCOUT_TOKEN:?set it in .env}
      # With a key, its parts sign their calls to each other.
      WEED_JWT_FILER_SIGNING_KEY: ${S3_SECRET:?set it in .env}
    volumes: [photos:/data]
    healthcheck: &s3-answers
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      retries: 24

  s3:
    <<: *service
    image: alpine/socat:1.8.0.3
    # SeaweedFS's user, who owns the socket.
    user: "1000:1000"
    init: true
    working_dir: /data
    command: [-t, "300", "TCP-LISTEN:8333,bind=0.0.0.0,fork,reuseaddr,nodelay,backlog=128", "UNIX-CONNECT:s3.sock"]
    ports: ["127.0.0.1:8333:8333"]
    volumes: [photos:/data:ro]
    depends_on:
      seaweedfs: {condition: service_healthy}
    healthcheck: *s3-answers

  migrate:
    <<: *leafscout
    command: [up]
    restart: on-failure:5
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      s3: {condition: service_healthy}

  # The pages and the HTTP API. Give their public address as LEAFSCOUT_PAGES_URL in `.env`.
  ingest:
    <<: *leafscout
    command: [serve, --host, 0.0.0.0, --port, "8040"]
    ports: ["127.0.0.1:8040:8040"]
    healthcheck:
      <<: *patient
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8040/readyz')"]

  beat:
    <<: *leafscout
    command: [beat]
    healthcheck:
      <<: *patient
      test: [CMD, leafscout, alive, beat]

  worker:
    <<: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args: {TORCH: cu130, EXTRAS: "[gpu]"}
    environment:
      <<: *settings
      LEAFSCOUT_DEVICE: cuda
    deploy:
      resources:
        reservations:
          # The JPEG decoder in the GPU needs `video`.
          devices: [{driver: nvidia, count: all, capabilities: [gpu, compute, utility, video]}]

volumes:
  postgres:
  photos:
  cache:
