"""A month's report on 300 partners, over a store of many messages."""

import statistics
import time
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from .endpoint import quick_endpoint
from .hub import Hub
from .setup import CONNECTIONS, Figures, Setup

PARTNERS = 300
#: The same number from each partner.
FILL_STEP_MAX = 200 * PARTNERS
TURNS = 5


def config(setup: Setup, url: str) -> str:
    """Delivers over HTTP, since a million files would measure the file system."""
    partners = "".join(setup.partner(f"acme{number + 1}") for number in range(PARTNERS))
    return partners + setup.target("http-poster", f'url = "{url}"')


def fill(hub: Hub, count: int) -> None:
    options = ("--profile", "plain", "--size", "1KiB", "--connections", CONNECTIONS)
    for stored in range(0, count, FILL_STEP_MAX):
        step = min(count - stored, FILL_STEP_MAX)
        hub.load(*options, "--partners", PARTNERS, "--pool", step, "--count", step)


def check(report: Any, count: int) -> None:
    rows = [item["inbound"] for item in report["items"]]
    found = {
        "total": report["total"]["inbound"]["messages"],
        "rows": sum(row["messages"] for row in rows),
        "delivered": sum(row["delivered"] for row in rows),
        "chart": sum(point["inbound"] for point in report["points"]),
        "even shares": PARTNERS * min(row["messages"] for row in rows),
    }
    if len(rows) != PARTNERS or set(found.values()) != {count}:
        raise RuntimeError(f"{count} messages were sent, and {len(rows)} rows have {found}")


def measure(hub: Hub) -> Figures:
    """All messages are of the last minutes. A report's work follows their number, not their ages."""
    count = -(-hub.setup.sizes.many_messages // PARTNERS) * PARTNERS
    fill(hub, count)
    now = datetime.now(UTC)
    period = {"since": (now - timedelta(days=30)).isoformat(), "until": now.isoformat()}
    seconds = []
    for _ in range(TURNS):
        started = time.perf_counter()
        answer = hub.get(f"/reports/partners?{urlencode(period)}")
        seconds.append(time.perf_counter() - started)
        check(answer, count)
    return {"stored": count, "first_seconds": seconds[0], "seconds": statistics.median(seconds)}


def report(setup: Setup) -> Figures:
    with quick_endpoint() as endpoint, Hub(setup, config(setup, endpoint.url)) as hub:
        return measure(hub)
