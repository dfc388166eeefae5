"""What changes between 100,000 and 1,000,000 stored messages."""

import asyncio
import multiprocessing
import socket
import statistics
import time
from urllib.parse import urlencode

from .hub import ROUTE, Hub, Setup, partner
from .rates import Figures

FEW, MANY = 100_000, 1_000_000
MEASURED = 50_000
ANSWER = b"HTTP/1.1 204 No Content\r\n\r\n"


class Sink(asyncio.Protocol):
    """Takes deliveries as cheaply as can be, since a million files would measure the file system."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        # Each order ends with its interchange trailer.
        if data.endswith(b"~") and b"~IEA*" in data[-20:]:
            self.transport.write(ANSWER)


def run_sink(listener: socket.socket) -> None:
    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(Sink, sock=listener))
    loop.run_forever()


def page_ms(hub: Hub, query: dict[str, str]) -> float:
    def once() -> float:
        started = time.perf_counter()
        hub.get(f"/messages?{urlencode(query)}")
        return (time.perf_counter() - started) * 1000

    return statistics.median(once() for _ in range(15))


def pages_ms(hub: Hub) -> dict[str, float]:
    """Each filter, once for what the newest message has and once for what none has."""
    newest = hub.get("/messages?limit=1")["items"][0]
    fields = [
        "source",
        "from",
        "to",
        "file_name",
        "as2_message_id",
        "group",
        "reference",
        "document_type",
    ]
    queries = [
        {field: value} for field in fields for value in (newest.get(field) or "none", "none")
    ]
    queries += [
        {"status": "delivered"},
        {"status": "error"},
        {"direction": "inbound"},
        {"direction": "outbound"},
    ]
    queries += [{"since": newest["created_at"]}, {"until": newest["created_at"]}, {}]
    queries += [
        {"q": text} for text in (newest["as2_message_id"], newest["file_name"], "850", "none")
    ]
    return {f"{number} {list(query)}": page_ms(hub, query) for number, query in enumerate(queries)}


def part_search_ms(hub: Hub) -> float:
    """The worst cases: a text that no message has, and a common one beside a filter that none meets."""
    queries = [
        {"contains": "none"},
        {"contains": "00012345"},
        {"contains": "0", "status": "error"},
        {"contains": "0", "from": "none"},
        {"contains": "none", "from": "acme", "status": "delivered"},
    ]
    return max(page_ms(hub, query) for query in queries)


def measure(hub: Hub, stored: int, figures: Figures, size: str) -> dict[str, float]:
    load = ("--profile", "plain", "--connections", 64, "--pool", 20_000, "--count")
    while (missing := stored - MEASURED - hub.get("/summary")["statuses"]["delivered"]) > 0:
        hub.load(*load, min(missing, MEASURED))
    figures[f"{size}_rate"] = hub.load(*load, MEASURED)["per_second"]
    hub.kill()
    figures[f"{size}_restart_seconds"] = hub.start()
    figures[f"{size}_bytes"] = hub.settled_heap_bytes()
    return pages_ms(hub)


def growth(setup: Setup, figures: Figures) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        sink = multiprocessing.Process(target=run_sink, args=(listener,), daemon=True)
        sink.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    config = f'{partner(setup.keys)}[targets.inbox]\ntype = "http-poster"\nurl = "{url}"\nconcurrency = 128\n{ROUTE}'
    with Hub(setup, config) as hub:
        few, many = measure(hub, FEW, figures, "few"), measure(hub, MANY, figures, "many")
        figures["page_ratio"] = max(many[query] / few[query] for query in few)
        figures["slowest_page_ms"] = max(many.values())
        figures["part_search_ms"] = part_search_ms(hub)
        memory = []
        for window in ("30d", "1s"):
            hub.process.terminate()
            hub.process.wait()
            hub.configure(f'[settings]\nrepeat_window = "{window}"\n{config}')
            hub.start()
            memory.append(hub.settled_heap_bytes())
        figures["key_bytes"] = (memory[0] - memory[1]) / MANY
        figures["beyond_window_mib"] = memory[1] / 2**20
    sink.terminate()
