#!/bin/sh
# Installs conda-forge's OpenSearch and its Java into .tools/opensearch. Needs micromamba.
set -eu
prefix="$(cd "$(dirname "$0")/.." && pwd)/.tools/opensearch"
if [ -x "$prefix/bin/opensearch" ]; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "Install micromamba first." >&2
    exit 1
fi
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "opensearch=3"
