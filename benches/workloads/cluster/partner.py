"""A partner that sends no receipts and does no cryptography: it reads a request and answers 200."""

import asyncio
import contextlib
import re
import socket

ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
CONTENT_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


async def answer_requests(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(EOFError, ConnectionError):
        while length := CONTENT_LENGTH.search(await reader.readuntil(b"\r\n\r\n")):
            await reader.readexactly(int(length[1]))
            writer.write(ANSWER)


def serve(listener: socket.socket) -> None:
    async def accept() -> None:
        server = await asyncio.start_server(answer_requests, sock=listener)
        await server.serve_forever()

    asyncio.run(accept())
