# Cutcard on PostgreSQL. Its settings go in the file .env beside this one: see docs/containers.md.
name: cutcard

x-cutcard: &cutcard
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment: &environment
    CUTCARD_DATABASE_URL: postgresql://cutcard@db/cutcard
    CUTCARD_PASSWORDS: ${CUTCARD_PASSWORDS:-on}
    CUTCARD_URL: ${CUTCARD_URL:-http://127.0.0.1:8021}
    PGPASSWORD: &password ${DATABASE_PASSWORD:?set it in deploy/.env}
  depends_on:
    db:
      condition: service_healthy
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local  # It rotates the log, which the default driver does not.

services:
  db:
    image: postgres:15-bookworm
    environment:
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
      - ./init-database.sql:/docker-entrypoint-initdb.d/cutcard.sql:ro
    shm_size: 256m
    healthcheck:
      # Over TCP, because the server that sets up a new volume answers on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 5s
      start_period: 60s
    logging: *logging
    restart: unless-stopped

  server:
    <<: *cutcard
    # A proxy on the host comes from an address that Docker chooses. The port is published on
    # loopback only. If you publish it more widely, give --proxy the proxy's address.
    command: [cutcard, serve, --host, 0.0.0.0, --proxy, 0.0.0.0/0]
    environment:
      <<: *environment
      CUTCARD_SSO_ISSUER: ${CUTCARD_SSO_ISSUER:-}
      CUTCARD_SSO_CLIENT_ID: ${CUTCARD_SSO_CLIENT_ID:-}
      CUTCARD_SSO_SECRET: ${CUTCARD_SSO_SECRET:-}
      CUTCARD_SSO_ROLE_CLAIM: ${CUTCARD_SSO_ROLE_CLAIM:-}
      CUTCARD_SSO_ROLES: ${CUTCARD_SSO_ROLES:-}
      CUTCARD_SSO_SCOPES: ${CUTCARD_SSO_SCOPES:-}
    ports: ["127.0.0.1:8021:8021"]
    volumes:
      - home:/var/lib/cutcard
      - scratch:/var/cache/cutcard
    restart: unless-stopped

  watcher:
    <<: *cutcard
    command: [cutcard, watch, /srv/cutcard-inbox]
    volumes:
      - home:/var/lib/cutcard
      - scratch:/var/cache/cutcard
      - type: bind
        source: ${INBOX:-/srv/cutcard-inbox}
        target: /srv/cutcard-inbox
        bind:
          create_host_path: false  # Docker would make it for root, and the watcher could not write.
    healthcheck:
      disable: true  # The image's check asks the server.
    stop_grace_period: 30s
    restart: unless-stopped

  # `up` leaves it out. Run it with `docker compose run --rm nightly`.
  nightly:
    <<: *cutcard
    profiles: [nightly]
    command: [cutcard-nightly]
    working_dir: /var/lib/cutcard-nightly
    volumes:
      - home:/var/lib/cutcard
      - scratch:/var/cache/cutcard
      - nightly:/var/lib/cutcard-nightly
    healthcheck:
      disable: true

volumes:
  database:
  home:
  nightly:
  scratch:
