"""A real OpenSearch server on loopback, and a proxy for putting faults in front of it."""

import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import httpx

from tests.search.server import Server

_ROOT = Path(__file__).parents[2]
IS_INSTALLED = (_ROOT / ".tools" / "opensearch" / "bin" / "opensearch").exists()


class OpenSearchServer:
    """`stop()` and `start()` again make a restart: the port and the data stay."""

    def __enter__(self):
        # Not under pytest's folder, which the server's own user may not enter.
        self._folder = Path(tempfile.mkdtemp(prefix="opensearch-"))
        self._folder.chmod(0o755)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.http.close()
        shutil.rmtree(self._folder)

    def start(self):
        log = self._folder / "output.log"
        with log.open("w") as output:
            command = [_ROOT / "infra" / "start-opensearch.sh", self._folder, str(self._port)]
            self._process = subprocess.Popen(command, stdout=output, stderr=output)
        give_up = time.monotonic() + 240
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > give_up:
                self.stop()
                raise RuntimeError(f"OpenSearch did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.2)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _is_ready(self):
        try:
            return self.http.get("/_cluster/health?wait_for_status=yellow&timeout=1s").is_success
        except httpx.TransportError:
            return False


class Proxy(Server):
    def __init__(self, server, tls=None):
        self._server = server
        # Returns the refusal of a request, if any.
        self.guard = lambda request: None
        super().__init__(tls)

    def answer(self, request):
        if refusal := self.guard(request):
            return refusal
        headers = {"content-type": request.headers.get("content-type", "application/json")}
        reply = self._server.http.request(
            request.method, request.target, content=request.body, headers=headers
        )
        return reply.status_code, reply.json() if reply.content else None
