#!/bin/sh
# Installs conda-forge's MinIO server into .tools/minio, for the tests of S3. Needs micromamba.
set -eu
prefix="$(cd "$(dirname "$0")/.." && pwd)/.tools/minio"
if [ -x "$prefix/bin/minio" ]; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "Install micromamba first, or put a minio program on your PATH." >&2
    exit 1
fi
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge minio-server
