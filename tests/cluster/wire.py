"""HTTP on loopback: a client, and a server that stands for a partner or a back end."""

import contextlib
import http.client
import http.server
import json
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

TIMEOUT_SECONDS = 60
# What a request raises when its server is killed, frozen or not listening.
NO_ANSWER = (OSError, http.client.HTTPException)


class Entity(NamedTuple):
    headers: Mapping[str, str]
    body: bytes

    def header(self, name: str) -> str | None:
        return next((v for k, v in self.headers.items() if k.lower() == name.lower()), None)


class Reply(NamedTuple):
    status: int
    entity: Entity = Entity({}, b"")

    def json(self) -> Any:
        return json.loads(self.entity.body)


def exchange(
    method: str, url: str, entity: Entity | None = None, timeout: float = TIMEOUT_SECONDS
) -> Reply:
    to = urlsplit(url)
    headers, body = entity or ({}, None)
    with contextlib.closing(http.client.HTTPConnection(to.netloc, timeout=timeout)) as connection:
        connection.request(method, to.path + (to.query and f"?{to.query}"), body or None, headers)
        reply = connection.getresponse()
        return Reply(reply.status, Entity(dict(reply.getheaders()), reply.read()))


class Endpoint(http.server.ThreadingHTTPServer):
    """A context manager that gives each complete POST to `answer`, on a thread of its own."""

    request_queue_size = 128

    def __init__(self, answer: Callable[[Entity], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}/"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    server: Endpoint

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", -1))
        body = self.rfile.read(max(length, 0))
        if len(body) != length:
            return
        status, entity = self.server.answer(Entity(dict(self.headers), body))
        self.send_response_only(status)
        for name, value in entity.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(entity.body)))
        self.end_headers()
        self.wfile.write(entity.body)
