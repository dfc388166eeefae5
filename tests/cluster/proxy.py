"""A TCP proxy between one node and one server, which can fail as a network does."""

import contextlib
import re
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Self

from servers import WAIT_SECONDS_MAX, free_port

CHUNK_BYTES = 256 * 1024


@dataclass
class Interception:
    """What happens to the node's next call of an SQL function, or next request with `pattern`.

    With `is_delayed`, the call waits in the proxy until `released` is set, even if the node has
    given up by then. Otherwise it goes through, its answer is dropped, and the node is cut off.
    """

    is_delayed: bool = False
    function: str = "commit"
    # For a server other than PostgreSQL: a regular expression, to be found in one chunk.
    pattern: str | None = None
    caught: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)
    # The server has answered the call or closed its connection.
    ended: threading.Event = field(default_factory=threading.Event)
    _claimed: threading.Lock = field(default_factory=threading.Lock)

    def claim(self, query: str) -> bool:
        """True for one call only, however many proxies watch for it."""
        pattern = rf"\b{self.function}\(" if self.pattern is None else self.pattern
        is_match = re.search(pattern, query) is not None
        return is_match and self._claimed.acquire(blocking=False)


class Proxy:
    """A context manager that listens on `port`."""

    def __init__(self, server_port: int, *, is_postgres: bool = False) -> None:
        self.server_port = server_port
        self.is_postgres = is_postgres
        self.port = free_port()
        self.listener = socket.create_server(("127.0.0.1", self.port), backlog=128)
        self.lock = threading.Lock()
        self.connections: set[_Connection] = set()
        self.interception: Interception | None = None
        self.is_refusing = False
        self.is_losing_answers = False
        self.flowing = threading.Event()
        self.flowing.set()

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.reset_connections()
        self.flowing.set()

    @contextlib.contextmanager
    def silenced(self) -> Iterator[None]:
        """Nothing passes and nobody is told. Afterwards it all arrives, as TCP would resend it."""
        self.flowing.clear()
        try:
            yield
        finally:
            self.flowing.set()

    @contextlib.contextmanager
    def refusing(self) -> Iterator[None]:
        """Open connections are reset, and so are new ones."""
        self.is_refusing = True
        self.reset_connections()
        try:
            yield
        finally:
            self.is_refusing = False

    def lose_answer(self, pattern: str = "") -> Interception:
        """The next request with `pattern` goes through, and a reset takes the place of its answer."""
        self.interception = Interception(pattern=pattern)
        return self.interception

    @contextlib.contextmanager
    def losing_answers(self) -> Iterator[None]:
        """Requests go through and no answer comes back. Afterwards all connections are reset."""
        self.is_losing_answers = True
        try:
            yield
        finally:
            self.reset_connections()
            self.is_losing_answers = False

    def reset_connections(self) -> None:
        with self.lock:
            connections = list(self.connections)
        for connection in connections:
            connection.reset_node()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                node, _ = self.listener.accept()
                threading.Thread(target=self._serve, args=[node], daemon=True).start()

    def _serve(self, node: socket.socket) -> None:
        with node, socket.socket() as server:
            connection = _Connection(self, node, server)
            with self.lock:
                self.connections.add(connection)
            self.flowing.wait()
            if self.is_refusing or server.connect_ex(("127.0.0.1", self.server_port)):
                connection.reset_node()
            else:
                connection.relay()
            with self.lock:
                self.connections.remove(connection)


class _Connection:
    def __init__(self, proxy: Proxy, node: socket.socket, server: socket.socket) -> None:
        self.proxy = proxy
        self.node = node
        self.server = server
        self.interception: Interception | None = None
        for end in (node, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def relay(self) -> None:
        answers = threading.Thread(target=self._relay_answers, daemon=True)
        answers.start()
        with contextlib.suppress(OSError):
            self._relay_requests()
        self.proxy.flowing.wait()
        with contextlib.suppress(OSError):
            self.server.shutdown(socket.SHUT_WR)
        # The node gets its reset only once the socket is closed.
        self.node.close()
        answers.join(WAIT_SECONDS_MAX)

    def reset_node(self) -> None:
        with contextlib.suppress(OSError):
            self.node.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            # This wakes the thread that closes the socket, unless that holds a call back.
            self.node.shutdown(socket.SHUT_RDWR if self.interception else socket.SHUT_RD)

    def _relay_requests(self) -> None:
        reader = _QueryReader(self._intercept) if self.proxy.is_postgres else None
        while chunk := self.node.recv(CHUNK_BYTES):
            if reader:
                reader.feed(chunk)
            elif (armed := self.proxy.interception) and armed.pattern is not None:
                self._intercept(chunk.decode("latin-1"))
            self.proxy.flowing.wait()
            self.server.sendall(chunk)

    def _intercept(self, query: str) -> None:
        interception = self.proxy.interception
        if interception and interception.claim(query):
            self.interception = interception
            interception.caught.set()
            if interception.is_delayed:
                interception.released.wait(WAIT_SECONDS_MAX)

    def _relay_answers(self) -> None:
        has_lost_answer = False
        with contextlib.suppress(OSError):
            while chunk := self.server.recv(CHUNK_BYTES):
                if self.interception:
                    break
                has_lost_answer |= self.proxy.is_losing_answers
                if has_lost_answer:
                    continue
                self.proxy.flowing.wait()
                self.node.sendall(chunk)
        if self.interception:
            self.interception.ended.set()
        self.proxy.flowing.wait()
        with contextlib.suppress(OSError):
            if self.interception:
                self.reset_node()
            else:
                self.node.shutdown(socket.SHUT_RDWR)


class _QueryReader:
    """Reads a client's side of PostgreSQL's protocol, and reports each statement that it runs."""

    PROTOCOL_3 = b"\0\3"

    def __init__(self, report: Callable[[str], None]) -> None:
        self.report = report
        self.buffer = b""
        self.has_started = False
        self.prepared: dict[bytes, str] = {}

    def feed(self, chunk: bytes) -> None:
        self.buffer += chunk
        while True:
            # The start-up message, and a request for TLS before it, have no type byte.
            start = int(self.has_started)
            end = start + int.from_bytes(self.buffer[start : start + 4])
            if len(self.buffer) < max(end, start + 4):
                return
            kind, body = self.buffer[:start], self.buffer[start + 4 : end]
            self.buffer = self.buffer[end:]
            if not self.has_started:
                self.has_started = body.startswith(self.PROTOCOL_3)
            elif kind == b"P":
                statement, query, _ = body.split(b"\0", 2)
                self.prepared[statement] = query.decode()
            elif kind == b"B":
                self.report(self.prepared[body.split(b"\0", 2)[1]])
