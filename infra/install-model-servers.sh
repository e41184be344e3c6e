#!/bin/sh
# Installs conda-forge's CPU builds of llama.cpp and Ollama into .tools, for the tests of the
# `openai` engine. Needs micromamba.
set -eu
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
if ! command -v micromamba >/dev/null; then
    echo "Install micromamba first, or put llama-server and ollama on your PATH." >&2
    exit 1
fi
for package in llama.cpp ollama; do
    if [ ! -d "$tools/$package/bin" ]; then
        micromamba create --yes --quiet --prefix "$tools/$package" --override-channels \
            --channel conda-forge "$package=*=cpu*"
    fi
done
