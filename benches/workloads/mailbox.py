"""Fills a mailbox with plain messages, and drains it, downloads included.

The clients share their cores with the hub. So each writes all downloads of a claim at once, and
reads of the answers only their status and length.
"""

import json
import re
import socket
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from .hub import TOKEN, WAIT_SECONDS_MAX, Hub
from .setup import Figures, Setup

CLIENTS = 4
BATCH = 250
DOCUMENT_BYTES = 4096
MAILBOX = "/api/v1/mailboxes/inbox"
CONTENT_LENGTH = re.compile(rb"\r\ncontent-length: (\d+)", re.IGNORECASE)


def request(method: str, path: str, body: str = "") -> str:
    return (
        f"{method} {path} HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer {TOKEN}\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    )


class Client:
    def __init__(self, connection: socket.socket):
        self.connection = connection
        self.buffer, self.start = b"", 0

    def receive(self) -> None:
        more = self.connection.recv(1 << 18)
        if not more:
            raise RuntimeError("the hub has closed a mailbox client's connection")
        self.buffer, self.start = self.buffer[self.start :] + more, 0

    def answer(self) -> bytes:
        while (end := self.buffer.find(b"\r\n\r\n", self.start)) < 0:
            self.receive()
        head, self.start = self.buffer[self.start : end], end + 4
        found = CONTENT_LENGTH.search(head)
        if not found or not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"a mailbox client was answered with {head!r}")
        length = int(found[1])
        while len(self.buffer) - self.start < length:
            self.receive()
        self.start += length
        return self.buffer[self.start - length : self.start]

    def post(self, path: str, body: str = "") -> Any:
        self.connection.sendall(request("POST", path, body).encode())
        return json.loads(self.answer())

    def drain(self) -> int:
        count = 0
        while items := self.post(f"{MAILBOX}/claim?limit={BATCH}")["items"]:
            downloads = "".join(request("GET", item["payload_url"]) for item in items)
            self.connection.sendall(downloads.encode())
            if any(len(self.answer()) != DOCUMENT_BYTES for _ in items):
                raise RuntimeError("a download from the mailbox has the wrong size")
            leases = [item["lease"] for item in items]
            count += len(
                self.post(f"{MAILBOX}/acknowledge", json.dumps({"leases": leases}))["settled"]
            )
        return count


def drain(address: tuple[str, int]) -> tuple[int, float]:
    """Gives the count, and the client's CPU seconds."""
    started = time.process_time()
    with socket.create_connection(address, WAIT_SECONDS_MAX) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return Client(connection).drain(), time.process_time() - started


def mailbox(setup: Setup) -> Figures:
    """Both rates last until the catalog has caught up."""
    with Hub(setup, setup.partner() + setup.target("mailbox")) as hub:
        arrived = hub.load("--profile", "plain", *setup.busy(), until="in_progress")
        started, cpu = time.perf_counter(), hub.cpu_seconds()
        # As threads, the clients would wait for each other at Python's interpreter lock.
        with ProcessPoolExecutor(CLIENTS) as clients:
            drained = list(clients.map(drain, [(hub.host, hub.api_port)] * CLIENTS))
        count = sum(count for count, _ in drained)
        if count != arrived["ok"]:
            raise RuntimeError(f"of {arrived['ok']} messages, {count} were acknowledged")
        hub.wait_for(count, "delivered")
        seconds = time.perf_counter() - started
        return {
            "arrival_rate": arrived["per_second"],
            "rate": count / seconds,
            "cpu_ms": (hub.cpu_seconds() - cpu) * 1000 / count,
            "client_percent": sum(used for _, used in drained) * 100 / seconds,
        }
