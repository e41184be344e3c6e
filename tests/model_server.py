"""A stand-in for an OpenAI-compatible server, whose replies a test scripts."""

import asyncio
import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ragenta.schemas.requests import Generate, Message, ScoreYesNo
from ragenta.schemas.settings import Settings

KEY = "sk-very-secret-key"
TOP = {"Yes": -0.5, " yes": -2.0, "No": -1.5, "The": -6.0}
SCORE = ScoreYesNo("judge", (Message("user", "Is it?"),))
_PROBE_WORDS = ("Paris", "lighthouse", "smell of rain", "lost key")


def write(text="Hi", schema=None):
    return Generate("writer", (Message("user", text),), 20, schema)


def completion(text="Hello.", top=TOP, finish_reason="stop", usage=None, **message):
    listed = [{"token": token, "logprob": value} for token, value in (top or {}).items()]
    choice = {"message": {"content": text, **message}, "finish_reason": finish_reason}
    choice["logprobs"] = {"content": [{"top_logprobs": listed}]} if top else None
    counts = {"prompt_tokens": 7, "completion_tokens": 2} | (usage or {})
    return 200, {"choices": [choice], "usage": counts}


def prompt_of(body):
    return "\n".join(message["content"] for message in body["messages"])


class ModelServer(ThreadingHTTPServer):
    """A script takes a request's body, and returns a status, a body and perhaps headers."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.cards = [{"id": "house-model"}]
        # The replies to GET, by path.
        self.pages = {}
        # Every POST's body; those that are not the engine's own probes; the last's details.
        self.bodies, self.requests, self.headers, self.path = [], [], {}, ""
        self.script(lambda body: completion())

    def script(self, reply):
        self.on_probe = self.on_request = reply


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        pages = {"/v1/models": (200, {"data": self.server.cards})} | self.server.pages
        self._send(*pages.get(self.path, (404, {})))

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.bodies.append(body)
        server.headers, server.path = self.headers, self.path
        if self.path == "/tokenize":
            self._send(200, {"tokens": {"Yes": [1], "No": [2]}.get(body["prompt"], [8, 9])})
        elif self.path.startswith("/elsewhere"):
            self._send(404, {})
        elif any(word in str(body) for word in _PROBE_WORDS):
            self._send(*server.on_probe(body))
        else:
            server.requests.append(body)
            self._send(*server.on_request(body))

    def _send(self, status, body, headers=None):
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def running_server():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def model_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("ragenta.workers.engines.server._FIRST_WAIT", 0.001)
    with running_server() as server:
        yield server


def with_host(server, use, **overrides):
    from ragenta.tasks.profiles import with_preload
    from ragenta.workers.host import ModelHost

    async def run():
        options = {"engine": "openai", "base_url": server.url, "method": "ragenta", "cache": "off"}
        host = await ModelHost.start(with_preload(Settings(**options | overrides)))
        try:
            return await use(host)
        finally:
            await host.close()

    return asyncio.run(run())


def call(server, *requests, **overrides):
    replies = with_host(server, lambda host: asyncio.gather(*map(host.call, requests)), **overrides)
    return replies[0] if len(replies) == 1 else replies


def identities(server, **overrides):
    return with_host(server, lambda host: asyncio.sleep(0, host.identities()), **overrides)
