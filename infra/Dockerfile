# From the repository's root:  docker build -f infra/Dockerfile -t ragenta-batch .
# For a machine without a GPU, or with a model server of its own, add:  --build-arg EXTRAS=
FROM python:3.12-slim-bookworm

# Triton compiles vLLM's kernel launchers when the engine starts, and on arm64 some libraries are
# built from C++ source. KubeRay's probes may use wget. Tesseract reads scanned documents.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ tesseract-ocr tini wget \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv==0.14.0

ENV UV_PROJECT_ENVIRONMENT=/opt/ragenta \
    UV_PYTHON_DOWNLOADS=never \
    UV_NO_CACHE=1 \
    PATH=/opt/ragenta/bin:$PATH

# The libraries go first, so that a change to the source rebuilds only the last, small layer.
ARG EXTRAS="--extra=vllm"
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project ${EXTRAS}

COPY . .
# KubeRay submits through Ray's job server, which is an extra.
RUN uv pip install --python /opt/ragenta --no-deps . \
    && uv pip install --python /opt/ragenta "ray[default]"

# Ray's head asks cloud metadata addresses unless it finds this file.
RUN useradd --create-home --uid 1000 ragenta \
    && echo '{}' > /home/ragenta/ray_bootstrap_config.yaml \
    && install --directory --owner ragenta /home/ragenta/.cache /home/ragenta/.prefect

# `ray start` and `prefect server start` do not import ragenta, which would set most of these.
# With statistics off Ray's head still posts one report, unless its address is no URL.
ENV DO_NOT_TRACK=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=off \
    VLLM_NO_USAGE_STATS=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

USER 1000
WORKDIR /home/ragenta
ENTRYPOINT ["tini", "--"]
CMD ["ragenta", "--help"]
