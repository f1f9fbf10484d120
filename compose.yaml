# Two of each role behind nginx. docs/operators/deploying.md says what to put in .env and deploy/tls/.
name: aevatar-connect

x-gateway: &gateway
  build: .
  # Every other setting in .env reaches the gateway too.
  env_file: .env
  environment:
    AEVATAR_PUBLIC_URL: ${AEVATAR_PUBLIC_URL:?set it in .env to the https address that people use}
    NYXID_URL: ${NYXID_URL:?set it in .env}
    SECRET_KEY: ${SECRET_KEY:?set it in .env, as docs/operators/deploying.md shows}
    VAULT_KEYS: ${VAULT_KEYS:?set it in .env, as docs/operators/deploying.md shows}
    DATABASE_URL: postgresql://aevatar:${POSTGRES_PASSWORD:-}@postgresql/aevatar
    BROKER_URL: redis://redis:6379/0
  volumes:
    - files:/data/files
  depends_on:
    postgresql:
      condition: service_healthy
    redis:
      condition: service_started
  deploy:
    replicas: 2
  init: true
  restart: unless-stopped
  # Just over what a role gives its longest call: AEVATAR_PROXY_TIMEOUT and 30 s.
  stop_grace_period: 400s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  web:
    <<: *gateway
    command: [serve, --only, web, --host, 0.0.0.0]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/healthz")
      interval: 10s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *gateway
    command: [serve, --only, worker]

  scheduler:
    <<: *gateway
    command: [serve, --only, scheduler]

  proxy:
    image: nginx:1.28
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/nginx.conf:ro
      - ./deploy/tls:/etc/nginx/tls:ro
    depends_on:
      web:
        condition: service_healthy
    restart: unless-stopped

  postgresql:
    image: postgres:15
    environment:
      POSTGRES_USER: aevatar
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as docs/operators/deploying.md shows}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that first sets the database up listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, aevatar]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7
    # It holds only ids, and a sweep queues again whatever it loses.
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  database:
  files:
