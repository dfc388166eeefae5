"""What changes between a store of many messages and one of a tenth as many."""

import statistics
import time
from urllib.parse import urlencode

from .endpoint import quick_endpoint
from .hub import Hub
from .setup import CONNECTIONS, Figures, Setup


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
    step = hub.setup.sizes.many_messages // 20
    load = ("--profile", "plain", "--connections", CONNECTIONS, "--pool", 20_000, "--count")
    while (missing := stored - step - hub.get("/summary")["statuses"]["delivered"]) > 0:
        hub.load(*load, min(missing, step))
    figures[f"{size}_rate"] = hub.load(*load, step)["per_second"]
    hub.kill()
    figures[f"{size}_restart_seconds"] = hub.start()
    return pages_ms(hub)


def heap_bytes(hub: Hub, config: str, repeat_window: str) -> int:
    hub.process.terminate()
    hub.process.wait()
    hub.configure(f'[settings]\nrepeat_window = "{repeat_window}"\n{config}')
    hub.start()
    return hub.settled_heap_bytes()


def growth(setup: Setup) -> Figures:
    """Delivers over HTTP, since a million files would measure the file system."""
    stored = setup.sizes.many_messages
    figures: Figures = {"stored": stored}
    with quick_endpoint() as endpoint:
        config = setup.partner() + setup.target("http-poster", f'url = "{endpoint.url}"')
        with Hub(setup, config) as hub:
            few = measure(hub, stored // 10, figures, "few")
            many = measure(hub, stored, figures, "many")
            figures["page_ratio"] = max(many[query] / few[query] for query in few)
            figures["slowest_page_ms"] = max(many.values())
            figures["part_search_ms"] = part_search_ms(hub)
            inside, beyond = heap_bytes(hub, config, "30d"), heap_bytes(hub, config, "1s")
    return figures | {"key_bytes": (inside - beyond) / stored, "beyond_window_mib": beyond / 2**20}
