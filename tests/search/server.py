"""A small JSON server on loopback that can be told to misbehave."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    arrived: float

    @property
    def path(self):
        return self.target.partition("?")[0]


class Server:
    """`answer` returns a status, a JSON value and perhaps headers."""

    def __init__(self, tls=None):
        self.requests = []
        self._faults = []
        self._lock = threading.Lock()
        self._tls = tls
        self._port = 0
        self.start()
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def answer(self, request):
        raise NotImplementedError

    def inject(self, path, fault, times=1):
        """`fault(request)` answers in place of the server, for paths with this ending."""
        self._faults.append([path, fault, times])

    def heal(self):
        self._faults.clear()

    def sent_to(self, path):
        return [request for request in self.requests if request.path.endswith(path)]

    def start(self):
        server = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                request = Request(self.command, self.path, self.headers, body, time.monotonic())
                status, content, *headers = server._dispatch(request)
                data = b"" if self.command == "HEAD" else json.dumps(content).encode()
                with suppress(OSError):  # The client may have timed out.
                    self.send_response(status)
                    own = {"content-type": "application/json", "content-length": len(data)}
                    for name, value in (own | dict(*headers)).items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(data)

            do_GET = do_POST = do_PUT = do_HEAD = do_DELETE = respond

            def log_message(self, *_):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 128

        self._http = Listener(("127.0.0.1", self._port), Handler)
        self._port = self._http.server_port
        if self._tls:
            self._http.socket = self._tls.wrap_socket(self._http.socket, server_side=True)
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()

    def _dispatch(self, request):
        handle = self.answer
        with self._lock:
            self.requests.append(request)
            for fault in self._faults:
                if request.path.endswith(fault[0]) and fault[2] > 0:
                    handle, fault[2] = fault[1], fault[2] - 1
                    break
        return handle(request)
