# Three nodes behind a load balancer, with PostgreSQL and MinIO. It is for trying a cluster out: on
# one machine it outlasts the loss of a node, but not that of the machine. See docs/cluster.md.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 16) MINIO_PASSWORD=$(openssl rand -hex 16)
#   export CONSIGN_CLUSTER_SECRET=$(openssl rand -hex 32) CONSIGN_ADMIN_TOKEN=$(openssl rand -hex 32)
#   docker compose -f packaging/compose.yaml up --build --detach
#   docker compose -f packaging/compose.yaml logs | grep 'Log in'
#
# Keep those values: every later command needs the same ones, and the keys in the database cannot be
# read without the secret. The console is at http://127.0.0.1:4081/, and partners post to port 4080.
name: consign

x-node-environment: &node-environment
  # The two servers publish no port, so only this project's network sees the plain traffic.
  CONSIGN_CLUSTER: postgres://consign:${POSTGRES_PASSWORD:?set it to letters and digits, since it goes into a URL}@postgres/consign?sslmode=disable
  CONSIGN_BLOBS: s3://consign
  CONSIGN_CLUSTER_SECRET: ${CONSIGN_CLUSTER_SECRET:?set it to 16 characters or more}
  CONSIGN_ADMIN_TOKEN: ${CONSIGN_ADMIN_TOKEN:?set it to a long random text}
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_ALLOW_HTTP: "true"
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: consign
  AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?set it to 8 characters or more}

x-node: &node
  build:
    context: ..
    dockerfile: packaging/Dockerfile
  command: [serve]
  # The first run's configuration names /data/inbox and /data/outbox, and all nodes must see the same
  # files there. The rest of /data is each node's own scratch space.
  volumes:
    - inbox:/data/inbox
    - outbox:/data/outbox
  depends_on:
    postgres: { condition: service_healthy }
    minio: { condition: service_healthy }
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 30s

services:
  node1:
    <<: *node
    environment: { <<: *node-environment, CONSIGN_NODE: node1 }
  node2:
    <<: *node
    environment: { <<: *node-environment, CONSIGN_NODE: node2 }
  node3:
    <<: *node
    environment: { <<: *node-environment, CONSIGN_NODE: node3 }

  balancer:
    image: haproxy:3.2
    volumes:
      - ./haproxy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    ports:
      - "4080:4080"
      - "127.0.0.1:4081:4081"
    cap_drop: [ALL]
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: consign
      POSTGRES_DB: consign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
    # Parallel queries need more than a container's 64 MB.
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that sets the database up listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, consign]
      interval: 2s
      retries: 60
    restart: unless-stopped

  minio:
    image: quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z
    # A directory at the top of its drive is a bucket.
    entrypoint: [sh, -c, mkdir -p /data/consign && exec minio server /data]
    environment:
      MINIO_ROOT_USER: consign
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes:
      - minio:/data
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      retries: 60
    restart: unless-stopped

volumes:
  inbox:
  outbox:
  postgres:
  minio:
