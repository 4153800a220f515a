"""A load balancer on loopback that drops, delays and repeats the requests it is told to."""

import http.client
import itertools
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

MISHAPS = ("drop request", "drop answer", "delay request", "repeat request")
_BROKEN = (OSError, http.client.HTTPException)


class Mishap(NamedTuple):
    kind: str
    path: str
    """It befalls the next write whose path starts so."""
    seconds: float


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, ports: list[int], count: Callable[[str], None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.ports = itertools.cycle(ports)
        self.armed: list[Mishap] = []
        self._count = count
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def take(self, path: str) -> Mishap | None:
        with self._lock:
            if mishap := next((one for one in self.armed if path.startswith(one.path)), None):
                self.armed.remove(mishap)
                self._count(mishap.kind)
            return mishap


class _Handler(BaseHTTPRequestHandler):
    server: Proxy

    def handle(self) -> None:
        with suppress(*_BROKEN):  # the client sees its connection close
            super().handle()

    def do_GET(self) -> None:
        body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(body) < length:
            return
        mishap = self.server.take(self.path) if self.command != "GET" else None
        if not mishap or mishap.kind == "repeat request":
            self._answer(*self._forward(body))
        if mishap and mishap.kind in ("delay request", "repeat request"):
            # The client has gone on by the time this arrives, so it comes after its own retry.
            threading.Thread(target=self._forward_late, args=(body, mishap.seconds), daemon=True).start()
        if mishap and mishap.kind == "drop answer":
            self._forward(body)

    do_POST = do_PUT = do_GET

    def log_message(self, *_: object) -> None:
        pass

    def _forward(self, body: bytes) -> tuple[http.client.HTTPResponse, bytes]:
        with closing(http.client.HTTPConnection("127.0.0.1", next(self.server.ports), timeout=120)) as replica:
            replica.request(self.command, self.path, body, dict(self.headers))
            answer = replica.getresponse()
            return answer, answer.read()

    def _forward_late(self, body: bytes, seconds: float) -> None:
        time.sleep(seconds)
        with suppress(*_BROKEN):
            self._forward(body)

    def _answer(self, answer: http.client.HTTPResponse, content: bytes) -> None:
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
