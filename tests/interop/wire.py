"""HTTP on loopback: a client, and a server that stands for a partner."""

import contextlib
import http.client
import http.server
import queue
import threading
from typing import NamedTuple
from urllib.parse import urlsplit

TIMEOUT_SECONDS = 30


class Entity(NamedTuple):
    headers: dict
    body: bytes

    def header(self, name):
        return next((v for k, v in self.headers.items() if k.lower() == name.lower()), None)

    def __bytes__(self):
        lines = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        return f"{lines}\r\n".encode() + self.body


def exchange(method, url, headers=None, body=None):
    """Returns the status and the reply."""
    to = urlsplit(url)
    connection = http.client.HTTPConnection(to.netloc, timeout=TIMEOUT_SECONDS)
    with contextlib.closing(connection):
        connection.request(method, to.path + (to.query and f"?{to.query}"), body, headers or {})
        reply = connection.getresponse()
        return reply.status, Entity(dict(reply.getheaders()), reply.read())


def post(url, entity):
    status, reply = exchange("POST", url, entity.headers, entity.body)
    assert status == 200, reply
    return reply


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = Entity(dict(self.headers), self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.put(request)
        receipt = self.server.answer(request)
        receipt_url = request.header("Receipt-Delivery-Option")
        reply = receipt if receipt and not receipt_url else Entity({}, b"")
        self.send_response_only(200)
        for name, value in (reply.headers | {"Content-Length": len(reply.body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)
        if receipt and receipt_url:
            post(receipt_url, receipt)


class Listener(http.server.ThreadingHTTPServer):
    """Keeps each request, and returns or posts the receipt that `answer` makes of it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/as2"
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.requests = queue.SimpleQueue()
        self.answer = lambda _request: None

    def next_request(self):
        return self.requests.get(timeout=TIMEOUT_SECONDS)

    def receipt_for(self, mix, reply):
        """The receipt that a message of this mix got, in `reply` or later."""
        assert bool(reply.body) == (mix.receipt == "sync"), reply
        return self.next_request() if mix.receipt == "async" else reply
