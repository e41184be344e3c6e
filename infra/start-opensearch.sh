#!/bin/sh
# Runs one OpenSearch node on loopback, without authentication, until it is stopped.
# Usage: infra/start-opensearch.sh FOLDER [PORT]. Its data stays in FOLDER.
set -eu
prefix="$(cd "$(dirname "$0")/.." && pwd)/.tools/opensearch"
mkdir -p "${1:?usage: start-opensearch.sh FOLDER [PORT]}"
home="$(cd "$1" && pwd)"
cd "$home"

# A home of its own, since the server writes there and the package lacks two folders that it needs.
if [ ! -d bin ]; then
    cp -R "$prefix/libexec/opensearch/bin" "$prefix/libexec/opensearch/config" .
    for part in lib modules agent; do
        cp -Rl "$prefix/libexec/opensearch/$part" . 2>/dev/null || cp -Rn "$prefix/libexec/opensearch/$part" .
    done
    mkdir -p plugins extensions logs data tmp
fi

export OPENSEARCH_JAVA_HOME="$prefix/lib/jvm" OPENSEARCH_TMPDIR="$home/tmp"
export OPENSEARCH_JAVA_OPTS="${OPENSEARCH_JAVA_OPTS:--Xms512m -Xmx512m -XX:TieredStopAtLevel=1}"
set -- bin/opensearch -Ediscovery.type=single-node -Enetwork.host=127.0.0.1 -Ehttp.port="${2:-9200}" \
    -Etransport.port=0 -Ecluster.routing.allocation.disk.threshold_enabled=false

# The server refuses to run as root.
if [ "$(id -u)" = 0 ]; then
    chown -R 65534:65534 config logs data tmp
    exec setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
fi
exec "$@"
