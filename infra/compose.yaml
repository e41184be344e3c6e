# The whole stack on one machine: S3, a Prefect server, and a schedule that answers every file
# put under s3://ragenta/questions. docs/clusters.md has the commands.
name: ragenta

x-image: &image
  image: ragenta-batch
  pull_policy: never

services:
  s3:
    # MinIO no longer publishes images. This is conda-forge's build, which the tests use too.
    build:
      dockerfile_inline: |
        FROM mambaorg/micromamba:2
        RUN micromamba install --yes --name base --channel conda-forge minio-server \
            && mkdir -p /home/mambauser/data/ragenta
    command: [minio, server, /home/mambauser/data]
    environment:
      MINIO_ROOT_USER: ragenta
      MINIO_ROOT_PASSWORD: ${S3_PASSWORD:?Set S3_PASSWORD, of 8 characters or more}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["s3:/home/mambauser/data"]
    restart: unless-stopped

  prefect:
    <<: *image
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: ragenta:${PREFECT_PASSWORD:?Set PREFECT_PASSWORD}
      PREFECT_UI_API_URL: http://127.0.0.1:4200/api
      # The server unpacks its UI, and cannot write to the installed package.
      PREFECT_UI_STATIC_DIRECTORY: /home/ragenta/.prefect/ui
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/home/ragenta/.prefect"]
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:4200/api/health"]
      interval: 5s
      start_period: 2m
    restart: unless-stopped

  ragenta:
    <<: *image
    build:
      context: ..
      dockerfile: infra/Dockerfile
    command:
      - ragenta
      - serve
      - s3://ragenta/questions
      - --out=s3://ragenta/runs
      - --corpus=/documents
      - --cron=${CRON:-*/5 * * * *}
    environment:
      AWS_ENDPOINT_URL: http://s3:9000
      AWS_ACCESS_KEY_ID: ragenta
      AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?}
      AWS_DEFAULT_REGION: us-east-1
      AWS_EC2_METADATA_DISABLED: "true"
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: ragenta:${PREFECT_PASSWORD:?}
      HF_TOKEN:
      RAGENTA_MODEL:
    volumes:
      - ${DOCUMENTS:?Set DOCUMENTS to the full path of your corpus folder}:/documents:ro
      - cache:/home/ragenta/.cache
    # For Ray's object store and vLLM's tensor parallelism.
    shm_size: 4gb
    stop_grace_period: 1m
    depends_on:
      s3: {condition: service_started}
      prefect: {condition: service_healthy}
    restart: unless-stopped

volumes:
  s3:
  prefect:
  cache:
