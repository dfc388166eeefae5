"""An HTTP server before MinIO, with which a test refuses, changes or interrupts S3 requests."""

import contextlib
import http.client
import http.server
import re
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, Self

from botocore.auth import S3SigV4Auth  # type: ignore[import-not-found]
from botocore.awsrequest import AWSRequest  # type: ignore[import-not-found]
from botocore.credentials import Credentials  # type: ignore[import-not-found]

import wire
from servers import Minio

RENEWED_HEADERS = ("host", "authorization", "x-amz-date", "x-amz-content-sha256")


class Request(NamedTuple):
    """A rule may change `headers`, whose names are in lower case."""

    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    minio: Minio

    def forward(self) -> wire.Reply:
        return wire.exchange(self.method, self._url(), wire.Entity(self._signed(), self.body))

    def forward_and_hang_up(self, after_seconds: float) -> None:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.minio.port)) as to:
            to.request(self.method, self.path, self.body, self._signed())
            time.sleep(after_seconds)

    def _url(self) -> str:
        return f"http://127.0.0.1:{self.minio.port}{self.path}"

    def _signed(self) -> dict[str, str]:
        headers = {k: v for k, v in self.headers.items() if k not in RENEWED_HEADERS}
        signed = AWSRequest(self.method, self._url(), headers, self.body)
        keys = Credentials(self.minio.access_key, self.minio.secret_key)
        S3SigV4Auth(keys, "s3", self.minio.region).add_auth(signed)
        return dict(signed.headers)


# Without a reply, the connection is closed.
Rule = Callable[[Request], wire.Reply | None]


def refusal(status: int, code: str) -> Rule:
    body = f"<Error><Code>{code}</Code><Message>no</Message></Error>".encode()
    return lambda _: wire.Reply(status, wire.Entity({}, body))


def without_conditions(request: Request) -> wire.Reply:
    request.headers.pop("if-none-match", None)
    request.headers.pop("if-match", None)
    return request.forward()


class Gateway(http.server.ThreadingHTTPServer):
    """A context manager. The first rule whose pattern matches `METHOD PATH` answers a request."""

    request_queue_size = 128

    def __init__(self, minio: Minio) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.minio = minio
        self.rules: dict[str, Rule] = {}
        self.requests: list[str] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def once(self, pattern: str, rule: Rule) -> None:
        def apply(request: Request) -> wire.Reply | None:
            return rule(request) if self.rules.pop(pattern, None) else request.forward()

        self.rules[pattern] = apply

    def count(self, pattern: str) -> int:
        return sum(bool(re.search(pattern, line)) for line in self.requests)


class _Handler(http.server.BaseHTTPRequestHandler):
    server: Gateway

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def answer(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) != length:
            return
        line = f"{self.command} {self.path}"
        self.server.requests.append(line)
        rules = [rule for it, rule in self.server.rules.copy().items() if re.search(it, line)]
        request = Request(self.command, self.path, headers, body, self.server.minio)
        if reply := (rules[0] if rules else Request.forward)(request):
            self.send_response_only(reply.status)
            for name, value in reply.entity.headers.items():
                if name.lower() not in ("transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else reply.entity.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer  # noqa: N815
