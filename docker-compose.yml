# Earshot on one machine. docs/deploy.md says how to make the three secrets that it needs.

x-environment: &environment
  EARSHOT_CONFIG: /etc/earshot/earshot.yaml
  EARSHOT_REDIS_URL: redis://:${REDIS_PASSWORD:?see docs/deploy.md}@redis:6379
  EARSHOT_METRICS_PORT: "4702"

x-healthcheck: &healthcheck
  interval: 10s
  timeout: 5s
  start_period: 10s

x-earshot: &earshot
  build: .
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 15s
  volumes:
    # Many editors save by replacing the file, which a container would not see if only the file were mounted.
    - ./deploy:/etc/earshot:ro
  depends_on:
    redis:
      condition: service_healthy

services:
  balancer:
    image: haproxy:3.2-alpine
    restart: unless-stopped
    ports:
      - "4700:4700"
    volumes:
      - ./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    networks:
      default:
        ipv4_address: &balancer 172.30.47.2
    ulimits: &many-sockets
      nofile: 262144
    depends_on: [gateway]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:4700/readyz"]

  gateway:
    <<: *earshot
    command: [gateway]
    deploy:
      replicas: 2
    environment:
      <<: *environment
      EARSHOT_TOKEN_SECRET: ${EARSHOT_TOKEN_SECRET:?see docs/deploy.md}
      EARSHOT_TRUSTED_PROXIES: *balancer
    ulimits: *many-sockets
    healthcheck:
      <<: *healthcheck
      test: [CMD, node, -e, "fetch('http://127.0.0.1:4700/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]

  admin:
    <<: *earshot
    command: [admin]
    ports:
      - "127.0.0.1:4701:4701"
    environment:
      <<: *environment
      EARSHOT_ADMIN_KEY: ${EARSHOT_ADMIN_KEY:?see docs/deploy.md}
    healthcheck:
      <<: *healthcheck
      test: [CMD, node, -e, "fetch('http://127.0.0.1:4701/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]

  worker:
    <<: *earshot
    command: [worker]
    environment: *environment
    healthcheck:
      <<: *healthcheck
      test: [CMD, node, -e, "fetch('http://127.0.0.1:4702/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - ${REDIS_MAXMEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?see docs/deploy.md}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see docs/deploy.md}
    volumes:
      - redis:/data
    healthcheck:
      <<: *healthcheck
      interval: 2s
      retries: 30
      test: [CMD, redis-cli, -e, ping]

networks:
  default:
    ipam:
      config:
        # The balancer's address lies outside the range that other containers are given, so only it is trusted.
        - subnet: 172.30.47.0/24
          ip_range: 172.30.47.128/25

volumes:
  redis:
