#!/bin/sh
# Installs what a user would build instead, for `python -m benchmarks.peer`: Haystack in an
# environment of its own at .tools/peer, and llama.cpp's server.
set -eu
cd "$(dirname "$0")/.."
uv=$(command -v uv || echo .tools/uv/bin/uv)
[ -d .tools/peer ] || "$uv" venv --quiet --python .venv/bin/python .tools/peer
"$uv" pip install --quiet --no-config --python .tools/peer \
    haystack-ai==3.4.1 sentence-transformers-haystack==2.0.0 pypdf
infra/install-model-servers.sh
