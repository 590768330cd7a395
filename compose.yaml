# See docs/operating.md. It needs homeroom.yaml, and .env with POSTGRES_PASSWORD.
x-homeroom: &homeroom
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    HOMEROOM_DATABASE_URL: postgresql://homeroom@database/homeroom
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
  volumes:
    - home:/home/homeroom
    - type: bind
      source: ./homeroom.yaml
      target: /home/homeroom/homeroom.yaml
      read_only: true
      bind: {create_host_path: false}
  depends_on:
    database: {condition: service_healthy}

services:
  serve:
    <<: *homeroom
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:3000/healthz')"]
      start_period: 10m # The first start may download a model.

  worker:
    <<: *homeroom
    command: [worker]
    deploy: {replicas: 2}

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: homeroom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, homeroom]
      interval: 2s
      retries: 30

volumes:
  home:
  database:
