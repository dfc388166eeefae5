"""An HTTP server that takes deliveries as cheaply as can be: one read and one write for each."""

import contextlib
import multiprocessing
import select
import socket
from collections.abc import Callable, Iterator
from typing import NamedTuple

ANSWER = b"HTTP/1.1 204 No Content\r\n\r\n"
#: Each order ends with its interchange trailer, so no HTTP needs to be parsed.
TRAILER_START = b"~IEA*1*"
TRAILER_BYTES = len(b"~IEA*1*000000001~")


class Endpoint(NamedTuple):
    url: str
    pid: int


def serve(listener: socket.socket) -> None:
    poller = select.epoll()
    poller.register(listener, select.EPOLLIN)
    connections: dict[int, socket.socket] = {}
    # A trailer may arrive in two reads.
    tails: dict[int, bytes] = {}
    while True:
        for number, _ in poller.poll():
            if number == listener.fileno():
                accepted = listener.accept()[0]
                connections[accepted.fileno()] = accepted
                tails[accepted.fileno()] = b""
                poller.register(accepted, select.EPOLLIN)
                continue
            try:
                data = connections[number].recv(65536)
                tails[number] = (tails[number] + data[-TRAILER_BYTES:])[-TRAILER_BYTES:]
                if data and tails[number].startswith(TRAILER_START):
                    connections[number].sendall(ANSWER)
            except ConnectionError:
                data = b""
            if not data:
                connections.pop(number).close()


@contextlib.contextmanager
def quick_endpoint(serve: Callable[[socket.socket], None] = serve) -> Iterator[Endpoint]:
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        server = multiprocessing.Process(target=serve, args=(listener,), daemon=True)
        server.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    assert server.pid
    try:
        yield Endpoint(url, server.pid)
    finally:
        server.kill()
        server.join()
