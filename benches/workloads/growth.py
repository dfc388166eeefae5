"""What changes between a store of many messages and one of a tenth as many."""

import statistics
import time
from urllib.parse import urlencode

from .endpoint import quick_endpoint
from .hub import Hub
from .setup import CONNECTIONS, Figures, Setup

Query = dict[str, str]
PLAIN_LOAD = ("--profile", "plain", "--connections", CONNECTIONS, "--pool", 20_000, "--count")


def pages_ms(*requests: tuple[Hub, Query]) -> list[float]:
    """The median time of each request. They take turns, since a shared machine's speed drifts."""

    def once(hub: Hub, query: Query) -> float:
        started = time.perf_counter()
        hub.get(f"/messages?{urlencode(query)}")
        return (time.perf_counter() - started) * 1000

    turns = [[once(*request) for request in requests] for _ in range(15)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def first_pages(hub: Hub) -> list[tuple[Hub, Query]]:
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
    return [(hub, query) for query in queries]


def part_search_ms(hub: Hub) -> float:
    """The worst cases: a text that no message has, and a common one beside a filter that none meets."""
    queries = [
        {"contains": "none"},
        {"contains": "00012345"},
        {"contains": "0", "status": "error"},
        {"contains": "0", "from": "none"},
        {"contains": "none", "from": "acme", "status": "delivered"},
    ]
    return max(pages_ms(*((hub, query) for query in queries)))


def fill(hub: Hub, count: int, step: int) -> None:
    while (missing := count - hub.get("/summary")["statuses"]["delivered"]) > 0:
        hub.load(*PLAIN_LOAD, min(missing, step))


def heap_bytes(hub: Hub, config: str, repeat_window: str) -> int:
    hub.process.terminate()
    hub.process.wait()
    hub.configure(f'[settings]\nrepeat_window = "{repeat_window}"\n{config}')
    hub.start()
    return hub.settled_heap_bytes()


def growth(setup: Setup) -> Figures:
    """Delivers over HTTP, since a million files would measure the file system."""
    stored = setup.sizes.many_messages
    step = stored // 20
    figures: Figures = {"stored": stored}
    with quick_endpoint() as endpoint:
        config = setup.partner() + setup.target("http-poster", f'url = "{endpoint.url}"')
        with Hub(setup, config) as many, Hub(setup, config) as few:
            fill(many, stored - step, step)
            fill(few, stored // 10 - step, step)
            for name, hub in (("few", few), ("many", many)):
                figures[f"{name}_rate"] = hub.load(*PLAIN_LOAD, step)["per_second"]
                hub.kill()
                figures[f"{name}_restart_seconds"] = hub.start()
            pairs = zip(first_pages(few), first_pages(many), strict=True)
            times = [pages_ms(*pair) for pair in pairs]
            figures["page_ratio"] = max(many_ms / few_ms for few_ms, many_ms in times)
            figures["slowest_page_ms"] = max(many_ms for _, many_ms in times)
            figures["part_search_ms"] = part_search_ms(many)
            inside, beyond = heap_bytes(many, config, "30d"), heap_bytes(many, config, "1s")
    return figures | {"key_bytes": (inside - beyond) / stored, "beyond_window_mib": beyond / 2**20}
