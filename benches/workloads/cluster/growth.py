"""What changes between a cluster with many stored messages and one with a tenth as many.

Each has one node and a server of its own, and is filled through its AS2 receiver. Nothing is vacuumed
or analysed by hand. Deliveries go to an HTTP endpoint, since files would measure the file system.
"""

import sys
import time
from functools import partial
from typing import Any
from urllib.parse import urlencode

from ..endpoint import quick_endpoint
from ..growth import Query, first_pages, pages_ms
from ..hub import Hub
from ..run import Run
from ..setup import CONNECTIONS, Figures
from . import database, nodes
from .load import Load, Meter, on_cluster, process_meter
from .nodes import Cluster

PARTNERS = 20
DOCUMENT_SIZE = "1KiB"
#: A turn's messages, as a share of the large store. The small one must stay near its size.
TURN_SHARES = {"plain": 1 / 100, "secure": 1 / 300}
FILL_STEP_MAX = 50_000
#: The kind of page that each filter gives. A page with any other filter is of the kind `other`.
PAGE_KINDS = {"": "first", "status": "status", "from": "partner", "to": "partner", "q": "search"}


def orders(profile: str, count: int, meters: dict[str, Meter]) -> Load:
    """Each order has its own control numbers, order number and file name."""
    count = max(count // PARTNERS, 1) * PARTNERS
    options = ("--profile", profile, "--size", DOCUMENT_SIZE, "--connections", CONNECTIONS)
    distinct = ("--partners", PARTNERS, "--pool", count, "--count", count)
    return Load((*options, *distinct), meters=meters)


def stored(hub: Hub) -> int:
    return int(hub.get("/summary")["statuses"]["delivered"])


def fill(cluster: Cluster, count: int) -> None:
    while (missing := count - stored(cluster.nodes[0])) > 0:
        rate = on_cluster(cluster, orders("plain", min(missing, FILL_STEP_MAX), {}))["rate"]
        print(f"stored {stored(cluster.nodes[0]):,} at {rate:,.0f} a second", file=sys.stderr)


def earliest_message(cluster: Cluster) -> Any:
    on_cluster(cluster, orders("plain", PARTNERS, {}))
    return cluster.nodes[0].get("/messages?limit=1")["items"][0]


def queries(hub: Hub, earliest: Any) -> list[tuple[Hub, Query]]:
    """Adds searches for an early message, which a scan from the newest would find last."""
    searches = [{"q": earliest[field]} for field in ("as2_message_id", "file_name")]
    for query in searches:
        found = hub.get(f"/messages?{urlencode(query)}")["items"]
        if earliest["id"] not in [message["id"] for message in found]:
            raise RuntimeError(f"the search {query} does not find the message {earliest['id']}")
    return first_pages(hub) + [(hub, query) for query in searches]


def compare_pages(run: Run, few: list[tuple[Hub, Query]], many: list[tuple[Hub, Query]]) -> None:
    """Records the times of the query of each kind that slowed most."""
    times: dict[str, list[tuple[float, float]]] = {}
    for small, large in zip(few, many, strict=True):
        few_ms, many_ms = pages_ms(small, large)
        print(f"{large[1]}: {few_ms:.1f} ms and {many_ms:.1f} ms", file=sys.stderr)
        kind = PAGE_KINDS.get(next(iter(large[1]), ""), "other")
        times.setdefault(kind, []).append((few_ms, many_ms))
    for kind, pairs in times.items():
        few_ms, many_ms = max(pairs, key=lambda pair: pair[1] / pair[0])
        run.record("few", {f"{kind}_ms": few_ms})
        run.record("many", {f"{kind}_ms": many_ms})
    run.record("many", {"slowest_ms": max(pair[1] for pairs in times.values() for pair in pairs)})


def part_search(hub: Hub) -> Figures:
    """Asked once, since it reads a text for every message."""
    started = time.perf_counter()
    hub.get("/messages?contains=none")
    return {"part_ms": (time.perf_counter() - started) * 1000}


def compare_rates(run: Run, few: Cluster, many: Cluster, endpoint: Meter) -> None:
    sides = {}
    for profile, share in TURN_SHARES.items():
        count = int(run.setup.sizes.many_messages * share)
        for name, cluster, other in (("few", few, many), ("many", many, few)):
            # The other server may still be vacuuming or writing a checkpoint.
            resting: Meter = partial(database.cpu_seconds, other.postgres)
            meters = {"partner": endpoint, "resting": resting}
            sides[f"{name}_{profile}"] = partial(
                on_cluster, cluster, orders(profile, count, meters)
            )
    run.in_turns(sides)


def growth(run: Run) -> None:
    setup, size = run.setup, run.setup.sizes.many_messages
    # Each store reaches its size halfway through the turns.
    head_room = int(size * sum(TURN_SHARES.values()) * len(run.turns) / 2)
    with quick_endpoint() as endpoint:
        partners = "".join(setup.partner(f"acme{number + 1}") for number in range(PARTNERS))
        config = partners + setup.target("http-poster", f'url = "{endpoint.url}"')
        with (
            nodes.running(setup, run.minio, config) as few,
            nodes.running(setup, run.minio, config) as many,
        ):
            earliest = [earliest_message(few), earliest_message(many)]
            fill(few, size // 10 - head_room)
            fill(many, size - head_room)
            stored_bytes = database.stored_bytes(many.postgres) / stored(many.nodes[0])
            run.record("many", {"size": size, "stored_bytes": stored_bytes})
            compare_rates(run, few, many, process_meter(endpoint.pid))
            compare_pages(
                run, queries(few.nodes[0], earliest[0]), queries(many.nodes[0], earliest[1])
            )
            for name, cluster in (("few", few), ("many", many)):
                run.record(name, part_search(cluster.nodes[0]))
